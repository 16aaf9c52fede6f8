// A dense array whose elements may differ in their first size. Its `rows` are the elements end to
// end, in the order in which they were written, and its `spans` say where each one lies.
#pragma once

#include "control/array_state.h"

namespace tideflow {

/// Of an int64 vector, which may be empty.
Tensor largest_or_zero(const Tensor& vector);

/// Whether the array must be ragged to hold an element of this shape beside its own.
bool needs_spans(const TensorArray::State& state, const Shape& element);

/// `row` is the shape of an element without its first axis. An unwritten element has no rows,
/// unless the array had a shape.
TensorArray::State as_ragged(const TensorArray::State& state, const Dims& row);

/// Cuts `rows` into pieces of these `lengths`, and makes them the elements at `indices`. Both are
/// int64 vectors. The indices must be inside the array, or above zero if it grows.
TensorArray::State with_pieces(const TensorArray::State& state, const Tensor& indices,
                               const Tensor& lengths, const Tensor& rows);

/// The elements at some of the array's `spans`, end to end or stacked.
Tensor joined_pieces(const TensorArray::State& ragged, const Tensor& spans);
Tensor stacked_pieces(const TensorArray::State& ragged, const Tensor& spans);

}  // namespace tideflow
