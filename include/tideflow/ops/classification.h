// Ops for classes that are unbalanced or easily confused.
#pragma once

#include <optional>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// `sigmoid_cross_entropy_with_logits`, with the part that positive labels contribute multiplied by
/// `pos_weight`, which broadcasts. Throws ShapeError unless labels and logits have one shape.
Tensor weighted_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits,
                                          const Tensor& pos_weight);

struct ConfusionMatrixOptions {
  /// By default one more than the highest number given.
  std::optional<Dim> num_classes{};
  /// One for each label.
  Tensor weights{};
  DType dtype = int32;
};

/// For two vectors of class numbers, how often each label, a row, met each prediction, a column.
/// Throws IndexError for a number outside the classes.
Tensor confusion_matrix(const Tensor& labels, const Tensor& predictions,
                        const ConfusionMatrixOptions& options = {});

}  // namespace tideflow
