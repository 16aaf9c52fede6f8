// TensorBoard's `Event` messages, serialised. `time` is in seconds since 1970.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tideflow::io {

/// The first event of every file.
std::string encode_version_event(double time);
/// Says that a launch begins at `step`, and so voids what earlier launches logged from there on.
std::string encode_start_event(double time, std::int64_t step);
std::string encode_scalar_event(double time, std::int64_t step, std::string_view tag, float value);

}  // namespace tideflow::io
