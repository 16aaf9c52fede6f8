// Modules that in Keras are plain Python classes, whose subclasses take more liberties.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <new>
#include <typeinfo>

#include "modules.h"

namespace tideflow::python {

/// A subclass of `Base` need not call `super().__init__()`, and may assign to `name`. `Made` is the
/// trampoline.
template <class Base, class Made, class Class>
void def_plain_base(Class& type) {
  static constexpr auto kConstruct = [](nb::handle self) {
    if (nb::inst_ready(self) || nb::type_info(self.type()) != typeid(Base)) return;
    new (nb::inst_ptr<Base>(self)) Made();
    finish_construction(self);
  };
  const nb::object allocate = nb::cpp_function(
      [](nb::handle cls, const nb::args& /*args*/, const nb::kwargs& /*kwargs*/) {
        if (!nb::type_check(cls) || !nb::issubclass(cls, nb::type<Base>())) {
          throw_expected("a subclass", cls);
        }
        nb::object self = nb::inst_alloc(cls);
        kConstruct(self);
        return self;
      },
      nb::sig("def __new__(cls, /, *args: typing.Any, **kwargs: typing.Any) -> typing.Self"));
  type.attr("__new__") = allocate;
  type.def("__init__", [](nb::handle self) { kConstruct(self); });
  type.def_prop_rw(
      "name",
      [](Base& self) -> Any {
        return nb::inst_dict(module_to_python(self)).attr("get")("name", self.name());
      },
      [](nb::handle self, nb::handle name) { nb::inst_dict(self)["name"] = name; },
      nb::for_setter(nb::arg("name").none()));
}

}  // namespace tideflow::python
