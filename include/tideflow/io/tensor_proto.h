// TensorFlow's `TensorProto` message, which lets an `Example` hold a tensor with its shape.
#pragma once

#include <optional>

#include "tideflow/runtime/tensor.h"

namespace tideflow::io {

/// A string scalar.
Tensor serialize_tensor(const Tensor& tensor);

/// Reads what `serialize_tensor` wrote. A traced tensor needs a rank, so without `shape`, whose
/// sizes may be unknown, this reads the data of `serialized`. Throws ValueError if the bytes are
/// damaged, or hold another dtype or shape.
Tensor parse_tensor(const Tensor& serialized, DType dtype, const std::optional<Shape>& shape = {});

}  // namespace tideflow::io
