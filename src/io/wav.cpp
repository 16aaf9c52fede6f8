#include "io/wav.h"

#include <algorithm>
#include <cmath>

#include "io/bytes.h"

namespace tideflow::io {

std::string wav_bytes(std::span<const float> samples, std::int64_t channels,
                      std::int64_t sample_rate) {
  constexpr std::int64_t kSampleBytes = 2;
  constexpr std::int64_t kHeaderBytesAfterSize = 36;
  constexpr std::int64_t kFormatBytes = 16;
  constexpr std::int64_t kPcm = 1;
  const std::int64_t data_bytes = kSampleBytes * std::ssize(samples);
  std::string bytes = "RIFF";
  const auto put16 = [&](std::int64_t n) { bytes += bytes_of(static_cast<std::uint16_t>(n)); };
  const auto put32 = [&](std::int64_t n) { bytes += bytes_of(static_cast<std::uint32_t>(n)); };
  put32(kHeaderBytesAfterSize + data_bytes);
  bytes += "WAVEfmt ";
  put32(kFormatBytes);
  put16(kPcm);
  put16(channels);
  put32(sample_rate);
  put32(sample_rate * channels * kSampleBytes);
  put16(channels * kSampleBytes);
  put16(8 * kSampleBytes);
  bytes += "data";
  put32(data_bytes);
  for (const float sample : samples) {
    put16(std::isnan(sample) ? 0 : std::lround(std::clamp(sample, -1.0F, 1.0F) * 32767));
  }
  return bytes;
}

}  // namespace tideflow::io
