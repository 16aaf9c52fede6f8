// Initializers, regularizers and constraints. The package gives each stock one a class.

#include <nanobind/stl/string.h>

#include "configs.h"
#include "tideflow/nn/constraints.h"
#include "tideflow/nn/initializers.h"
#include "tideflow/nn/regularizers.h"

namespace tideflow::python {
namespace {

/// A class that is made from a name or a config, and knows its whole config.
template <class T>
nb::class_<T> def_native(nb::module_& m, const char* name) {
  return nb::class_<T>(m, name)
      .def("__init__",
           [](T* self, const std::string& class_name, const nb::dict& config) {
             T made;
             read_option(to_option(ClassConfig{class_name, option_from_python(config)}), made);
             new (self) T(std::move(made));
           })
      .def("described", [](const T& self) -> Any { return option_to_python(to_option(self)); });
}

template <class T>
Tensor apply_function(const T& self, Like<Tensor> x) {
  const Tensor value = *x;
  return without_gil([&] { return self(value); });
}

}  // namespace

void bind_weight_options(nb::module_ m) {
  def_native<Initializer>(m, "Initializer")
      .def("__call__", [](const Initializer& self, Like<Shape> shape, Like<DType> dtype) {
        const TensorSpec spec{*shape, *dtype};
        return without_gil([&] { return self(spec); });
      });
  def_native<Regularizer>(m, "Regularizer").def("__call__", apply_function<Regularizer>);
  def_native<Constraint>(m, "Constraint").def("__call__", apply_function<Constraint>);
}

}  // namespace tideflow::python
