// Pooling of float32 or float64 data with its channels last. Padding never takes part in a maximum
// or a mean. Sizes that do not fit throw ShapeError, and bad options throw ValueError.
#pragma once

#include "tideflow/ops/padding.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct PoolOptions {
  /// The size of a window, TensorFlow's `ksize`: one entry for all spatial axes, or one for each.
  Ints window{2};
  /// The step between windows, given likewise. Empty means the size of the window.
  Ints strides{};
  Padding padding = Padding::valid;
};

/// The largest element of each window: maps [batch, height, width, channels] to [batch, new height,
/// new width, channels]. A NaN counts as the largest. Of equal elements, the first in row-major
/// order gets the whole gradient.
Tensor max_pool2d(const Tensor& input, const PoolOptions& options = {});
/// The mean of each window, with the shapes of `max_pool2d`.
Tensor avg_pool2d(const Tensor& input, const PoolOptions& options = {});

/// The same from [batch, width, channels] to [batch, new width, channels].
Tensor max_pool1d(const Tensor& input, const PoolOptions& options = {});
Tensor avg_pool1d(const Tensor& input, const PoolOptions& options = {});

}  // namespace tideflow
