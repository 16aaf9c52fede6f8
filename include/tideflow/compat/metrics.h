// Metrics that add up over runs, in local variables. Those start at zero without being initialised,
// and `local_variables_initializer` resets them.
#pragma once

#include <cstdint>
#include <string>

#include "tideflow/compat/graph.h"

namespace tideflow::v1::metrics {

struct Streaming {
  Tensor value;
  /// Adds a batch, and gives the value after it.
  Tensor update_op;
};

struct Options {
  /// They broadcast to the labels.
  Tensor weights = 1.0;
  /// A variable scope, in place of the metric's name.
  std::string name{};
};

Streaming mean(const Tensor& values, const Options& options = {});

// Labels and predictions have one shape, but for a last axis of size 1.

Streaming accuracy(const Tensor& labels, const Tensor& predictions, const Options& options = {});
Streaming mean_absolute_error(const Tensor& labels, const Tensor& predictions,
                              const Options& options = {});
Streaming mean_squared_error(const Tensor& labels, const Tensor& predictions,
                             const Options& options = {});
Streaming root_mean_squared_error(const Tensor& labels, const Tensor& predictions,
                                  const Options& options = {});

// These take whatever is not zero for true.

Streaming true_positives(const Tensor& labels, const Tensor& predictions,
                         const Options& options = {});
Streaming true_negatives(const Tensor& labels, const Tensor& predictions,
                         const Options& options = {});
Streaming false_positives(const Tensor& labels, const Tensor& predictions,
                          const Options& options = {});
Streaming false_negatives(const Tensor& labels, const Tensor& predictions,
                          const Options& options = {});
Streaming precision(const Tensor& labels, const Tensor& predictions, const Options& options = {});
Streaming recall(const Tensor& labels, const Tensor& predictions, const Options& options = {});

enum class Curve : std::uint8_t { roc, precision_recall };
/// The area under a curve, by trapezoids. Predictions lie in [0, 1].
Streaming auc(const Tensor& labels, const Tensor& predictions, std::int64_t num_thresholds = 200,
              Curve curve = Curve::roc, const Options& options = {});

/// Of class numbers. As in TensorFlow, the update gives the confusion matrix.
Streaming mean_iou(const Tensor& labels, const Tensor& predictions, std::int64_t num_classes,
                   const Options& options = {});

}  // namespace tideflow::v1::metrics
