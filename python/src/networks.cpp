#include "bindings.h"

namespace tideflow::python {

void bind_networks(nb::module_ /*m*/) {}

}  // namespace tideflow::python
