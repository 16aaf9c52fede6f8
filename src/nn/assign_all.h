#pragma once

#include "tideflow/runtime/variable.h"

namespace tideflow {

/// For `set_weights`, with as many values as variables. If one does not fit, none is assigned.
void assign_all(const Variables& all, const Tensors& values);

}  // namespace tideflow
