#include "tideflow/nn/spatial.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ops/spatial.h"
#include "runtime/apply.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Nest to_option(DataFormat value) {
  return to_option(value == DataFormat::channels_last ? "channels_last" : "channels_first");
}

void read_option(const Nest& option, DataFormat& value) {
  value = option.is_none()
              ? DataFormat::channels_last
              : static_cast<DataFormat>(read_choice(option, {"channels_last", "channels_first"}));
}

Nest to_option(Padding value) { return to_option(std::string(name_of(value))); }

void read_option(const Nest& option, Padding& value) {
  std::string name;
  read_option(option, name);
  value = padding_named(name);
}

AxisSizes SpatialAxes::for_each(std::string_view option, const AxisSizes& sizes,
                                std::int64_t least) const {
  Ints each = composed(layer, [&] { return per_axis(option, sizes, count); });
  if (*std::min_element(each.begin(), each.end()) < least) {
    fail<ValueError>(layer, "{} must be at least {}, but is ({}).", option, least,
                     fmt::join(each, ", "));
  }
  // Layers multiply two of these.
  if (!std::in_range<std::int32_t>(*std::max_element(each.begin(), each.end()))) {
    fail<ValueError>(layer, "{} is too large: ({}).", option, fmt::join(each, ", "));
  }
  return each;
}

std::int64_t SpatialAxes::channels_of(const TensorSpec& input, DataFormat format) const {
  const bool are_last = format == DataFormat::channels_last;
  if (input.shape.rank() == count + 2) return input.shape[are_last ? -1 : 1];
  const char* spatial = count == 1 ? "time" : "height, width";
  fail<ShapeError>(layer,
                   "it takes [batch, {}, {}], but was given {}. A single channel needs an axis of "
                   "size 1.",
                   are_last ? spatial : "channels", are_last ? "channels" : spatial, input);
}

Tensor SpatialAxes::to_channels_last(const Tensor& x, DataFormat format) const {
  channels_of(x.spec(), format);
  return format == DataFormat::channels_last ? x : move_axis(x, 1, -1);
}

Tensor from_channels_last(const Tensor& y, DataFormat format) {
  return format == DataFormat::channels_last ? y : move_axis(y, -1, 1);
}

}  // namespace tideflow
