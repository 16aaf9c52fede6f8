#include "tideflow/ops/statistics.h"

#include <algorithm>

#include "ops/gather_scatter.h"
#include "ops/reduction_rules.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/segments.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// (sorted_sequence, values) {right, dtype}
const OpDef kSearchSorted = {
    .name = "searchsorted",
    .infer = [](const Signature& s) -> Specs {
      require_numeric(s.input(0));
      require_same_dtype(s.input(0), s.input(1));
      const Shape& sorted = s.shape(0);
      if (sorted.rank() == 0 || sorted.rank() != s.shape(1).rank() ||
          !std::equal(sorted.begin(), sorted.end() - 1, s.shape(1).begin(), may_equal)) {
        throw ShapeError(fmt::format(
            "the sequence {} and the values {} must have a last axis, and agree on all others.",
            s.input(0), s.input(1)));
      }
      require_position_dtype(s.attrs.dtype("dtype"), sorted[-1]);
      return {{s.shape(1), s.attrs.dtype("dtype")}};
    },
};

/// More than memory can hold, and far enough from the largest integer that adding 1 cannot wrap.
constexpr std::int64_t kTooManyBins = std::int64_t{1} << 60;

Tensor bin_limit(const Dim& length, std::string_view role) {
  if (length.is_known() && length.value() < 0) {
    throw ValueError(fmt::format("{} must not be negative, but is {}.", role, length.value()));
  }
  return to_tensor(length, int64);
}

Tensor bin_count(const Tensor& bins, const BincountOptions& options) {
  const Tensor least = bin_limit(options.minlength.value_or(0), "minlength");
  const Tensor most = bin_limit(options.maxlength.value_or(kTooManyBins), "maxlength");
  const Tensor needed = minimum(reduce_max(bins), kTooManyBins) + 1;
  return minimum(maximum(needed, least), most);
}

}  // namespace

Moments moments(const Tensor& x, const Axes& axes, bool keepdims) {
  return composed("moments", [&] {
    require_floating(x.spec());
    return Moments{reduce_mean(x, axes, keepdims), reduce_variance(x, axes, keepdims)};
  });
}

Tensor bincount(const Tensor& values, const BincountOptions& options) {
  return composed("bincount", [&] {
    require_index_dtype(values.spec(), "values");
    const Tensor weights =
        options.weights.defined() ? options.weights : ones_like(values, options.dtype);
    require_numeric(weights.spec());
    if (!weights.shape().is_compatible_with(values.shape())) {
      throw ShapeError(fmt::format("the weights {} must have the shape of the values {}.",
                                   weights.spec(), values.spec()));
    }
    const Tensor bins = cast(values, int64);
    const Tensor count = bin_count(bins, options);
    // One more bin collects the values that are too large.
    const Tensor totals = scatter_at(zeros({Dim(count + 1)}, weights.dtype()), minimum(bins, count),
                                     weights, {}, Combine::add);
    return slice(totals, {0}, {Dim(count)});
  });
}

UniqueWithCounts unique_with_counts(const Tensor& x, DType index_dtype) {
  return composed("unique_with_counts", [&] {
    const auto [values, indices] = unique(x, index_dtype);
    return UniqueWithCounts{values, indices,
                            unsorted_segment_sum(ones_like(indices), indices, dim(values, 0))};
  });
}

Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, Side side,
                    DType out_type) {
  return composed("searchsorted", [&] {
    return apply(kSearchSorted, adapt_literals({sorted_sequence, values}),
                 {{"right", side == Side::right}, {"dtype", out_type}});
  });
}

graph::SavedOps statistics_ops() { return {{&kSearchSorted, 2}}; }

}  // namespace tideflow
