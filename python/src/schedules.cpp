#include "bindings.h"

namespace tideflow::python {

void bind_schedules(nb::module_ /*m*/) {}

}  // namespace tideflow::python
