#include "ops/rows.h"

#include "graph/loop.h"
#include "ops/pass_ops.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

const OpDef kCheckRange = {
    .name = kCheckRangeName,
    .effect = Effect::validates,
    .infer = [](const Signature& use) -> Specs {
      require_index_dtype(use.input(0), "an index");
      const Ints& count = use.attrs.ints("count");
      const std::int64_t stride = use.attrs.integer("stride");
      require_sound_use(use.shape(0).rank() == 0 && count.size() == 1 &&
                        use.attrs.ints("size").size() == 1 && (stride != 0 || count[0] == 1));
      return {{{}, int64}};
    },
};

const OpDef kCheckTrue = {
    .name = "check_true",
    .effect = Effect::asserts,
    .infer = infer_check,
};

}  // namespace

const OpDef kResize = {
    .name = graph::names::kResize,
    .infer = [](const Signature& use) -> Specs {
      require_sound_use(use.shape(0).rank() > 0);
      return {graph::stack_of(graph::row_of(use.input(0)), use.attrs.shape("rows")[0])};
    },
    .gradient = [](const Backward& b) -> Gradients {
      return {resize_rows(b.upstream(), dim(b.input(0), 0))};
    },
};

Tensor resize_rows(const Tensor& x, const Dim& rows) {
  if (x.shape()[0] != kUnknown && is_known_as(rows, x.shape()[0])) return x;
  return apply(kResize, {x}, {{"rows", Dims{rows}}});
}

Dims row_dims(const Tensor& x) {
  Dims row;
  for (int axis = 1; axis < x.rank(); ++axis) row.push_back(dim(x, axis));
  return row;
}

Dims stacked_dims(const Dim& rows, Dims row) {
  row.insert(row.begin(), rows);
  return row;
}

Tensor join_leading_axes(const Tensor& x) {
  Dims shape = row_dims(x);
  shape[0] = shape[0] * dim(x, 0);
  return reshape(x, shape);
}

Tensor check_range(const Positions& positions, const Dim& size, const std::string& action) {
  return apply(kCheckRange, {positions.first.tensor()},
               {{"count", Dims{positions.count}},
                {"stride", positions.stride},
                {"size", Dims{size}},
                {"action", action}});
}

void check_true(const Tensor& condition, const std::string& message) {
  if (!condition.is_symbolic() && !condition.item<bool>()) throw ValueError(message);
  if (condition.is_symbolic()) apply_multi(kCheckTrue, {condition}, {{"message", message}});
}

graph::SavedOps rows_ops() { return {{&kCheckRange, 1}, {&kCheckTrue, 1}, {&kResize, 1}}; }

}  // namespace tideflow
