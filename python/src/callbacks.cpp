#include "bindings.h"

namespace tideflow::python {

void bind_callbacks(nb::module_ /*m*/) {}

}  // namespace tideflow::python
