#pragma once

#include <functional>

#include "tideflow/runtime/tensor.h"

namespace tideflow::seq2seq {

struct SequenceLossOptions {
  /// An axis that is not averaged stays in the result.
  bool average_across_timesteps = true;
  bool average_across_batch = true;
  /// As in TensorFlow Addons, these divide the weighted sum by the number of weights that are not
  /// 0. Either needs both averages to be off.
  bool sum_over_timesteps = false;
  bool sum_over_batch = false;
  /// Replaces the cross-entropy. It maps the targets and logits of all n positions, [n, ...] and
  /// [n, classes], to losses [n].
  std::function<Tensor(const Tensor& labels, const Tensor& logits)> softmax_loss_function{};
};

/// The cross-entropy of `logits` [batch, time, classes] against `targets`, which are class numbers
/// [batch, time] or probabilities in the shape of the logits.
///
/// `weights` [batch, time] are bools or numbers; by default the logits' mask, or all 1. An average
/// is the weighted sum divided by the sum of the weights, or 0 if that is 0. Where a weight is 0,
/// the target and the logits may be anything: they affect neither the loss nor its gradient.
Tensor sequence_loss(const Tensor& logits, const Tensor& targets, const Tensor& weights = {},
                     const SequenceLossOptions& options = {});

}  // namespace tideflow::seq2seq
