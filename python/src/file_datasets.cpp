#include "bindings.h"

namespace tideflow::python {

void bind_file_datasets(nb::module_ /*m*/) {}

}  // namespace tideflow::python
