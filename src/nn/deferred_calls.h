// Calls of layers on the tensors of a functional model.
#pragma once

#include "tideflow/nn/layer.h"

namespace tideflow {

bool is_deferred_call(const Nest& inputs, const CallArguments& arguments);
/// Builds the layer, finds the specs of its outputs and records the call. Nothing is run.
Nest defer_call(Layer& layer, const Nest& inputs, const CallArguments& arguments);

/// As a dict, which has "training" if that was given.
Config as_keywords(const CallArguments& arguments);
CallArguments from_keywords(const Config& keywords);

}  // namespace tideflow
