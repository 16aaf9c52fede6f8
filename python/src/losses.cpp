#include "bindings.h"

namespace tideflow::python {

void bind_losses(nb::module_ /*m*/) {}

}  // namespace tideflow::python
