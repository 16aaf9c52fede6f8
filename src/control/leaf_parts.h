// The tensors that stand for a leaf in a graph: a tensor and perhaps its mask, or an array's rows
// and perhaps its spans. A carry must have the same parts at each step, and a result in each
// branch.
#pragma once

#include <functional>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/nest.h"

namespace tideflow {

Tensors parts_of(const Nest& leaf);
/// `leaf`, made of others.
Nest with_parts(const Nest& leaf, const Tensors& parts);

/// Whether it is an array that has never been written, so that its rows are a mere placeholder.
bool is_shapeless(const Nest& leaf);
/// Whether `leaf` has a shape or a part that `other` lacks.
bool knows_more(const Nest& leaf, const Nest& other);

/// The same value as `leaf`, with all that `model` knows more: a mask that hides nothing, zeros for
/// elements, or spans. `model_row` gives the sizes of a row of the model's first part, for when
/// that belongs to another trace.
Nest raised_to(const Nest& leaf, const Nest& model, const std::function<Dims()>& model_row = {});

}  // namespace tideflow
