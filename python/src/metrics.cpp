#include "bindings.h"

namespace tideflow::python {

void bind_metrics(nb::module_ /*m*/) {}

}  // namespace tideflow::python
