// How the library's values appear in Python. `arguments.h` has the other direction.
#pragma once

#include <nanobind/nanobind.h>

#include <utility>

#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow::python {

namespace nb = nanobind;

/// What a `tf.Variable` holds. A variable has at most one of these at a time, so `is` and `id`
/// work however the variable was reached.
class PythonVariable {
 public:
  PythonVariable(Variable variable, nb::handle self);
  ~PythonVariable();
  PythonVariable(const PythonVariable&) = delete;
  PythonVariable& operator=(const PythonVariable&) = delete;

  const Variable& get() const { return variable_; }

 private:
  Variable variable_;
  nb::handle self_;
};

nb::object to_python(DType dtype);
nb::object to_python(const Shape& shape);
/// None if it is undefined.
nb::object to_python(const Variable& variable);

/// Null unless the object is a constructed instance of that class.
const Tensor* as_tensor(nb::handle object);
const Variable* as_variable(nb::handle object);

/// Sets the Python exception that stands for the one being handled.
void restore_current_exception() noexcept;

template <class T>
nb::handle to_python_or_null(const T& value) noexcept {
  try {
    return to_python(value).release();
  } catch (...) {
    restore_current_exception();
    return {};
  }
}

}  // namespace tideflow::python

namespace nanobind::detail {

template <>
struct type_caster<tideflow::Tensor> : type_caster_base<tideflow::Tensor> {
  /// An undefined tensor is None. A literal gets its final dtype: a `tf.Tensor` never adapts.
  static handle from_cpp(tideflow::Tensor tensor, rv_policy /*policy*/,
                         cleanup_list* cleanup) noexcept {
    if (!tensor.defined()) return none().release();
    if (tensor.is_literal()) tensor = tideflow::Tensor(tensor.array());
    return type_caster_base::from_cpp(std::move(tensor), rv_policy::move, cleanup);
  }
};

template <>
struct type_caster<tideflow::Variable> {
  NB_TYPE_CASTER(tideflow::Variable, const_name<tideflow::python::PythonVariable>())

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const tideflow::Variable* variable = tideflow::python::as_variable(source);
    if (variable != nullptr) value = *variable;
    return variable != nullptr;
  }
  static handle from_cpp(const Value& variable, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return tideflow::python::to_python_or_null(variable);
  }
};

template <>
struct type_caster<tideflow::DType> {
  static constexpr auto Name = const_name("tideflow.dtypes.DType");

  static handle from_cpp(tideflow::DType dtype, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return tideflow::python::to_python_or_null(dtype);
  }
};

template <>
struct type_caster<tideflow::Shape> {
  static constexpr auto Name = const_name("tideflow._shapes.TensorShape");

  static handle from_cpp(const tideflow::Shape& shape, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return tideflow::python::to_python_or_null(shape);
  }
};

}  // namespace nanobind::detail
