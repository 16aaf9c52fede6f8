#include "control/ragged_array.h"

#include "ops/blocks.h"
#include "ops/gather_scatter.h"
#include "ops/rows.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

Tensor lengths_of(const Tensor& spans) { return spans[{Slice{}, 1}]; }

Tensor starts_from(const Tensor& lengths) { return cumsum(lengths, 0, {.exclusive = true}); }

/// The spans of pieces that follow each other from row `first` on.
Tensor spans_from(const Dim& first, const Tensor& lengths) {
  return stack({starts_from(lengths) + to_tensor(first, int64), lengths}, 1);
}

}  // namespace

Tensor largest_or_zero(const Tensor& vector) {
  return reduce_max(concat({vector, zeros({1}, int64)}, 0));
}

bool needs_spans(const TensorArray::State& state, const Shape& element) {
  if (state.is_ragged()) return true;
  if (state.family->infer_shape || element.rank() == 0) return false;
  const auto differs = [&](const Shape& shape, int axis) {
    return shape.rank() > axis && shape[axis] != element[0];
  };
  if (element[0] == kUnknown) return true;
  if (state.is_dense()) return state.is_shaped && differs(state.rows.shape(), 1);
  return state.model.defined() && differs(state.model.shape(), 0);
}

TensorArray::State as_ragged(const TensorArray::State& state, const Dims& row) {
  if (state.is_ragged()) return state.as_dense();
  const DType dtype = state.family->dtype;
  TensorArray::State ragged{state.family, true};
  Tensor lengths = zeros({state.size()}, int64);
  Tensors pieces = {zeros(stacked_dims(0, row), dtype)};
  if (state.is_dense() && state.is_shaped) {
    lengths = lengths + to_tensor(dim(state.rows, 1), int64);
    pieces = {join_leading_axes(state.rows)};
  } else if (const auto items = state.items.entries(); !items.empty()) {
    Ints indices;
    Dims sizes;
    for (const auto& [index, item] : items) {
      indices.push_back(index);
      sizes.push_back(dim(item, 0));
      pieces.push_back(item);
    }
    lengths = scatter_at(lengths, constant(indices), to_tensor(sizes, int64), {}, Combine::update);
  }
  ragged.rows = concat(pieces, 0);
  ragged.spans = spans_from(0, lengths);
  return ragged;
}

TensorArray::State with_pieces(const TensorArray::State& state, const Tensor& indices,
                               const Tensor& lengths, const Tensor& rows) {
  TensorArray::State ragged = as_ragged(state, row_dims(rows));
  if (state.family->dynamic_size) {
    ragged.spans = resize_rows(ragged.spans, max_dim(ragged.size(), largest_or_zero(indices + 1)));
  }
  Block block = Block::whole(dims(rows));
  block.begin[0] = dim(ragged.rows, 0);
  ragged.spans =
      scatter_at(ragged.spans, indices, spans_from(block.begin[0], lengths), {}, Combine::update);
  ragged.rows = put_block(resize_rows(ragged.rows, block.begin[0] + block.size[0]), block, rows);
  return ragged;
}

Tensor joined_pieces(const TensorArray::State& ragged, const Tensor& spans) {
  const Tensor lengths = lengths_of(spans);
  const Tensor shifts = repeat(spans[{Slice{}, 0}] - starts_from(lengths), lengths, 0);
  return gather_at(ragged.rows, shifts + positions(dim(shifts, 0)), {});
}

Tensor stacked_pieces(const TensorArray::State& ragged, const Tensor& spans) {
  const Tensor length = largest_or_zero(lengths_of(spans));
  check_true(reduce_all(equal(lengths_of(spans), length)),
             fmt::format("the elements of {} differ in their first size, and so cannot be stacked. "
                         "Use concat.",
                         ragged.family->label));
  return reshape(joined_pieces(ragged, spans),
                 stacked_dims(dim(spans, 0), stacked_dims(length, row_dims(ragged.rows))));
}

}  // namespace tideflow
