#include "graph/windows.h"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {
namespace {

// These bounds keep all arithmetic on positions within 64 bits.
constexpr std::int64_t kLargestSetting = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kLargestSize = std::numeric_limits<std::int64_t>::max() / 2;

const Ints& settings(const Attrs& attrs, std::string_view name, std::size_t count,
                     std::int64_t least) {
  const Ints& values = attrs.ints(name);
  if (values.size() != count) {
    throw ValueError(
        fmt::format("{} needs {} entries, but is {}.", name, count, tideflow::to_string(values)));
  }
  for (const std::int64_t value : values) {
    if (value >= least && value <= kLargestSetting) continue;
    throw ValueError(fmt::format("{} must lie between {} and {}, but got {}.", name, least,
                                 kLargestSetting, value));
  }
  return values;
}

bool pads_to_same(const Attrs& attrs) {
  const std::string& padding = attrs.text("padding");
  if (padding == "same" || padding == "valid") return padding == "same";
  throw ValueError(fmt::format(R"(padding must be "valid" or "same", but is "{}".)", padding));
}

/// `axis` with its windows counted and, for "same", its padding decided.
WindowAxis place(WindowAxis axis, bool same, std::int64_t after) {
  axis.count = kUnknown;
  if (axis.size == kUnknown || axis.taps == kUnknown) return axis;
  if (axis.size > kLargestSize || axis.taps > kLargestSetting) {
    throw ShapeError(
        fmt::format("a window of {} over an axis of {} is too large.", axis.taps, axis.size));
  }
  if (same) {
    axis.count = (axis.size + axis.stride - 1) / axis.stride;
    const std::int64_t overhang = (axis.count - 1) * axis.stride - axis.size + axis.span();
    axis.before = std::max<std::int64_t>(overhang, 0) / 2;
    return axis;
  }
  const std::int64_t padded = axis.before + axis.size + after;
  if (padded < axis.span()) {
    throw ShapeError(fmt::format(
        "a window that spans {} elements does not fit in an axis of {}. Use a larger input, a "
        R"(smaller window, or "same" padding.)",
        axis.span(), padded));
  }
  axis.count = (padded - axis.span()) / axis.stride + 1;
  return axis;
}

}  // namespace

Windows convolution_windows(const Shape& images, const Shape& filters, const Attrs& attrs) {
  const Ints& strides = settings(attrs, "strides", 2, 1);
  const Ints& dilations = settings(attrs, "dilations", 2, 1);
  const Ints& padding = settings(attrs, "explicit_padding", 4, 0);
  const bool same = pads_to_same(attrs);
  if (same && padding != Ints(4, 0)) {
    throw ValueError(R"(explicit_padding cannot be combined with "same" padding. Drop one.)");
  }
  const auto along = [&](std::int64_t axis) {
    return place({.size = images[axis + 1],
                  .taps = filters[axis],
                  .stride = strides[axis],
                  .dilation = dilations[axis],
                  .before = padding[2 * axis]},
                 same, padding[2 * axis + 1]);
  };
  return {images[0], along(0), along(1), images[3]};
}

Windows pooling_windows(const Shape& images, const Attrs& attrs) {
  const Ints& window = settings(attrs, "window", 2, 1);
  const Ints& strides = settings(attrs, "strides", 2, 1);
  const bool same = pads_to_same(attrs);
  const auto along = [&](std::int64_t axis) {
    return place({.size = images[axis + 1], .taps = window[axis], .stride = strides[axis]}, same,
                 0);
  };
  return {images[0], along(0), along(1), images[3]};
}

}  // namespace tideflow::graph
