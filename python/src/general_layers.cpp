#include "bindings.h"

namespace tideflow::python {

void bind_general_layers(nb::module_ /*m*/) {}

}  // namespace tideflow::python
