#include "numpy.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "arguments.h"
#include "python_value.h"
#include "tideflow/core/error.h"

namespace tideflow::python {
namespace {

using namespace nb::literals;

static_assert(sizeof(Py_ssize_t) == sizeof(std::int64_t) && sizeof(long) == sizeof(std::int64_t));

/// A dtype's code in the buffer protocol and in DLPack.
struct Format {
  DType dtype;
  const char* code;
  nb::dlpack::dtype dlpack;
};

constexpr std::array kFormats = {
    Format{float32, "f", nb::dtype<float>()},      Format{float64, "d", nb::dtype<double>()},
    Format{int32, "i", nb::dtype<std::int32_t>()}, Format{int64, "l", nb::dtype<std::int64_t>()},
    Format{uint8, "B", nb::dtype<std::uint8_t>()}, Format{boolean, "?", nb::dtype<bool>()},
    Format{int64, "q", nb::dtype<std::int64_t>()},
};

const char* code_of(DType dtype) {
  return std::find_if(kFormats.begin(), kFormats.end(),
                      [&](const Format& format) { return format.dtype == dtype; })
      ->code;
}

/// Such as `np.float32`. They are kept, because a training loop reads its loss at every step.
nb::handle scalar_type(DType dtype) {
  static constinit std::array<PyObject*, static_cast<std::size_t>(DType::string) + 1> types{};
  PyObject*& type = types[static_cast<std::size_t>(dtype)];
  if (type == nullptr) {
    type = nb::getattr(to_python(dtype), "as_numpy_dtype").release().ptr();
  }
  return type;
}

/// The buffer of an object, if it has one.
class Buffer {
 public:
  Buffer(nb::handle object, int flags)
      : is_open_(PyObject_GetBuffer(object.ptr(), &view_, flags) == 0) {
    if (!is_open_) PyErr_Clear();
  }
  ~Buffer() {
    if (is_open_) PyBuffer_Release(&view_);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  const Py_buffer* operator->() const { return &view_; }
  bool is_read_only() const { return is_open_ && view_.readonly != 0; }

  /// Nothing unless the elements lie as a tensor's do.
  std::optional<TensorSpec> spec() const {
    if (!is_open_ || PyBuffer_IsContiguous(&view_, 'C') == 0) return std::nullopt;
    const std::string_view code = view_.format == nullptr ? "B" : view_.format;
    for (const Format& format : kFormats) {
      if (code != format.code) continue;
      return TensorSpec{Ints(view_.shape, view_.shape + view_.ndim), format.dtype};
    }
    return std::nullopt;
  }

 private:
  Py_buffer view_{};
  bool is_open_;
};

/// A read-only array may be the view of a writable one, so this looks for the memory's real owner.
/// A read-only memory map does not count: its file can be rewritten or cut short.
bool is_immutable(nb::object object) {
  while (Buffer(object, PyBUF_FULL_RO).is_read_only()) {
    if (PyBytes_Check(object.ptr()) || as_tensor(object) != nullptr) return true;
    if (PyMemoryView_Check(object.ptr())) {
      object = object.attr("obj");
    } else if (nb::isinstance(object, numpy().attr("ndarray"))) {
      object = object.attr("base");
    } else {
      return false;
    }
  }
  return false;
}

Array copy_of(const TensorSpec& spec, const void* data) {
  Array array(spec);
  const auto* bytes = static_cast<const std::uint8_t*>(data);
  if (spec.dtype == boolean) {
    // A NumPy bool may hold any byte, which C++ forbids.
    std::transform(bytes, bytes + array.size(), array.mutable_values<bool>().begin(),
                   [](std::uint8_t byte) { return byte != 0; });
  } else {
    std::copy_n(bytes, spec.bytes(), static_cast<std::uint8_t*>(array.mutable_data()));
  }
  return array;
}

bool can_borrow(const TensorSpec& spec, const void* data) {
  return spec.dtype != boolean && spec.shape.size() > 0 &&
         reinterpret_cast<std::uintptr_t>(data) % size_of(spec.dtype) == 0;
}

std::optional<Array> import_buffer(nb::handle object, bool is_private) {
  const Buffer buffer(object, PyBUF_RECORDS_RO);
  const std::optional<TensorSpec> spec = buffer.spec();
  if (!spec) return std::nullopt;
  const bool is_safe = is_private || (buffer.is_read_only() && is_immutable(nb::borrow(object)));
  if (!is_safe || !can_borrow(*spec, buffer->buf)) return copy_of(*spec, buffer->buf);
  return Array::borrow(*spec, buffer->buf, PythonValue::strong(nb::memoryview(object)));
}

char kind_of(nb::handle array) { return nb::cast<char>(array.attr("dtype").attr("kind")); }

bool holds_objects(nb::handle array) {
  return std::string_view("OSUT").find(kind_of(array)) != std::string_view::npos;
}

nb::object copy_to_numpy(const Array& array) {
  nb::list shape;
  for (const std::int64_t size : array.shape()) shape.append(size);
  if (array.dtype() == DType::string) {
    nb::list strings;
    for (std::int64_t i = 0; i < array.size(); ++i) strings.append(element(array, i));
    return numpy().attr("array")(strings, "O").attr("reshape")(shape);
  }
  nb::object copy = numpy().attr("empty")(shape, scalar_type(array.dtype()));
  if (array.size() > 0) {
    std::memcpy(Buffer(copy, PyBUF_CONTIG)->buf, array.data(), array.spec().bytes());
  }
  return copy;
}

}  // namespace

nb::handle numpy() {
  static constinit nb::handle module;
  if (!module) module = nb::module_::import_("numpy").release();
  return module;
}

bool is_array(nb::handle object) {
  if (PyBytes_Check(object.ptr()) || PyType_Check(object.ptr())) return false;
  return PyObject_CheckBuffer(object.ptr()) != 0 || nb::hasattr(object, "__array__");
}

std::optional<Array> import_array(nb::handle object) {
  // Some NumPy scalars, such as dates, show their bytes as a vector of uint8.
  const nb::object array = numpy().attr("asarray")(object);
  if (std::optional<Array> direct = import_buffer(array, /*is_private=*/false)) return direct;
  if (holds_objects(array)) return std::nullopt;

  const auto name = from_python<std::string>(array.attr("dtype").attr("name"));
  const auto has_name = [&](const Format& format) { return name_of(format.dtype) == name; };
  if (std::none_of(kFormats.begin(), kFormats.end(), has_name)) {
    throw DTypeError("tensors cannot hold NumPy's " + name +
                     ". Convert the array with astype to float32, float64, int32, int64, uint8 "
                     "or bool.");
  }
  const nb::object packed = array.attr("astype")(name.c_str(), "order"_a = "C");
  return import_buffer(packed, /*is_private=*/true);
}

nb::object cast_array(nb::handle object, DType dtype) {
  nb::object array = numpy().attr("asarray")(object);
  const char kind = kind_of(array);
  const bool is_integral = kind == 'i' || kind == 'u';
  if (dtype == DType::string || (!is_integral && kind != 'f' && kind != 'b')) return array;
  if (is_integral && is_integer(dtype) && !array.attr("dtype").equal(scalar_type(dtype))) {
    // Refuses a uint64 that would wrap around.
    if (kind == 'u') from_python<std::int64_t>(array.attr("max")("initial"_a = 0));
    return array.attr("astype")(scalar_type(int64), "copy"_a = false);
  }
  return array.attr("astype")(scalar_type(dtype), "copy"_a = false);
}

Array import_dlpack(nb::handle object) {
  using Foreign = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
  auto foreign = std::make_shared<Foreign>();
  if (!nb::try_cast(object, *foreign)) throw_expected("a DLPack array on the CPU", object);
  for (const Format& format : kFormats) {
    if (foreign->dtype() != format.dlpack) continue;
    const std::int64_t* sizes = foreign->shape_ptr();
    const TensorSpec spec{Ints(sizes, sizes + foreign->ndim()), format.dtype};
    const void* data = foreign->data();
    return can_borrow(spec, data) ? Array::borrow(spec, data, foreign) : copy_of(spec, data);
  }
  throw_expected("an array of float32, float64, int32, int64, uint8 or bool", object);
}

nb::object element(const Array& array, std::size_t index) {
  switch (array.dtype()) {
    case float32: return nb::float_(array.values<float>()[index]);
    case float64: return nb::float_(array.values<double>()[index]);
    case int32: return nb::int_(array.values<std::int32_t>()[index]);
    case int64: return nb::int_(array.values<std::int64_t>()[index]);
    case uint8: return nb::int_(static_cast<int>(array.values<std::uint8_t>()[index]));
    case boolean: return nb::bool_(array.values<bool>()[index]);
    case DType::string: break;
  }
  const std::string& text = array.values<std::string>()[index];
  return nb::bytes(text.data(), text.size());
}

nb::object to_numpy(const Tensor& tensor) {
  const Array& array = tensor.array();
  if (tensor.rank() > 0) return copy_to_numpy(array);
  if (array.dtype() == DType::string) return element(array, 0);
  return scalar_type(array.dtype())(element(array, 0));
}

nb::object to_numpy_view(const Tensor& tensor, nb::handle dtype, nb::handle copy) {
  const Array& array = tensor.array();
  const nb::object source =
      array.dtype() == DType::string ? copy_to_numpy(array) : nb::memoryview(nb::cast(tensor));
  return numpy().attr("asarray")(source, dtype, "copy"_a = copy);
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  view->obj = nullptr;
  try {
    const Tensor* tensor = as_tensor(self);
    if (tensor == nullptr || tensor->is_symbolic() || tensor->dtype() == DType::string) {
      throw nb::buffer_error("only a tensor that holds numbers or bools has a buffer");
    }
    const Array& array = tensor->array();
    const auto bytes = static_cast<Py_ssize_t>(array.spec().bytes());
    const int rank = tensor->rank();
    // The sizes, then the strides.
    auto layout = std::make_unique<Ints>(array.shape().sizes());
    layout->resize(2 * layout->size());
    const auto item_size = static_cast<Py_ssize_t>(size_of(array.dtype()));
    for (std::int64_t axis = rank - 1, stride = item_size; axis >= 0; --axis) {
      (*layout)[rank + axis] = stride;
      stride *= (*layout)[axis];
    }

    void* data = const_cast<void*>(array.data());
    if (PyBuffer_FillInfo(view, self, data, bytes, /*readonly=*/1, flags) != 0) return -1;
    if ((flags & PyBUF_ND) == 0) return 0;
    view->itemsize = item_size;
    view->ndim = rank;
    view->shape = layout->data();
    view->strides = layout->data() + rank;
    view->format = const_cast<char*>(code_of(array.dtype()));
    view->internal = layout.release();
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && !PyBuffer_IsContiguous(view, 'F')) {
      PyBuffer_Release(view);
      throw nb::buffer_error("a tensor is in row-major order");
    }
    return 0;
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_BufferError, error.what());
    return -1;
  }
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) noexcept {
  delete static_cast<Ints*>(view->internal);
}

}  // namespace tideflow::python
