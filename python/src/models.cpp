#include "bindings.h"

namespace tideflow::python {

void bind_models(nb::module_ /*m*/) {}

}  // namespace tideflow::python
