// What the layers for sequences [batch, time, channels] and images [batch, height, width, channels]
// share. Their options take one size for all spatial axes, or one for each.
#pragma once

#include <cstdint>
#include <string_view>

#include "tideflow/nn/axis_sizes.h"
#include "tideflow/ops/padding.h"

namespace tideflow {

/// Where the channels lie. Weights have the same shapes either way. `channels_first`, which is
/// [batch, channels, ...], costs a transpose before the layer and one after.
enum class DataFormat : std::uint8_t { channels_last, channels_first };

Nest to_option(DataFormat value);
/// None is `channels_last`.
void read_option(const Nest& option, DataFormat& value);
Nest to_option(Padding value);
void read_option(const Nest& option, Padding& value);

/// The spatial axes of one class of layer, whose name leads the errors.
struct SpatialAxes {
  /// With an entry for each axis. Throws ValueError for another number, or for one below `least`.
  AxisSizes for_each(std::string_view option, const AxisSizes& sizes, std::int64_t least = 1) const;
  /// These two throw ShapeError for an input of another rank. The channels may be `kUnknown`.
  std::int64_t channels_of(const TensorSpec& input, DataFormat format) const;
  Tensor to_channels_last(const Tensor& x, DataFormat format) const;

  std::string_view layer;
  /// 1 or 2.
  int count;
};

Tensor from_channels_last(const Tensor& y, DataFormat format);

}  // namespace tideflow
