// The bindings for sequences and images as grids.
#pragma once

#include <nanobind/nanobind.h>

namespace tideflow::python {

void bind_spatial_layers(nanobind::module_& m);
void bind_image_ops(nanobind::module_ m);
/// Adds to the submodules `nn`, `convolutions` and `image` of the extension.
void bind_spatial_ops(nanobind::module_ core);

}  // namespace tideflow::python
