#include "compat/summary_values.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/image_codecs.h"
#include "io/tensor_encoding.h"
#include "runtime/apply.h"

namespace tideflow::v1::summary {
namespace {

/// They grow by a tenth, away from zero on both sides.
std::vector<double> make_bucket_limits() {
  constexpr double kSmallest = 1e-12;
  constexpr double kLargest = 1e20;
  constexpr double kGrowth = 1.1;
  std::vector<double> above = {kSmallest};
  while (above.back() * kGrowth < kLargest) above.push_back(above.back() * kGrowth);
  above.push_back(std::numeric_limits<double>::max());
  std::vector<double> limits;
  for (auto limit = above.rbegin(); limit != above.rend(); ++limit) limits.push_back(-*limit);
  limits.push_back(0);
  limits.insert(limits.end(), above.begin(), above.end());
  return limits;
}

io::Summary::Histogram histogram_of(const std::string& tag, const Arrays& parts) {
  static const std::vector<double> limits = make_bucket_limits();
  io::Summary::Histogram histogram{.min = limits.back(), .max = limits.front()};
  std::vector<double> counts(limits.size());
  for (const Array& part : parts) {
    const Array numbers = part.converted(float64);
    for (const double x : numbers.values<double>()) {
      if (!std::isfinite(x)) fail<NumericsError>("histogram", "\"{}\" has the value {}.", tag, x);
      ++counts[std::upper_bound(limits.begin(), limits.end() - 1, x) - limits.begin()];
      histogram.min = std::min(histogram.min, x);
      histogram.max = std::max(histogram.max, x);
      histogram.num += 1;
      histogram.sum += x;
      histogram.sum_squares += x * x;
    }
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const bool joins_next = counts[i] == 0 && i + 1 < counts.size() && counts[i + 1] == 0;
    if (joins_next) continue;
    histogram.bucket_limit.push_back(limits[i]);
    histogram.bucket.push_back(counts[i]);
  }
  return histogram;
}

/// The largest becomes 255. If any is negative, zero becomes 128.
std::vector<std::uint8_t> scaled_pixels(std::span<const float> values) {
  float low = 0;
  float high = 0;
  for (const float x : values) {
    if (!std::isfinite(x)) continue;
    low = std::min(low, x);
    high = std::max(high, x);
  }
  constexpr float kLeastRange = 1e-6F;
  const float range = std::max(high, -low);
  const float scale = range < kLeastRange ? 0 : (low < 0 ? 127 : 255) / range;
  const float offset = low < 0 ? 128 : 0;
  std::vector<std::uint8_t> pixels;
  pixels.reserve(values.size());
  for (const float x : values) {
    pixels.push_back(std::isfinite(x) ? static_cast<std::uint8_t>(x * scale + offset) : 255);
  }
  return pixels;
}

io::Summary::Image image_of(const Array& images, std::int64_t row) {
  const Shape& shape = images.shape();
  const std::int64_t size = images.size() / shape[0];
  std::vector<std::uint8_t> pixels;
  if (images.dtype() == uint8) {
    const auto bytes = images.values<std::uint8_t>().subspan(row * size, size);
    pixels.assign(bytes.begin(), bytes.end());
  } else {
    pixels = scaled_pixels(images.values<float>().subspan(row * size, size));
  }
  return {static_cast<std::int32_t>(shape[1]), static_cast<std::int32_t>(shape[2]),
          static_cast<std::int32_t>(shape[3]),
          io::png_bytes({pixels.data(), shape[1], shape[2], shape[3]}, -1)};
}

io::Summary images_of(const Series& series, const Arrays& parts) {
  io::Summary summary;
  for (const Array& part : parts) {
    const Shape& shape = part.shape();
    if (shape.rank() != 4 || shape[1] * shape[2] * shape[3] == 0 || shape[3] > 4) {
      fail<ShapeError>("image", "\"{}\" must be [count, height, width, 1 to 4], but is {}.",
                       series.tag, part.spec());
    }
    const Array images = part.dtype() == uint8 ? part : part.converted(float32);
    for (std::int64_t row = 0; row < shape[0] && std::ssize(summary.values) < series.limit; ++row) {
      const std::string number = series.limit > 1 ? fmt::format("/{}", summary.values.size()) : "";
      summary.values.push_back(
          {.tag = series.tag + "/image" + number, .image = image_of(images, row)});
    }
  }
  return summary;
}

float mean_of(const std::string& tag, const Arrays& parts) {
  double sum = 0;
  for (const Array& part : parts) {
    if (part.size() != 1) {
      fail<ShapeError>("scalar", "\"{}\" must be a scalar, as from reduce_mean, but is {}.", tag,
                       part.spec());
    }
    sum += Tensor(part).item<double>();
  }
  return static_cast<float>(sum / static_cast<double>(parts.size()));
}

}  // namespace

io::Summary summarize(const Series& series, const Arrays& parts) {
  if (parts.empty()) return {};
  const std::string& tag = series.tag;
  switch (series.kind) {
    case Kind::scalar: return {{{.tag = tag, .simple_value = mean_of(tag, parts)}}};
    case Kind::histogram: return {{{.tag = tag, .histo = histogram_of(tag, parts)}}};
    case Kind::image: return images_of(series, parts);
    default:
      return {{{.tag = tag, .tensor = io::encode_tensor_proto(parts[0]), .plugin_name = "text"}}};
  }
}

}  // namespace tideflow::v1::summary
