#include "bindings.h"

namespace tideflow::python {

void bind_text_layers(nb::module_ /*m*/) {}

}  // namespace tideflow::python
