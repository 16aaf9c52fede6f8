#include "objective_classes.h"

#include <nanobind/stl/string.h>
#include "autograph.h"

namespace tideflow::python {
namespace {

nb::object objective_helper(const char* function) {
  return nb::module_::import_("tideflow.keras._objectives").attr(function);
}

/// Keras lets a subclass set attributes before it calls `super().__init__()`.
void set_objective_attribute(nb::handle self, const nb::str& name, nb::handle value) {
  if (nb::inst_ready(self)) {
    nb::type<Module>().attr("__setattr__")(self, name, value);
  } else if (PyObject_GenericSetAttr(self.ptr(), name.ptr(), value.ptr()) != 0) {
    nb::raise_python_error();
  }
}

}  // namespace

nb::object override_of(const Module& module, nb::handle base, const char* method) {
  const nb::object self = module_to_python(const_cast<Module&>(module));
  return nb::getattr(self.type(), method).is(nb::getattr(base, method))
             ? nb::object()
             : converted(nb::getattr(self, method));
}

void def_objective_base(nb::handle type) {
  def_config(type);
  nb::cpp_function_def(set_objective_attribute, nb::scope(type), nb::name("__setattr__"),
                       nb::is_method(), "name"_a, "value"_a.none());
  const nb::object prepare =
      nb::cpp_function([](nb::handle subclass) { objective_helper("prepare")(subclass); });
  type.attr("__init_subclass__") = nb::steal(PyClassMethod_New(prepare.ptr()));
}

void read_objective(nb::handle self, const Fields& fields, const nb::args& positional,
                    const nb::kwargs& keywords) {
  read_arguments(self, fields, positional, keywords);
  refuse_keywords(self, keywords);
}

void show_objective(nb::handle self, const Config& config) {
  fix_options(self, nb::borrow<nb::dict>(option_to_python(config)));
}

std::string name_from_class(nb::handle self) { return snake_case(class_name_of(self)); }

nb::object objective_from(const char* home, nb::handle identifier) {
  return nb::module_::import_((std::string("tideflow.keras.") + home).c_str())
      .attr("get")(identifier);
}

std::string callable_name(nb::handle function) {
  return from_python<std::string>(objective_helper("name_of")(function));
}

PairFunction pair_function(nb::handle function, const nb::dict& keywords, nb::handle owner) {
  return {option_from_python(function, owner), option_from_python(keywords, owner)};
}

}  // namespace tideflow::python
