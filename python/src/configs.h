// Binds the constructor of any class that is made from an options struct: see `runtime/config.h`.
#pragma once

#include <nanobind/nanobind.h>

#include <new>
#include <string>
#include <utility>

#include "bindings.h"
#include "options.h"
#include "tideflow/runtime/config.h"

namespace tideflow::python {

template <class T>
using Self = nb::pointer_and_handle<T>;

/// Plain data as it is, and anything else as an `Object`. `owner` keeps those alive, where the
/// collector sees them, and the result holds them weakly. With no owner it holds them itself.
Nest option_from_python(nb::handle value, nb::handle owner = {});
nb::object option_to_python(const Nest& option);

template <class T>
T read_from_python(nb::handle value, nb::handle owner = {}) {
  T result;
  read_option(option_from_python(value, owner), result);
  return result;
}

/// What `value` stands for as the argument of this parameter, such as an initializer for a name.
nb::object as_argument(const std::string& parameter, nb::handle value);

template <class T>
T read_argument(const char* parameter, nb::handle value, nb::handle owner = {}) {
  return read_from_python<T>(as_argument(parameter, value), owner);
}

/// Sets `fields` from a constructor's arguments, and takes those that it used out of `keywords`.
void read_arguments(nb::handle self, const Fields& fields, const nb::args& positional,
                    const nb::kwargs& keywords);
/// Makes the entries attributes that cannot change, unless the class has one of that name.
void show_options(nb::handle self, const Config& config);
/// For the stubs. `keywords` ends the list of parameters, as in ", *, name: str | None = None".
std::string constructor_signature(const Fields& fields, const char* keywords = "");
/// Gives a base class `get_config` and `from_config`.
void def_config(nb::handle type);

/// Binds `T(T::Options)` with one parameter per field. `Made` is `T` or its trampoline.
template <class T, class Made = T, class Class>
Class&& def_options_constructor(Class&& type) {
  typename T::Options defaults;
  type.def(
      "__init__",
      [](Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
        typename T::Options options;
        read_arguments(self.h, options.fields(), positional, keywords);
        refuse_keywords(self.h, keywords);
        const Config config = config_of(options);
        new (self.p) Made(std::move(options));
        show_options(self.h, config);
      },
      nb::sig(constructor_signature(defaults.fields()).c_str()));
  return std::forward<Class>(type);
}

}  // namespace tideflow::python
