#pragma once

#include "bindings.h"

namespace tideflow::python {

/// The sampled losses of `tf.nn`, and the samplers, which the package also places in `tf.random`.
void bind_candidates(nb::module_& m);

}  // namespace tideflow::python
