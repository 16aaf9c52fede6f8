// Combining masks, and laying them over the tensors whose leading axes they cover.
#pragma once

#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// `x`, with axes of size 1 appended up to `rank`.
Tensor with_trailing_axes(Tensor x, int rank);

/// `mask` as bool, with axes of size 1 appended up to the rank of `x`. Throws ShapeError unless it
/// has the leading sizes of `x`.
Tensor mask_over(const Tensor& mask, const Tensor& x, std::string_view layer);

/// True where both are. Either may be undefined, which allows everything.
Tensor both_masks(const Tensor& a, const Tensor& b);

/// `x`, zero where `kept` is false. An undefined one keeps all.
Tensor zeroed_unless(const Tensor& kept, const Tensor& x);

}  // namespace tideflow
