// Summaries on their way to a file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tideflow/core/array.h"

namespace tideflow::summary {

enum class Kind : std::uint8_t {
  scalar,
  histogram,
  image,
  audio,
  text,
  /// A string scalar that is a whole event already, and belongs to no step.
  event,
};

/// What all points from one place in a program share.
struct Series {
  Kind kind = Kind::scalar;
  std::string tag;
  std::string description{};
  /// The buckets of a histogram, or the most images or clips.
  std::int64_t limit = 0;
  std::int64_t sample_rate = 0;
};

struct Point {
  std::shared_ptr<const Series> series;
  std::int64_t step = 0;
  double time = 0;
  /// Of a scalar.
  double number = 0;
  /// Of the other kinds: float64 for a histogram, uint8 for images, and float32 for clips. It is a
  /// copy, which no host owns and no variable waits to overwrite.
  Array values{};
};

/// The points of one tag at one step.
class MergedPoint {
 public:
  explicit MergedPoint(Point first);

  /// False, and nothing changes, if it is of another step or kind.
  bool absorb(Point& point);
  /// Its series and its step.
  const Point& head() const { return head_; }
  /// More may be absorbed afterwards.
  std::string encode();

 private:
  Array buckets();
  Array images() const;
  Array clips() const;
  Array texts() const;

  Point head_;
  std::int64_t count_ = 0;
  double sum_ = 0;
  Arrays parts_;
  std::int64_t elements_ = 0;
  /// A histogram of the parts that were dropped to save memory.
  Array earlier_buckets_;
};

double seconds_since_1970();

}  // namespace tideflow::summary
