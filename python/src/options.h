// The constructor arguments of the stock layers and optimizers.
#pragma once

#include <nanobind/nanobind.h>

#include <utility>

namespace tideflow::python {

namespace nb = nanobind;

/// Makes the entries attributes of `self` that can be read but not changed. The library has its
/// own copy of each, so an assignment would otherwise be ignored.
void fix_options(nb::handle self, const nb::dict& options);

/// The same for `"units"_a = 3, ...`.
template <class... Keywords>
void fix_keywords(nb::handle self, Keywords&&... keywords) {
  const nb::handle dict_type(reinterpret_cast<PyObject*>(&PyDict_Type));
  fix_options(self, nb::borrow<nb::dict>(dict_type(std::forward<Keywords>(keywords)...)));
}

/// Whether this assigns such an attribute the value that it has. Another raises AttributeError.
bool restates_option(nb::handle self, const nb::str& name, nb::handle value);

/// Throws DTypeError, which is Python's TypeError, naming a keyword that is left over.
void refuse_keywords(nb::handle self, const nb::dict& keywords);

}  // namespace tideflow::python
