#include "tideflow/ops/sorting.h"

#include "ops/reduction_rules.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// The attribute "k", which may be unknown.
std::int64_t k_of(const Signature& s) {
  const std::int64_t k = s.attrs.ints("k").at(0);
  if (k == kDynamic) return kUnknown;
  if (k < 0) throw ShapeError(fmt::format("k must not be negative, but is {}.", k));
  return k;
}

/// (x) {k, descending, dtype}: where the first k elements of each sorted row come from. Sorted
/// values are gathered from these, which gives them their gradient.
const OpDef kSortedPositions = {
    .name = "sorted_positions",
    .infer = [](const Signature& s) -> Specs {
      require_numeric(s.input(0));
      const std::int64_t length = s.shape(0)[-1];
      require_position_dtype(s.attrs.dtype("dtype"), length);
      Ints sizes = s.shape(0).sizes();
      sizes.back() = k_of(s);
      if (length != kUnknown && sizes.back() > length) {
        throw ShapeError(fmt::format("k is {}, but the last axis of {} has only {} elements.",
                                     sizes.back(), s.input(0), length));
      }
      return {{sizes, s.attrs.dtype("dtype")}};
    },
};

const OpDef kInTopK = {
    .name = "in_top_k",
    .effect = Effect::validates,
    .infer = [](const Signature& s) -> Specs {
      k_of(s);
      return {{labelled_shape(s.input(0), s.input(1)), boolean}};
    },
};

Tensor sorted_positions(const Tensor& x, const Dim& k, Direction direction, DType dtype) {
  return apply(
      kSortedPositions, {x},
      {{"k", Dims{k}}, {"descending", direction == Direction::descending}, {"dtype", dtype}});
}

Tensor order_along(const Tensor& x, std::int64_t axis, Direction direction, DType dtype) {
  const Dim length = dim(x, axis);
  if (normalize_axis(axis, x.rank()) == x.rank() - 1) {
    return sorted_positions(x, length, direction, dtype);
  }
  return move_axis(sorted_positions(move_axis(x, axis, -1), length, direction, dtype), -1, axis);
}

Tensor all_neighbours(Tensor (*compare)(const Tensor&, const Tensor&), const Tensor& x) {
  const Tensor flat = reshape(x, {-1});
  return reduce_all(compare(flat[Slice{.stop = -1}], flat[Slice{.start = 1}]));
}

}  // namespace

TopK top_k(const Tensor& x, const Dim& k, DType index_type) {
  return composed("top_k", [&] {
    const Tensor indices = sorted_positions(x, k, Direction::descending, index_type);
    return TopK{take_along_axis(x, indices, -1), indices};
  });
}

Tensor sort(const Tensor& x, std::int64_t axis, Direction direction) {
  return composed("sort",
                  [&] { return take_along_axis(x, order_along(x, axis, direction, int64), axis); });
}

Tensor argsort(const Tensor& x, std::int64_t axis, Direction direction) {
  return composed("argsort", [&] { return order_along(x, axis, direction, int32); });
}

Tensor in_top_k(const Tensor& targets, const Tensor& predictions, const Dim& k) {
  return apply(kInTopK, {targets, predictions}, {{"k", Dims{k}}});
}

Tensor is_non_decreasing(const Tensor& x) {
  return composed("is_non_decreasing", [&] { return all_neighbours(less_equal, x); });
}

Tensor is_strictly_increasing(const Tensor& x) {
  return composed("is_strictly_increasing", [&] { return all_neighbours(less, x); });
}

graph::SavedOps sorting_ops() { return {{&kSortedPositions, 1}, {&kInTopK, 2}}; }

}  // namespace tideflow
