#pragma once

#include <nanobind/nanobind.h>

namespace tideflow::python {

/// Gives `Layer` what tells or checks its inputs and outputs.
void def_shapes(nanobind::handle layer_type);

}  // namespace tideflow::python
