// What tensors and variables share: operators, and conversions to Python's and NumPy's values.

#include <nanobind/stl/vector.h>

#include <initializer_list>

#include "bindings.h"
#include "numpy.h"
#include "tideflow/core/error.h"
#include "tideflow/data/strings.h"
#include "tideflow/nn/input.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::python {
namespace {

using Operand = Like<Tensor>;
using Binary = Tensor (*)(const Tensor&, const Tensor&);

template <class Method, class... Extra>
void def_method(nb::handle type, const char* name, Method method, const Extra&... extra) {
  nb::cpp_function_def(method, nb::scope(type), nb::name(name), nb::is_method(), extra...);
}

void def_unary(nb::handle type, const char* name, Tensor (*op)(const Tensor&)) {
  def_method(type, name, [op](Operand self) {
    const Tensor x = *self;
    return without_gil([&] { return op(x); });
  });
}

Tensor apply_operator(Binary op, Operand left, Operand right) {
  return BoundOp<Tensor, const Tensor&, const Tensor&>{op}(left, right, {nb::none()});
}

void def_binary(nb::handle type, const char* name, Binary op, bool is_reflected) {
  const auto method = [op, is_reflected](Operand self, Like<Tensor> other) {
    if (!is_tensor_like(other.object)) throw nb::next_overload();
    return is_reflected ? apply_operator(op, other, self) : apply_operator(op, self, other);
  };
  def_method(type, name, method, nb::is_operator());
}

void def_equality(nb::handle type, const char* name, Binary op, bool if_same) {
  const auto method = [op, if_same](Operand self,
                                    Like<Tensor> other) -> nb::typed<nb::object, Tensor> {
    if (compares_by_identity(self.object) || compares_by_identity(other.object)) {
      return nb::bool_(are_same_elements(self.object, other.object) == if_same);
    }
    if (!is_tensor_like(other.object)) throw nb::next_overload();
    return nb::cast(apply_operator(op, self, other));
  };
  def_method(type, name, method, nb::is_operator());
}

/// The data, for a conversion that Python asks for.
Tensor eager_value(Operand self, const char* use,
                   const char* error = "OperatorNotAllowedInGraphError") {
  Tensor tensor = *self;
  if (!tensor.is_symbolic()) return tensor;
  if (comes_from_input(tensor)) tensor.array();  // For its error.
  if (compares_by_identity(self.object)) {
    const std::string message = std::string(use) + " needs a tensor's value, which a " +
                                to_string(tensor.spec()) +
                                " of a graph does not have. Fetch it "
                                "with Session.run or eval(), or use ops such as tf.cond.";
    raise_error(error, message.c_str());
  }
  const std::string message =
      std::string(use) + " needs a tensor's value, which a " + to_string(tensor.spec()) +
      " does not have while a function is traced. Use ops, such as tf.cond or tf.where for `if`, "
      "tf.while_loop for `while` and tf.cast for int(), or pass the value as a Python argument. "
      "Python's own statements are converted only in functions whose source can be read, and not "
      "in generators or comprehensions, nor under autograph=False.";
  raise_error(error, message.c_str());
}

/// The only element, as a Python number or bytes.
nb::object item(Operand self, const char* use) {
  const Tensor tensor = eager_value(self, use);
  if (tensor.shape().size() != 1) {
    throw DTypeError(std::string(use) + " needs a tensor of one element, but got " +
                     to_string(tensor.spec()) + ". Reduce it first, as with tf.reduce_all.");
  }
  return element(tensor.array(), 0);
}

nb::int_ to_index(Operand self) {
  const Tensor tensor = *self;
  if (tensor.rank() != 0 || !is_integer(tensor.dtype())) {
    throw DTypeError("expected an integer scalar, but got " + to_string(tensor.spec()) + ".");
  }
  return nb::int_(item(self, "An integer argument"));
}

std::int64_t length(Operand self) {
  const Variable* variable = as_variable(self.object);
  const TensorSpec spec = variable != nullptr ? variable->spec() : (*self).spec();
  if (spec.shape.rank() == 0) throw DTypeError("a scalar has no length, and cannot be iterated.");
  if (spec.shape[0] == kUnknown) {
    throw DTypeError("the length of " + to_string(spec) +
                     " is unknown while tracing. Use tf.shape(x)[0].");
  }
  return spec.shape[0];
}

nb::typed<nb::iterator, Tensor> iterate(Operand self) {
  const std::int64_t count = length(self);
  const Tensor x = *self;
  return nb::iter(nb::cast(without_gil([&] { return unstack(x, 0, count); })));
}

nb::str format(Operand self, const nb::str& specification) {
  const Tensor tensor = *self;
  if (tensor.is_symbolic() && nb::len(specification) == 0) return nb::str(self.object);
  return nb::steal<nb::str>(
      to_numpy(eager_value(self, "Formatting")).attr("__format__")(specification).release());
}

Any to_dlpack(Operand self, const nb::kwargs& options) {
  // Before version 1, DLPack cannot mark memory as read-only.
  const nb::object version = options.attr("get")("max_version");
  const bool can_share = !version.is_none() && nb::cast<int>(version[0]) >= 1;
  if (!can_share && options.attr("get")("copy").is(Py_False)) {
    throw nb::buffer_error("a tensor is read-only, which needs DLPack 1.0 or a copy");
  }
  const nb::object copy = can_share ? nb::object(nb::none()) : nb::bool_(true);
  return to_numpy_view(eager_value(self, "DLPack"), nb::none(), copy).attr("__dlpack__")(**options);
}

}  // namespace

void bind_operators(nb::handle type) {
  struct Operator {
    const char* name;
    Binary op;
    const char* reflected_name = nullptr;
  };
  const Binary product = [](const Tensor& a, const Tensor& b) { return matmul(a, b); };
  const Binary sum = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == DType::string ? strings::join({a, b}) : add(a, b);
  };
  for (const auto& [name, op, reflected_name] : std::initializer_list<Operator>{
           {"__add__", sum, "__radd__"},
           {"__sub__", subtract, "__rsub__"},
           {"__mul__", multiply, "__rmul__"},
           {"__truediv__", divide, "__rtruediv__"},
           {"__floordiv__", floordiv, "__rfloordiv__"},
           {"__mod__", floormod, "__rmod__"},
           {"__pow__", pow, "__rpow__"},
           {"__matmul__", product, "__rmatmul__"},
           {"__and__", logical_and, "__rand__"},
           {"__or__", logical_or, "__ror__"},
           {"__xor__", logical_xor, "__rxor__"},
           {"__lt__", less},
           {"__le__", less_equal},
           {"__gt__", greater},
           {"__ge__", greater_equal},
       }) {
    def_binary(type, name, op, /*is_reflected=*/false);
    if (reflected_name != nullptr) def_binary(type, reflected_name, op, /*is_reflected=*/true);
  }
  def_equality(type, "__eq__", equal, true);
  def_equality(type, "__ne__", not_equal, false);
  def_unary(type, "__neg__", negative);
  def_unary(type, "__pos__", identity);
  def_unary(type, "__abs__", abs);
  def_unary(type, "__round__", round);
  def_unary(type, "__invert__", logical_not);

  def_method(type, "__len__", length);
  def_method(type, "__iter__", iterate);
  def_method(type, "__index__", to_index);
  def_method(type, "__format__", format);
  def_method(type, "__bool__",
             [](Operand self) { return nb::bool_(item(self, "`if` or `while`")); });
  def_method(type, "__int__", [](Operand self) { return nb::int_(item(self, "int()")); });
  def_method(type, "__float__", [](Operand self) { return nb::float_(item(self, "float()")); });

  def_method(
      type, "numpy",
      [](Operand self) -> Any {
        return to_numpy(eager_value(self, "numpy()", "NoNumpyValueError"));
      },
      "A writable copy, or for rank 0 a NumPy scalar. `np.asarray` gives a read-only view.");
  def_method(
      type, "__array__",
      [](Operand self, nb::handle dtype, nb::handle copy) -> Any {
        return to_numpy_view(eager_value(self, "NumPy"), dtype, copy);
      },
      "dtype"_a = nb::none(), "copy"_a = nb::none());
  def_method(type, "__dlpack__", to_dlpack);
  def_method(type, "__dlpack_device__", [](Operand /*self*/) { return nb::make_tuple(1, 0); });
  def_method(
      type, "ref",
      [](Operand self) -> Any {
        return nb::module_::import_("tideflow.types").attr("Reference")(self.object);
      },
      "A hashable reference, for sets and dict keys.");

  // With a higher priority than its own, NumPy leaves `array + tensor` to the tensor.
  type.attr("__array_priority__") = 100;
  bind_graph_members(type);
  type.attr("device") = "/job:localhost/replica:0/task:0/device:CPU:0";
}

}  // namespace tideflow::python
