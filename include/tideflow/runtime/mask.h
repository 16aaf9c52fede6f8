// A tensor can remember which of its positions are padding. Layers read that and pass it on, and
// compiled functions keep it; the result of an op has no mask.
#pragma once

#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The same tensor, marked as padding where `mask` is false. For [batch, time, features] a mask is
/// bool[batch, time]. An undefined `mask` removes the mark.
Tensor with_mask(const Tensor& x, const Tensor& mask);

/// Undefined if `x` has none.
Tensor mask_of(const Tensor& x);

/// The mask of each tensor, or None, in the same structure. Just None if no tensor has one.
Nest masks_of(const Nest& nest);

/// Pairs the leaves of `nest` with those of `masks`, in order. A tensor whose partner is None or
/// missing stays as it is.
Nest with_masks(const Nest& nest, const Nest& masks);

}  // namespace tideflow
