#include "bindings.h"

namespace tideflow::python {

void bind_factorizations(nb::module_ /*m*/) {}

}  // namespace tideflow::python
