#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tideflow::io {

/// A 16-bit WAV file. `samples` are frames of `channels` values, which are clipped to [-1, 1].
std::string wav_bytes(std::span<const float> samples, std::int64_t channels,
                      std::int64_t sample_rate);

}  // namespace tideflow::io
