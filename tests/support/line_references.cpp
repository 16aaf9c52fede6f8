#include "support/line_references.h"

#include <algorithm>
#include <numeric>

namespace tideflow::testing {

double sum_of(const Line& x) { return std::accumulate(x.begin(), x.end(), 0.0); }
double mean_of(const Line& x) { return sum_of(x) / static_cast<double>(x.size()); }
double max_of(const Line& x) { return *std::max_element(x.begin(), x.end()); }
double min_of(const Line& x) { return *std::min_element(x.begin(), x.end()); }

NdArray reduce_lines(const NdArray& x, const Ints& axes, bool keepdims,
                     const std::function<double(const Line&)>& reduce) {
  const int rank = x.shape.rank();
  Ints kept = x.shape.sizes();
  Ints group(rank, 1);
  std::vector<bool> is_reduced(rank);
  for (const std::int64_t given : axes) {
    const int axis = normalize_axis(given, rank);
    std::swap(kept[axis], group[axis]);
    is_reduced[axis] = true;
  }

  NdArray result(kept);
  const std::vector<Ints> offsets = indices_of(group);
  for (const Ints& corner : indices_of(kept)) {
    Line line;
    Ints index(rank);
    for (const Ints& offset : offsets) {
      for (int axis = 0; axis < rank; ++axis) index[axis] = corner[axis] + offset[axis];
      line.push_back(x.at(index));
    }
    result.at(corner) = reduce(line);
  }

  Ints sizes;
  for (int axis = 0; axis < rank; ++axis) {
    if (keepdims || !is_reduced[axis]) sizes.push_back(kept[axis]);
  }
  result.shape = sizes;
  return result;
}

NdArray map_lines(const NdArray& x, std::int64_t axis, std::int64_t length,
                  const std::function<Line(const Line&)>& map) {
  const int along = normalize_axis(axis, x.shape.rank());
  Ints sizes = x.shape.sizes();
  sizes[along] = length;
  NdArray result(sizes);
  sizes[along] = 1;
  for (Ints index : indices_of(sizes)) {
    Line line;
    for (index[along] = 0; index[along] < x.shape[along]; ++index[along]) {
      line.push_back(x.at(index));
    }
    line = map(line);
    for (index[along] = 0; index[along] < length; ++index[along]) {
      result.at(index) = line.at(index[along]);
    }
  }
  return result;
}

}  // namespace tideflow::testing
