// What the two files that bind `tf.seq2seq` share.
#pragma once

#include <nanobind/nanobind.h>

#include "tideflow/nn/layer.h"

namespace tideflow::python {

namespace nb = nanobind;

/// Null for None.
Ref<Layer> optional_layer(nb::handle object);

void bind_attention(nb::module_& m);

}  // namespace tideflow::python
