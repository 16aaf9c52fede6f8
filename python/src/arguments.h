// From Python objects to the library's values. nanobind's own conversions cannot throw, so they
// could not say what is wrong with an argument. These run inside the bound function, and can.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "casters.h"
#include "tideflow/ops/padding.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/dims.h"

namespace tideflow::python {

/// `From<T>::python` converts an object or throws, and `From<T>::kName` annotates the parameter.
template <class T>
struct From;

/// Declares that specialisation.
#define TIDEFLOW_ARGUMENT(Type, annotation)                           \
  template <>                                                         \
  struct From<Type> {                                                 \
    static constexpr auto kName = nb::detail::const_name(annotation); \
    static Type python(nb::handle object);                            \
  }

TIDEFLOW_ARGUMENT(bool, "bool");
TIDEFLOW_ARGUMENT(std::int64_t, "typing.SupportsIndex");
TIDEFLOW_ARGUMENT(double, "typing.SupportsFloat");
TIDEFLOW_ARGUMENT(std::string, "str");
TIDEFLOW_ARGUMENT(DType, "tideflow.types.DTypeLike");
TIDEFLOW_ARGUMENT(Shape, "tideflow.types.ShapeLike");
TIDEFLOW_ARGUMENT(TensorSpec, "tideflow.TensorSpec");
TIDEFLOW_ARGUMENT(Ints, "tideflow.types.IntsLike");
TIDEFLOW_ARGUMENT(Axes, "tideflow.types.IntsLike");
TIDEFLOW_ARGUMENT(Dim, "tideflow.types.TensorLike");
TIDEFLOW_ARGUMENT(Dims, "tideflow.types.DimsLike");
TIDEFLOW_ARGUMENT(Padding, "str");
TIDEFLOW_ARGUMENT(Variable, "tideflow.Variable");
/// Python numbers, lists and NumPy arrays give literals, which adapt to the tensor that they meet.
TIDEFLOW_ARGUMENT(Tensor, "tideflow.types.TensorLike");
/// A None among them gives an undefined tensor.
TIDEFLOW_ARGUMENT(Tensors, "tideflow.types.TensorsLike");

template <class T>
struct From<std::optional<T>> {
  static constexpr auto kName = From<T>::kName;
  static std::optional<T> python(nb::handle object) {
    if (object.is_none()) return std::nullopt;
    return From<T>::python(object);
  }
};

template <class T>
T from_python(nb::handle object) {
  return From<T>::python(object);
}

/// A parameter that takes any object, and converts it when it is dereferenced.
template <class T>
struct Like {
  nb::handle object;

  T operator*() const { return from_python<T>(object); }
};

/// `tf.convert_to_tensor`: a tensor whose dtype is final.
Tensor convert_to_tensor(nb::handle object, std::optional<DType> dtype);

/// False for objects that are plainly no tensor, for which an operator returns NotImplemented.
bool is_tensor_like(nb::handle object);

bool is_tensor_or_variable(nb::handle object);
bool is_list_or_tuple(nb::handle object);
/// A list, a tuple or a dict.
bool is_container(nb::handle object);

/// The name of the object's class, without its module.
std::string class_name_of(nb::handle object);

Variables variables_from_python(nb::handle objects);

/// The elements of a sequence or a vector. Anything else is the only element.
nb::list elements_of(nb::handle object);

/// Throws DTypeError, which is Python's TypeError: "expected `what`, but got ...".
[[noreturn]] void throw_expected(std::string_view what, nb::handle object);

/// Keeps a container that holds itself from overflowing the stack.
class RecursionGuard {
 public:
  RecursionGuard() {
    if (Py_EnterRecursiveCall(" while converting a nested value") != 0) nb::raise_python_error();
  }
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
  RecursionGuard(const RecursionGuard&) = delete;
  RecursionGuard& operator=(const RecursionGuard&) = delete;
};

}  // namespace tideflow::python

template <class T>
struct nanobind::detail::type_caster<tideflow::python::Like<T>> {
  NB_TYPE_CASTER(tideflow::python::Like<T>, tideflow::python::From<T>::kName)

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = source;
    return true;
  }
};
