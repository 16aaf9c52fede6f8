#pragma once

#include "bindings.h"

namespace tideflow::python {

void bind_progress_bar(nb::module_& m);

}  // namespace tideflow::python
