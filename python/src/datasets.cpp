#include "bindings.h"

namespace tideflow::python {

void bind_datasets(nb::module_ /*m*/) {}

}  // namespace tideflow::python
