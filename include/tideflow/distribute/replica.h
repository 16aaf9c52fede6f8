// For code that `Strategy::run` or `fit` runs on each replica. Outside them there is one replica.
// All replicas must make the same calls in the same order; if they do not, StateError is thrown.
#pragma once

#include <cstdint>

#include "tideflow/runtime/nest.h"

namespace tideflow {
namespace distribute {

enum class ReduceOp : std::uint8_t { sum, mean };

/// Whether this code is being run, or traced, by `Strategy::run`.
bool in_replica();

/// An int32 scalar that counts from 0 over all workers.
Tensor replica_id();

/// Each tensor of `value`, reduced over the replicas. It is differentiable.
Nest all_reduce(ReduceOp op, const Nest& value);
/// Each tensor of `value`, joined with those of the other replicas, which may differ in size along
/// `axis`. It is differentiable.
Nest all_gather(const Nest& value, std::int64_t axis = 0);

/// Gives aggregated variables the changes that all replicas have made so far, as the end of `run`
/// does. For the `result` of a metric.
void combine_variables();

}  // namespace distribute

/// This replica's share of the batch's mean loss: the sum of its examples' weighted losses over the
/// size of the whole batch, which by default is counted. Optimizers sum the replicas' gradients,
/// and so get those of that mean.
///
/// In a step of `fit` these two have the gradient of the share, but the value of the whole.
Tensor compute_average_loss(const Tensor& per_example_loss, const Tensor& sample_weight = {},
                            const Tensor& global_batch_size = {});
/// This replica's share of the sum of `loss`, which every replica computes alike.
Tensor scale_regularization_loss(const Tensor& loss);

}  // namespace tideflow
