#include "bindings.h"

namespace tideflow::python {

void bind_lookup(nb::module_ /*m*/) {}

}  // namespace tideflow::python
