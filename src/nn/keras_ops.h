// The ops that Keras puts between a functional model's layers: those of `keras.ops`, and the
// functions of TensorFlow that Keras 2 wraps in layers.
#pragma once

#include <string_view>
#include <vector>

#include "tideflow/runtime/config.h"

namespace tideflow {

/// In the config of an "Operation", it holds the name of such an op.
inline constexpr std::string_view kKerasOpKey = "keras_op";

/// By Keras 3's class, such as "Mean", or by Keras 2's function, such as "math.reduce_mean".
bool is_keras_op(std::string_view name);
/// Throws ValueError for an op or an argument that is unknown.
Nest call_keras_op(const Nest& name, const std::vector<Nest>& positional, const Config& named);

}  // namespace tideflow
