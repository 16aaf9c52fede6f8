#include "stock_layers.h"

namespace tideflow::python {

void name_call_parameters(nb::handle type, std::initializer_list<const char*> names) {
  nb::list parameters;
  for (const char* name : names) parameters.append(name);
  type.attr("_call_parameters") = nb::tuple(parameters);
}

}  // namespace tideflow::python
