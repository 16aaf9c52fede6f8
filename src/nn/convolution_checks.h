// What the convolution and pooling layers ask of their options and inputs. Errors lead with
// `layer`.
#pragma once

#include <cstdint>
#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

void require_positive(std::string_view layer, std::string_view option, const Ints& sizes);
void require_whole_groups(std::string_view layer, std::int64_t filters, std::int64_t groups);
void require_sound_windows(std::string_view layer, const Ints& kernel_size, const Ints& strides,
                           const Ints& dilation_rate);

void require_time_series(std::string_view layer, const TensorSpec& input);
/// Throws unless the input's channels are a known multiple of `groups`.
std::int64_t channels_per_group(std::string_view layer, const TensorSpec& input,
                                std::int64_t groups);
/// The convolution ops would take a multiple of the channels for more groups.
void require_channels(std::string_view layer, const TensorSpec& input, std::int64_t channels);

}  // namespace tideflow
