// The ops and constants between a functional model's layers, as plain data.
#pragma once

#include "runtime/deferred.h"
#include "tideflow/runtime/config.h"

namespace tideflow {

/// `{"op": "concat", "attrs": {"axis": 1}}`. Throws ValueError for an op that cannot be read back.
Config describe_op(const DeferredCall& call);
/// Calls the op that `config` describes.
Tensors call_described_op(const Config& config, const Tensors& inputs);

Config describe_constant(const Tensor& x);
Tensor constant_from(const Config& config);

}  // namespace tideflow
