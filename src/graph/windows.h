// Where the windows of a convolution or a pooling lie. Shape rules and kernels both ask here.
#pragma once

#include <cstdint>

#include "graph/attrs.h"

namespace tideflow::graph {

/// Element `tap` of window `index` lies at `index * stride + tap * dilation - before`. Positions
/// outside [0, size) are padding.
struct WindowAxis {
  std::int64_t size = 0;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  /// The number of windows. While it is `kUnknown`, `before` means nothing.
  std::int64_t count = 0;

  /// From a window's first element to its last.
  std::int64_t span() const { return (taps - 1) * dilation + 1; }
};

/// The windows over images [batch, vertical.size, horizontal.size, channels].
struct Windows {
  std::int64_t batch = 0;
  WindowAxis vertical;
  WindowAxis horizontal;
  std::int64_t channels = 0;

  std::int64_t count() const { return batch * vertical.count * horizontal.count; }
  std::int64_t taps() const { return vertical.taps * horizontal.taps; }
  /// The shape of a result with this many numbers for each window.
  Shape result_shape(std::int64_t outputs) const {
    return {batch, vertical.count, horizontal.count, outputs};
  }
};

/// Reads the attributes {strides, dilations, padding, explicit_padding}. Both shapes have rank 4.
/// Throws ValueError for a bad attribute, and ShapeError if no window fits.
Windows convolution_windows(const Shape& images, const Shape& filters, const Attrs& attrs);
/// The same from the attributes {window, strides, padding}.
Windows pooling_windows(const Shape& images, const Attrs& attrs);

}  // namespace tideflow::graph
