// What the bindings of losses and of metrics share.
#pragma once

#include <nanobind/nanobind.h>

#include <new>
#include <optional>
#include <string>

#include "configs.h"
#include "modules.h"
#include "tideflow/nn/pair_function.h"

namespace tideflow::python {

/// The bound method of a Python subclass that overrides the one of `base`, or else a null object.
nb::object override_of(const Module& module, nb::handle base, const char* method);

/// Gives `Loss` or `Metric` its configs, and prepares its Python subclasses.
void def_objective_base(nb::handle type);

/// Reads a constructor's arguments, and refuses any other.
void read_objective(nb::handle self, const Fields& fields, const nb::args& positional,
                    const nb::kwargs& keywords);
/// Shows the arguments as attributes, which a subclass may set again to the same values.
void show_objective(nb::handle self, const Config& config);
/// As in Keras, a class without a default name is named after itself.
std::string name_from_class(nb::handle self);

/// `get` of `keras.losses` or `keras.metrics`.
nb::object objective_from(const char* home, nb::handle identifier);
/// A function's own name, or else that of its class.
std::string callable_name(nb::handle function);
PairFunction pair_function(nb::handle function, const nb::dict& keywords, nb::handle owner);

enum class Naming : bool { fixed, after_class };

/// Binds a class with one parameter per field of its options. `Made` is its trampoline.
template <class T, class Base, class Made>
nb::class_<T, Base, Made> def_objective(nb::module_& m, const char* name, const char* doc,
                                        Naming naming = Naming::fixed) {
  typename T::Options defaults;
  return nb::class_<T, Base, Made>(m, name, module_slots(), doc)
      .def(
          "__init__",
          [naming](Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
            typename T::Options options;
            read_objective(self.h, options.fields(), positional, keywords);
            if (naming == Naming::after_class && !options.name) {
              options.name = name_from_class(self.h);
            }
            new (self.p) Made(options);
            show_objective(self.h, self.p->config());
          },
          nb::sig(constructor_signature(defaults.fields()).c_str()));
}

}  // namespace tideflow::python
