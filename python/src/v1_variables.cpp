// Variables of graphs, and their scopes.

#include "tideflow/compat/operations.h"
#include "v1_calls.h"

namespace tideflow::python {
namespace {

using v1::Template;
using v1::VariableDefaults;
using v1::VariableScope;
using OptionalInitializer = std::optional<Initializer>;

void bind_variable_scopes(nb::module_& m) {
  def_opaque<VariableDefaults>(m, "VariableDefaults");
  def_call(
      m, "variable_defaults",
      +[](v1::Reuse reuse, const OptionalInitializer& initializer, const Regularizer& regularizer,
          OptionalDType dtype) {
        return VariableDefaults{reuse, initializer, regularizer, dtype};
      });

  nb::class_<VariableScope> scope(m, "VariableScope");
  scope.def_ro("name", &VariableScope::name)
      .def_ro("original_name_scope", &VariableScope::original_name_scope)
      .def_prop_ro("reuse", [](const VariableScope& self) { return static_cast<int>(self.reuse); })
      .def_prop_ro("dtype", [](const VariableScope& self) { return self.dtype.value_or(float32); })
      .def_prop_ro(
          "initializer",
          [](const VariableScope& self) -> Any {
            return option_to_python(self.initializer ? to_option(*self.initializer) : Nest());
          })
      .def_prop_ro("regularizer",
                   [](const VariableScope& self) -> Any {
                     return option_to_python(to_option(self.regularizer));
                   })
      .def("change",
           [](VariableScope& self, const VariableDefaults& changes) { self = self.with(changes); });
  m.def("get_variable_scope", [] { return v1::get_variable_scope(); });
  m.def("in_named_scope", [](const std::string& name, const VariableDefaults& changes) {
    return Scope::of<v1::InVariableScope>(name, changes);
  });
  m.def("in_default_scope", [](const std::string& name, const VariableDefaults& changes) {
    return Scope::of<v1::InVariableScope>(v1::DefaultName{name}, changes);
  });
  m.def("in_scope", [](const VariableScope& again, const VariableDefaults& changes, bool is_named) {
    return Scope::of<v1::InVariableScope>(again, changes, is_named);
  });
  m.def("made_at", [](const std::string& place) { return Scope::of<v1::MadeAt>(place); });

  nb::class_<Template> type(m, "Template");
  type.def("settle", &Template::settle, kReleaseGil)
      .def("settle_in", &Template::settle_in)
      .def("variables", &Template::variables, kReleaseGil)
      .def_prop_ro("scope", [](const Template& self) { return self.scope(); });
  def_call(type, "run", +[](Template& self, const Callee& body) { self([&] { body.call(); }); });
  def_call(
      m, "template", +[](const std::string& name, v1::Reuse reuse, bool is_exact) {
        return Template(name, reuse, is_exact);
      });
}

}  // namespace

void bind_v1_variables(nb::module_& m) {
  bind_variable_scopes(m);
  def_call(
      m, "get_variable",
      +[](const std::string& name, const std::optional<Shape>& shape, OptionalDType dtype,
          const OptionalInitializer& initializer, const OptionalTensor& initial_value,
          const Regularizer& regularizer, const Constraint& constraint, bool trainable,
          const std::optional<Texts>& collections) {
        return v1::get_variable(name, {shape, dtype, initializer, initial_value.value_or(Tensor()),
                                       regularizer, constraint, trainable, collections});
      });
  def_call(
      m, "variable",
      +[](const Callee& initial_value, const std::string& name, bool trainable,
          const std::optional<Texts>& collections, const Constraint& constraint) {
        Variable made = v1::variable_made_by([&] { return initial_value.call<Tensor>(); },
                                             {name, trainable, collections});
        set_constraint(made, constraint);
        return made;
      });
  def_call(
      m, "variables_initializer", +[](const Variables& variables, const std::string& name) {
        return v1::variables_initializer(variables, name);
      });
  def_call(m, "is_variable_initialized", v1::is_variable_initialized);
  def_call(m, "report_uninitialized_variables", v1::report_uninitialized_variables);
  def_call(m, "get_global_step", v1::get_global_step);
  def_call(m, "get_or_create_global_step", v1::get_or_create_global_step);
}

}  // namespace tideflow::python
