#include "options.h"

#include <string>

#include "bindings.h"
#include "tideflow/core/error.h"

namespace tideflow::python {
namespace {

/// The attribute that holds the set of their names.
constexpr const char* kFixedOptions = "_fixed_options";

}  // namespace

void fix_options(nb::handle self, const nb::dict& options) {
  const nb::dict attributes = nb::inst_dict(self);
  attributes.attr("update")(options);
  attributes.attr("setdefault")(kFixedOptions, nb::set()).attr("update")(options);
}

bool restates_option(nb::handle self, const nb::str& name, nb::handle value) {
  const nb::dict attributes = nb::inst_dict(self);
  if (!attributes.contains(kFixedOptions)) return false;
  if (!nb::borrow<nb::set>(attributes[kFixedOptions]).contains(name)) return false;
  // Subclasses often store an argument again after they have passed it on.
  if (!is_tensor_or_variable(value) && value.equal(attributes[name])) return true;
  const nb::str message =
      nb::str("`{}` cannot change once the {} exists. Pass it to the constructor.")
          .format(name, self.type().attr("__name__"));
  throw nb::attribute_error(message.c_str());
}

void refuse_keywords(nb::handle self, const nb::dict& keywords) {
  if (keywords.empty()) return;
  throw DTypeError(class_name_of(self) + " does not take the argument `" +
                   from_python<std::string>(keywords.keys()[0]) + "`.");
}

}  // namespace tideflow::python
