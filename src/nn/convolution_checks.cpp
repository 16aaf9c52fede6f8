#include "nn/convolution_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/apply.h"

namespace tideflow {
namespace {

bool exceeds_one(const Ints& sizes) { return *std::max_element(sizes.begin(), sizes.end()) > 1; }

}  // namespace

void require_positive(std::string_view layer, std::string_view option, const Ints& sizes) {
  if (*std::min_element(sizes.begin(), sizes.end()) > 0) return;
  fail<ValueError>(layer, "{} must be positive, but is ({}).", option, fmt::join(sizes, ", "));
}

void require_whole_groups(std::string_view layer, std::int64_t filters, std::int64_t groups) {
  if (filters > 0 && groups > 0 && filters % groups == 0) return;
  fail<ValueError>(layer, "filters ({}) must be a positive multiple of groups ({}).", filters,
                   groups);
}

void require_sound_windows(std::string_view layer, const Ints& kernel_size, const Ints& strides,
                           const Ints& dilation_rate) {
  require_positive(layer, "kernel_size", kernel_size);
  require_positive(layer, "strides", strides);
  require_positive(layer, "dilation_rate", dilation_rate);
  if (exceeds_one(strides) && exceeds_one(dilation_rate)) {
    fail<ValueError>(layer, "only one of strides and dilation_rate may exceed 1.");
  }
}

void require_time_series(std::string_view layer, const TensorSpec& input) {
  if (input.shape.rank() == 3) return;
  fail<ShapeError>(layer,
                   "it takes [batch, time, channels], but was given {}. A single signal needs a "
                   "last axis of size 1.",
                   input);
}

std::int64_t channels_per_group(std::string_view layer, const TensorSpec& input,
                                std::int64_t groups) {
  const std::int64_t channels = input.shape[-1];
  if (channels != kUnknown && channels % groups == 0) return channels / groups;
  fail<ShapeError>(layer, "the channels of {} must be a known multiple of groups ({}).", input,
                   groups);
}

void require_channels(std::string_view layer, const TensorSpec& input, std::int64_t channels) {
  if (input.shape[-1] == channels || input.shape[-1] == kUnknown) return;
  fail<ShapeError>(layer, "it was built for {} channels, but was given {}.", channels, input);
}

}  // namespace tideflow
