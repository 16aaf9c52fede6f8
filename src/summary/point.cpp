#include "summary/point.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "io/event.h"
#include "io/image_codecs.h"
#include "io/wav.h"

namespace tideflow::summary {
namespace {

// Up to here a histogram keeps its values, so that those of a step merge exactly.
constexpr std::int64_t kMostKeptValues = std::int64_t{1} << 20;

Array array_of_strings(std::vector<std::string> strings, const Shape& shape) {
  Array array({shape, DType::string});
  std::ranges::move(strings, array.mutable_values<std::string>().begin());
  return array;
}

/// Shows the first `limit` rows of all parts, with the shape of their part.
template <class T, class Visit>
void for_first_rows(const Arrays& parts, std::int64_t limit, const Visit& visit) {
  for (const Array& part : parts) {
    for (std::int64_t row = 0; row < part.shape()[0] && limit > 0; ++row, --limit) {
      const std::int64_t size = part.size() / part.shape()[0];
      visit(part.values<T>().subspan(row * size, size), part.shape());
    }
  }
}

}  // namespace

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

MergedPoint::MergedPoint(Point first) : head_{first.series, first.step} { absorb(first); }

bool MergedPoint::absorb(Point& point) {
  const Series& series = *head_.series;
  if (point.step != head_.step || point.series->kind != series.kind) return false;
  if (series.kind == Kind::event && count_ > 0) return false;
  head_.time = point.time;
  sum_ += point.number;
  ++count_;
  const bool is_medium = series.kind == Kind::image || series.kind == Kind::audio;
  if (!point.values.defined() || (is_medium && std::ssize(parts_) >= series.limit)) return true;
  if (series.kind == Kind::histogram && elements_ > kMostKeptValues) buckets();
  elements_ += point.values.size();
  parts_.push_back(std::move(point.values));
  return true;
}

std::string MergedPoint::encode() {
  const Series& series = *head_.series;
  const io::SummaryHead head{head_.time, head_.step, series.tag, series.description};
  switch (series.kind) {
    case Kind::scalar:
      return io::encode_scalar_event(head, static_cast<float>(sum_ / static_cast<double>(count_)));
    case Kind::histogram: return io::encode_tensor_event(head, "histograms", buckets());
    case Kind::image: return io::encode_tensor_event(head, "images", images());
    case Kind::audio: return io::encode_tensor_event(head, "audio", clips());
    case Kind::text: return io::encode_tensor_event(head, "text", texts());
    case Kind::event: break;
  }
  return parts_[0].values<std::string>()[0];
}

/// [buckets, 3]: the left edge, the right edge and the count. Equal values all go in the last.
Array MergedPoint::buckets() {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  const auto earlier =
      earlier_buckets_.defined() ? earlier_buckets_.values<double>() : std::span<const double>();
  if (!earlier.empty()) std::tie(low, high) = std::pair(earlier[0], earlier[earlier.size() - 2]);
  for (const Array& part : parts_) {
    for (const double x : part.values<double>()) {
      low = std::min(low, x);
      high = std::max(high, x);
    }
  }
  if (low > high) low = high = 0;

  const std::int64_t count = head_.series->limit;
  const double width = high / static_cast<double>(count) - low / static_cast<double>(count);
  Array table({{count, 3}, float64});
  const std::span<double> cells = table.mutable_values<double>();
  for (std::int64_t i = 0; i < count; ++i) {
    cells[3 * i] = i == 0 ? low : cells[3 * i - 2];
    cells[3 * i + 1] = i + 1 == count ? high : low + width * static_cast<double>(i + 1);
    cells[3 * i + 2] = 0;
  }
  const auto add = [&](double x, double weight) {
    const auto last = static_cast<double>(count - 1);
    const double place = width > 0 ? std::min((x - low) / width, last) : last;
    cells[3 * static_cast<std::int64_t>(place) + 2] += weight;
  };
  for (const Array& part : parts_) {
    for (const double x : part.values<double>()) add(x, 1);
  }
  for (std::size_t i = 0; i < earlier.size(); i += 3) {
    add(earlier[i] / 2 + earlier[i + 1] / 2, earlier[i + 2]);
  }
  if (elements_ > kMostKeptValues) {
    earlier_buckets_ = table;
    parts_.clear();
    elements_ = 0;
  }
  return table;
}

Array MergedPoint::images() const {
  const Shape& first = parts_[0].shape();
  std::vector<std::string> strings = {std::to_string(first[2]), std::to_string(first[1])};
  for_first_rows<std::uint8_t>(parts_, head_.series->limit, [&](auto row, const Shape& shape) {
    strings.push_back(io::png_bytes({row.data(), shape[1], shape[2], shape[3]}, -1));
  });
  const Shape shape{std::ssize(strings)};
  return array_of_strings(std::move(strings), shape);
}

/// Each with an empty label.
Array MergedPoint::clips() const {
  std::vector<std::string> strings;
  for_first_rows<float>(parts_, head_.series->limit, [&](auto row, const Shape& shape) {
    strings.push_back(io::wav_bytes(row, shape[2], head_.series->sample_rate));
    strings.emplace_back();
  });
  const Shape shape{std::ssize(strings) / 2, 2};
  return array_of_strings(std::move(strings), shape);
}

Array MergedPoint::texts() const {
  if (parts_.size() == 1) return parts_[0];
  std::vector<std::string> strings;
  for (const Array& part : parts_) {
    std::ranges::copy(part.values<std::string>(), std::back_inserter(strings));
  }
  return array_of_strings(std::move(strings), {elements_});
}

}  // namespace tideflow::summary
