#include "bindings.h"

namespace tideflow::python {

void bind_estimators(nb::module_ /*m*/) {}

}  // namespace tideflow::python
