// Losses of a batch that is spread over replicas.
//
// Optimizers sum the replicas' gradients, so a loss always has the gradient of this replica's
// share. In a loop of the user's own it also has the value of that share, as in TensorFlow. In a
// step of `fit` it has the value of the whole batch, so that what the step logs is right. With one
// replica all of these change nothing.
#pragma once

#include <functional>
#include <utility>

#include "tideflow/runtime/nest.h"

namespace tideflow::distribute {

/// The sum of `total` over the replicas.
Tensor batch_sum(const Tensor& total);
/// That, and the whole batch's `count` to divide it by.
std::pair<Tensor, Tensor> batch_sums(const Tensor& total, const Tensor& count);

/// Whether this is one of several replicas in a step of `fit` or its kin.
bool in_split_step();

/// There, makes whole scalars of the terms that layers have added. Each is a mean over this
/// replica's rows, or a value for each row.
Tensors added_losses_of_step(Tensors losses);
/// The same for a term that all replicas compute alike.
Tensor common_loss_of_step(const Tensor& loss);

// The rest are only for such a step.

/// The part of the batch's rows that this replica has.
Tensor part_of_batch(DType dtype);

/// Calls `compute` as if there were one replica, with the rows that all have of each of `parts`.
Nest on_whole_batch(const Nest& parts, const std::function<Nest(const Nest&)>& compute);

using Comparison =
    std::function<Tensor(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight)>;
/// The same for a loss or a metric. Any but the predictions may be undefined.
Tensor compare_whole_batch(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                           const Comparison& compare);
/// That, with the gradient of this replica's share.
Tensor loss_of_whole_batch(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                           const Comparison& loss);

}  // namespace tideflow::distribute
