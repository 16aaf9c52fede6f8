// References for ops that treat each line along some axes on its own.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "support/nd_array.h"

namespace tideflow::testing {

using Line = std::vector<double>;

double sum_of(const Line& x);
double mean_of(const Line& x);
double max_of(const Line& x);
double min_of(const Line& x);

/// `reduce` of each group of elements that differ only along `axes`, which may be negative.
NdArray reduce_lines(const NdArray& x, const Ints& axes, bool keepdims,
                     const std::function<double(const Line&)>& reduce);

/// `x` with each line along `axis` replaced by `map` of it, which has `length` elements.
NdArray map_lines(const NdArray& x, std::int64_t axis, std::int64_t length,
                  const std::function<Line(const Line&)>& map);

}  // namespace tideflow::testing
