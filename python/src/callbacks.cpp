#include "callbacks.h"

namespace tideflow::python {

void bind_callbacks(nb::module_ m) { bind_progbar(m); }

}  // namespace tideflow::python
