// TensorBoard's `Summary` message, for code that builds or reads one by hand.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/io/file.h"

namespace tideflow::io {

struct Summary {
  struct Image {
    std::int32_t height = 0;
    std::int32_t width = 0;
    /// The number of channels.
    std::int32_t colorspace = 0;
    /// A PNG.
    std::string encoded_image_string{};
  };
  struct Histogram {
    double min = 0;
    double max = 0;
    double num = 0;
    double sum = 0;
    double sum_squares = 0;
    /// The right edge and the count of each bucket.
    std::vector<double> bucket_limit{};
    std::vector<double> bucket{};
  };
  /// At most one of the four kinds is set.
  struct Value {
    std::string tag;
    std::optional<float> simple_value{};
    std::optional<Image> image{};
    std::optional<Histogram> histo{};
    /// A serialised `TensorProto`.
    std::string tensor{};
    /// Says what a tensor means, such as "text".
    std::string plugin_name{};
  };

  /// Two of these, joined, hold the values of both.
  std::string serialize() const;
  /// Throws DataLossError if the bytes are not one.
  static Summary parse(std::string_view bytes);

  std::vector<Value> values;
};

struct SummaryEvent {
  /// In seconds since 1970.
  double wall_time = 0;
  std::int64_t step = 0;
  /// Empty for an event of another kind.
  Summary summary{};
};

/// Every event of a file, in order. It throws as `read_events` does.
std::vector<SummaryEvent> read_summary_events(const Path& file);

}  // namespace tideflow::io
