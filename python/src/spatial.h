// The bindings for sequences and images as grids.
#pragma once

#include <nanobind/nanobind.h>

namespace tideflow::python {

void bind_spatial_layers(nanobind::module_& m);
/// Adds the submodules `convolutions` and `image` to the extension.
void bind_spatial_ops(nanobind::module_ core);

}  // namespace tideflow::python
