#pragma once

#include <nanobind/nanobind.h>

namespace tideflow::python {

/// Adds the ops that are made of others to the submodules of the extension where they belong.
void bind_composed_ops(nanobind::module_ core);

}  // namespace tideflow::python
