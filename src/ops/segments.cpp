// A segment reduction is a scatter into a table that starts at the reduction's identity.
#include "tideflow/ops/segments.h"

#include <algorithm>
#include <limits>

#include "core/dispatch.h"
#include "ops/definition.h"
#include "ops/gather_scatter.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/formulas.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// (ids) -> one more than the last id, once they are found to be sorted.
const OpDef kSegmentCount = {
    .name = "segment_count",
    .effect = Effect::validates,
    .infer = [](const Signature& use) -> Specs {
      require_index_dtype(use.input(0), "segment ids");
      if (use.shape(0).rank() != 1) {
        throw ShapeError(fmt::format("segment ids must be a vector, but got {}.", use.input(0)));
      }
      return {{{}, int64}};
    },
};

/// What a maximum or a minimum starts from. For floats it is an infinity, unless `finite`.
Tensor extremum_start(DType dtype, Combine combine, bool finite) {
  return dispatch_numeric(dtype, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    T start = combine == Combine::max ? Limits::lowest() : Limits::max();
    if constexpr (Limits::has_infinity) {
      if (!finite) start = combine == Combine::max ? -Limits::infinity() : Limits::infinity();
    }
    return constant({start}, {});
  });
}

class Segments {
 public:
  Segments(const Tensor& data, Tensor ids, Dim count)
      : data_(data), ids_(std::move(ids)), count_(std::move(count)) {
    require_numeric(data.spec());
    require_index_dtype(ids_.spec(), "segment ids");
    const Shape& shape = data.shape();
    if (ids_.rank() > shape.rank() ||
        !std::equal(ids_.shape().begin(), ids_.shape().end(), shape.begin(), may_equal)) {
      throw ShapeError(
          fmt::format("the shape of the segment ids {} must start that of the data {}.",
                      ids_.spec(), data.spec()));
    }
  }
  /// For sorted ids.
  Segments(const Tensor& data, const Tensor& ids)
      : Segments(data, ids, apply(kSegmentCount, {ids})) {}

  Tensor sum() const { return reduce(zeros({}, data_.dtype()), Combine::add); }

  Tensor extremum(Combine combine, bool finite) const {
    return reduce(extremum_start(data_.dtype(), combine, finite), combine);
  }

  /// How many rows each segment has, shaped to broadcast against a result.
  Tensor sizes() const {
    Dims column = repeated_dim(data_.rank() - ids_.rank() + 1, 1);
    column[0] = count_;
    return reshape(scatter_at(zeros({count_}, int64), ids_, ones_like(ids_, int64),
                              {.drop_negative = true}, Combine::add),
                   column);
  }

 private:
  Tensor reduce(const Tensor& start, Combine combine) const {
    Dims shape = {count_};
    for (int axis = ids_.rank(); axis < data_.rank(); ++axis) shape.push_back(dim(data_, axis));
    return scatter_at(fill(shape, start), ids_, data_, {.drop_negative = true}, combine);
  }

  Tensor data_;
  Tensor ids_;
  Dim count_;
};

Tensor sorted_extremum(const Tensor& data, const Tensor& segment_ids, Combine combine) {
  const Segments segments(data, segment_ids);
  return where(greater(segments.sizes(), 0), segments.extremum(combine, false), 0);
}

}  // namespace

Tensor unsorted_segment_sum(const Tensor& data, const Tensor& segment_ids,
                            const Dim& num_segments) {
  return composed("unsorted_segment_sum",
                  [&] { return Segments(data, segment_ids, num_segments).sum(); });
}

Tensor unsorted_segment_mean(const Tensor& data, const Tensor& segment_ids,
                             const Dim& num_segments) {
  return composed("unsorted_segment_mean", [&] {
    require_numeric(data.spec());
    const DType dtype = data.dtype() == float32 || data.dtype() == uint8 ? float32 : float64;
    const Segments segments(cast(data, dtype), segment_ids, num_segments);
    return segments.sum() / cast(maximum(segments.sizes(), 1), dtype);
  });
}

Tensor unsorted_segment_max(const Tensor& data, const Tensor& segment_ids,
                            const Dim& num_segments) {
  return composed("unsorted_segment_max", [&] {
    return Segments(data, segment_ids, num_segments).extremum(Combine::max, true);
  });
}

Tensor unsorted_segment_min(const Tensor& data, const Tensor& segment_ids,
                            const Dim& num_segments) {
  return composed("unsorted_segment_min", [&] {
    return Segments(data, segment_ids, num_segments).extremum(Combine::min, true);
  });
}

Tensor segment_sum(const Tensor& data, const Tensor& segment_ids) {
  return composed("segment_sum", [&] { return Segments(data, segment_ids).sum(); });
}

Tensor segment_mean(const Tensor& data, const Tensor& segment_ids) {
  return composed("segment_mean", [&] {
    require_numeric(data.spec());
    const bool floating = is_floating(data.dtype());
    const Segments segments(floating ? data : cast(data, int64), segment_ids);
    const Tensor sum = segments.sum();
    const Tensor sizes = maximum(segments.sizes(), 1);
    if (floating) return sum / cast(sizes, data.dtype());
    return cast(truncatediv(sum, sizes), data.dtype());
  });
}

Tensor segment_max(const Tensor& data, const Tensor& segment_ids) {
  return composed("segment_max", [&] { return sorted_extremum(data, segment_ids, Combine::max); });
}

Tensor segment_min(const Tensor& data, const Tensor& segment_ids) {
  return composed("segment_min", [&] { return sorted_extremum(data, segment_ids, Combine::min); });
}

graph::SavedOps segments_ops() { return {{&kSegmentCount, 1}}; }

}  // namespace tideflow
