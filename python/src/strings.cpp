#include "bindings.h"

namespace tideflow::python {

void bind_strings(nb::module_ /*m*/) {}

}  // namespace tideflow::python
