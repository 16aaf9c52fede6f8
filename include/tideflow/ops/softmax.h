// From logits to probabilities and cross-entropies. Logits are floats of any magnitude; one of
// minus infinity has probability 0.
#pragma once

#include <cstdint>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// exp(logits), scaled to sum to 1 along `axis`. NaN where all logits are minus infinity.
Tensor softmax(const Tensor& logits, std::int64_t axis = -1);
/// `softmax` over the places where `mask`, which broadcasts to the scores, is true or not zero. The
/// others get exactly 0 whatever their scores, and so does a whole row that is masked.
Tensor masked_softmax(const Tensor& scores, const Tensor& mask, std::int64_t axis = -1);
/// log(softmax(logits)), finite even where the probability underflows.
Tensor log_softmax(const Tensor& logits, std::int64_t axis = -1);

/// -sum(labels * log_softmax(logits)) along `axis`, which is dropped. `labels` are probabilities
/// that broadcast with the logits, and are cast to their dtype. A class whose label is 0 adds
/// nothing, whatever its logit. Both arguments get gradients.
Tensor softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits,
                                         std::int64_t axis = -1);

/// Maps class numbers [...] and logits [..., classes] to losses [...]. Labels are int32, int64 or
/// uint8. One outside [0, classes) throws IndexError, from the loss and from its gradient alike.
Tensor sparse_softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits);
/// A short name for the same.
Tensor sparse_cross_entropy(const Tensor& labels, const Tensor& logits);

/// The cross-entropy between each label in [0, 1] and sigmoid(logit). Throws ShapeError unless the
/// shapes are equal: [N] labels are never broadcast against [N, 1] logits.
Tensor sigmoid_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits);

}  // namespace tideflow
