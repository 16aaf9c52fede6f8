#include "tideflow/ops/classification.h"

#include "ops/reduction_rules.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

Tensor as_class_vector(const Tensor& numbers, std::string_view role) {
  if (numbers.rank() == 2 && numbers.shape()[1] == 1) return cast(squeeze(numbers, {1}), int64);
  if (numbers.rank() == 1) return cast(numbers, int64);
  throw ShapeError(
      fmt::format("the {} must be a vector of class numbers, but are {}.", role, numbers.spec()));
}

}  // namespace

Tensor weighted_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits,
                                          const Tensor& pos_weight) {
  return composed("weighted_cross_entropy_with_logits", [&] {
    require_label_for_each_logit(labels.spec(), logits.spec());
    const Tensors operands = adapt_literals({logits, labels, pos_weight});
    const Tensor& x = operands[0];
    const Tensor z = ensure_shape(operands[1], dims(x));
    return multiply_no_nan(softplus(-x), z * operands[2]) + multiply_no_nan(softplus(x), 1 - z);
  });
}

Tensor confusion_matrix(const Tensor& labels, const Tensor& predictions,
                        const ConfusionMatrixOptions& options) {
  return composed("confusion_matrix", [&] {
    const Tensor rows = as_class_vector(labels, "labels");
    const Tensor cells = stack({rows, as_class_vector(predictions, "predictions")}, 1);
    const Dim classes =
        options.num_classes ? *options.num_classes : Dim(maximum(reduce_max(cells), -1) + 1);
    const Tensor amounts = options.weights.defined() ? cast(options.weights, options.dtype)
                                                     : ones_like(rows, options.dtype);
    return scatter_nd(cells, amounts, {classes, classes});
  });
}

}  // namespace tideflow
