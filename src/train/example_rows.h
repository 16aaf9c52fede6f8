// Work on tensors whose rows are examples.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "tideflow/train/model_options.h"

namespace tideflow {

/// Throws ShapeError unless all tensors have rows, and equally many.
std::int64_t count_examples(const Batch& examples);

/// `count` rows of each tensor, from `first` on.
Nest slice_examples(const Nest& examples, std::int64_t first, std::int64_t count);

/// The rows of each tensor that a vector names.
Nest gather_examples(const Nest& examples, const Tensor& rows);

/// The first rows, and the last `share` of them. Throws ValueError if either part would be empty.
std::pair<Batch, Batch> split_examples(const Batch& examples, double share);

/// Gives each example the weight of its class, which `y` holds as a number or one-hot.
Batch weigh_classes(Batch batch, const ClassWeights& weights);

/// Nests of one structure, joined along the first axis.
Nest join_examples(const std::vector<Nest>& batches);

}  // namespace tideflow
