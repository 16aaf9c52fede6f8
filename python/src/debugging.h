#pragma once

#include <nanobind/nanobind.h>

namespace tideflow::python {

/// Assertions and printing.
void bind_debugging(nanobind::module_ m);

}  // namespace tideflow::python
