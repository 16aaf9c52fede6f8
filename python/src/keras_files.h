// Keras's files, and what `pickle` needs to know of a layer.
#pragma once

#include <nanobind/nanobind.h>

namespace tideflow::python {

void bind_keras_files(nanobind::module_& m);
void bind_layer_copies(nanobind::module_ m);

}  // namespace tideflow::python
