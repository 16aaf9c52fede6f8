// Which pixels and weights meet in a depthwise convolution.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/windows.h"

namespace tideflow::cpu {

/// Along one axis, the terms of each position of a result. Padding has none, so the kernels test no
/// bounds, and a convolution differs from its transpose only in this table.
class AxisTerms {
 public:
  /// Offsets in elements.
  struct Term {
    std::int64_t source;
    std::int64_t weight;
  };

  /// `steps` are the offsets of the second position and of the second tap.
  AxisTerms(const graph::WindowAxis& axis, bool is_transposed, Term steps) {
    const std::int64_t positions = is_transposed ? axis.size : axis.count;
    const std::int64_t sources = is_transposed ? axis.count : axis.size;
    for (std::int64_t position = 0; position < positions; ++position) {
      for (std::int64_t tap = 0; tap < axis.taps; ++tap) {
        const std::int64_t shift = tap * axis.dilation - axis.before;
        if (is_transposed && (position - shift) % axis.stride != 0) continue;
        const std::int64_t source =
            is_transposed ? (position - shift) / axis.stride : position * axis.stride + shift;
        if (source < 0 || source >= sources) continue;
        terms_.push_back({source * steps.source, tap * steps.weight});
      }
      starts_.push_back(terms_.size());
    }
  }

  std::int64_t size() const { return std::ssize(starts_) - 1; }
  std::span<const Term> operator[](std::int64_t position) const {
    return {terms_.data() + starts_[position], terms_.data() + starts_[position + 1]};
  }

 private:
  std::vector<Term> terms_;
  std::vector<std::size_t> starts_{0};
};

struct DepthwisePlan {
  DepthwisePlan(const graph::Windows& windows, bool is_transposed)
      : channels(windows.channels),
        row_size((is_transposed ? windows.horizontal.count : windows.horizontal.size) * channels),
        image_size((is_transposed ? windows.vertical.count : windows.vertical.size) * row_size),
        vertical(windows.vertical, is_transposed, {row_size, windows.horizontal.taps * channels}),
        horizontal(windows.horizontal, is_transposed, {channels, channels}),
        pixels(windows.batch * vertical.size() * horizontal.size()) {}

  std::int64_t channels;
  /// Of the source, in elements.
  std::int64_t row_size;
  std::int64_t image_size;
  AxisTerms vertical;
  AxisTerms horizontal;
  /// Of the result.
  std::int64_t pixels;
};

}  // namespace tideflow::cpu
