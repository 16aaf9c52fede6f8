#pragma once

#include "tideflow/nn/layer.h"

namespace tideflow {

/// What a call of the layer can be traced for: a list of its inputs and a dict of its named
/// arguments, without their data. They are its `Input`s, or those of its first call or its `build`.
/// None if there has been none of those.
Nest known_arguments(const Layer& layer);

}  // namespace tideflow
