// Losses that are weighted, reduced and then kept in a collection. Each throws ShapeError unless
// its labels and predictions have one shape.
#pragma once

#include <cstdint>
#include <string>

#include "tideflow/compat/graph.h"

namespace tideflow::v1::losses {

/// What the weighted sum is divided by.
enum class Reduction : std::uint8_t {
  /// It is not summed.
  none,
  sum,
  /// The sum of the weights.
  mean,
  sum_over_batch_size,
  sum_by_nonzero_weights,
};

struct Options {
  /// A scalar, or of the losses' rank.
  Tensor weights = 1.0;
  Reduction reduction = Reduction::sum_by_nonzero_weights;
  /// Empty for none.
  std::string collection = std::string(keys::kLosses);
  /// A name scope, in place of the loss's name.
  std::string scope{};
};

Tensor compute_weighted_loss(const Tensor& losses, const Options& options = {});

Tensor absolute_difference(const Tensor& labels, const Tensor& predictions,
                           const Options& options = {});
Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions,
                          const Options& options = {});
Tensor huber_loss(const Tensor& labels, const Tensor& predictions, double delta = 1,
                  const Options& options = {});
Tensor log_loss(const Tensor& labels, const Tensor& predictions, double epsilon = 1e-7,
                const Options& options = {});
/// Labels are 0 or 1.
Tensor hinge_loss(const Tensor& labels, const Tensor& logits, const Options& options = {});
/// Of vectors that have unit length along `axis`.
Tensor cosine_distance(const Tensor& labels, const Tensor& predictions, std::int64_t axis,
                       const Options& options = {});
Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits, double label_smoothing = 0,
                             const Options& options = {});
Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, double label_smoothing = 0,
                             const Options& options = {});
/// Labels are class numbers, and may have a last axis of size 1.
Tensor sparse_softmax_cross_entropy(const Tensor& labels, const Tensor& logits,
                                    const Options& options = {});

/// The sum of those whose names match `scope`, or 0.
Tensor get_regularization_loss(const std::string& scope = {});
Tensor get_total_loss(bool add_regularization_losses = true, const std::string& scope = {});

}  // namespace tideflow::v1::losses
