// Tensors from Python numbers, strings, nested lists and arrays.

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "arguments.h"
#include "numpy.h"
#include "python_value.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::python {
namespace {

bool is_text(nb::handle object) {
  return PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr());
}

/// The dtype that holds a Python scalar exactly. NumPy's float64 is a `float` too, but has a dtype.
std::optional<DType> exact_dtype(nb::handle object) {
  if (PyFloat_CheckExact(object.ptr())) return float64;
  if (PyBool_Check(object.ptr())) return boolean;
  if (PyLong_Check(object.ptr())) return int64;
  if (is_text(object)) return DType::string;
  return std::nullopt;
}

/// The scalars of evenly nested lists, in row-major order.
class Scalars {
 public:
  /// False if some leaf is not a Python scalar.
  bool read(nb::handle object) {
    constexpr std::size_t kMostAxes = 64;
    for (nb::handle first = object; is_list_or_tuple(first);) {
      if (sizes_.size() == kMostAxes) throw ShapeError("the lists are nested too deeply.");
      sizes_.push_back(PySequence_Fast_GET_SIZE(first.ptr()));
      if (sizes_.back() == 0) break;
      first = PySequence_Fast_GET_ITEM(first.ptr(), 0);
    }
    return read(object, 0);
  }

  Tensor literal() const {
    // With no elements there is nothing to tell the dtype by, and integers adapt to the most.
    if (!dtype_) return Tensor::literal(Array({sizes_, int64}), float32);
    switch (*dtype_) {
      case float64: return Tensor::literal(filled<double>(), float32);
      case boolean: return Tensor::literal(filled<bool>(), boolean);
      case DType::string: return Tensor(filled<std::string>());
      default: break;
    }
    const Array exact = filled<std::int64_t>();
    const auto values = exact.values<std::int64_t>();
    const bool narrow = std::all_of(values.begin(), values.end(), [](std::int64_t value) {
      return std::in_range<std::int32_t>(value);
    });
    return Tensor::literal(exact, narrow ? int32 : int64);
  }

 private:
  bool read(nb::handle object, std::size_t axis) {
    if (!is_list_or_tuple(object)) {
      const std::optional<DType> dtype = exact_dtype(object);
      if (!dtype) return false;
      if (axis != sizes_.size()) throw_ragged(axis);
      merge(*dtype);
      leaves_.push_back(object);
      return true;
    }
    if (axis == sizes_.size() || PySequence_Fast_GET_SIZE(object.ptr()) != sizes_[axis]) {
      throw_ragged(axis);
    }
    for (std::int64_t i = 0; i < sizes_[axis]; ++i) {
      if (!read(PySequence_Fast_GET_ITEM(object.ptr(), i), axis + 1)) return false;
    }
    return true;
  }

  void merge(DType dtype) {
    if (!dtype_ || dtype_ == dtype) {
      dtype_ = dtype;
    } else if (is_numeric(*dtype_) && is_numeric(dtype)) {
      dtype_ = float64;
    } else {
      throw DTypeError("a list mixes numbers, bools or strings, but a tensor has one dtype.");
    }
  }

  [[noreturn]] static void throw_ragged(std::size_t axis) {
    throw ShapeError("the nested lists are not rectangular: their lengths differ along axis " +
                     std::to_string(axis) + ". Pad them to one length.");
  }

  template <class T>
  Array filled() const {
    Array array({sizes_, dtype_of<T>()});
    std::transform(leaves_.begin(), leaves_.end(), array.mutable_values<T>().begin(),
                   from_python<T>);
    return array;
  }

  Ints sizes_;
  std::vector<nb::handle> leaves_;
  std::optional<DType> dtype_;
};

/// A list with tensors or arrays among its leaves.
Tensor stacked(nb::handle list) {
  Tensors items;
  for (const nb::handle item : list) items.push_back(from_python<Tensor>(item));
  return without_gil([&] {
    const auto is_literal = [](const Tensor& item) { return item.is_literal(); };
    if (!std::all_of(items.begin(), items.end(), is_literal)) return stack(items);
    const EagerScope eager;
    const Array all = stack(items).array();
    return Tensor::literal(all, all.dtype());
  });
}

Tensor from_array(nb::handle object) {
  if (std::optional<Array> array = import_array(object)) {
    return Tensor::literal(*array, array->dtype());
  }
  const nb::object array = numpy().attr("asarray")(object);
  const Shape shape = from_python<Shape>(array.attr("shape"));
  if (shape.size() == 0) return Tensor(Array({shape, DType::string}));
  Scalars scalars;
  const nb::object lists = array.attr("tolist")();
  if (!scalars.read(lists)) throw_expected("an array of numbers or strings", object);
  return scalars.literal();
}

}  // namespace

bool is_tensor_like(nb::handle object) {
  return as_tensor(object) != nullptr || exact_dtype(object) || is_array(object) ||
         PySequence_Check(object.ptr()) != 0;
}

Tensor From<Tensor>::python(nb::handle object) {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  if (const Variable* variable = as_variable(object)) {
    return without_gil([&] { return variable->value(); });
  }
  if (PyFloat_CheckExact(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());

  const RecursionGuard guard;
  if (is_list_or_tuple(object) || exact_dtype(object)) {
    Scalars scalars;
    return scalars.read(object) ? scalars.literal() : stacked(object);
  }
  if (is_array(object)) return from_array(object);
  if (nb::hasattr(object, "__tf_tensor__")) return python(object.attr("__tf_tensor__")());
  if (PySequence_Check(object.ptr()) != 0) return python(nb::list(object));
  throw_expected("a tensor, a number, a string, an array or a list of them", object);
}

Tensor convert_to_tensor(nb::handle object, std::optional<DType> dtype) {
  const bool is_cast = dtype && !is_tensor_or_variable(object) && is_array(object);
  const nb::object source = is_cast ? cast_array(object, *dtype) : nb::borrow(object);
  auto tensor = from_python<Tensor>(source);
  if (tensor.is_literal()) {
    if (!dtype) return Tensor(tensor.array());
    if (tensor.shape().size() == 0) return Tensor(Array({tensor.shape(), *dtype}));
    return Tensor(tensor.adapted_to(*dtype).array());
  }
  if (dtype && tensor.dtype() != *dtype) {
    throw DTypeError("expected a tensor of " + std::string(name_of(*dtype)) + ", but got " +
                     to_string(tensor.spec()) + ". Use tf.cast to change a tensor's dtype.");
  }
  return tensor;
}

}  // namespace tideflow::python
