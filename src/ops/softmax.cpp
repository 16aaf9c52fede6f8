#include "tideflow/ops/softmax.h"

#include "ops/logits.h"
#include "ops/reduction_rules.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

Specs infer_softmax(const Signature& s) {
  require_floating(s.input(0));
  normalize_axis(-1, s.shape(0).rank());
  return {s.input(0)};
}

Tensor through_softmax(const Tensor& probabilities, const Tensor& upstream) {
  return probabilities * (upstream - reduce_sum(upstream * probabilities, -1, true));
}

const OpDef kSoftmax = {
    .name = "softmax",
    .infer = infer_softmax,
    .gradient = [](const Backward& b) -> Gradients {
      return {through_softmax(b.output(), b.upstream())};
    },
};

const OpDef kLogSoftmax = {
    .name = "log_softmax",
    .infer = infer_softmax,
    .gradient = [](const Backward& b) -> Gradients {
      return {b.upstream() - exp(b.output()) * reduce_sum(b.upstream(), -1, true)};
    },
};

/// (labels, logits) -> (losses, softmax(logits) - one_hot(labels)). The second output is the
/// derivative of the first, so a training step takes each exponential once, and a step that uses
/// only the gradient still checks its labels.
const OpDef kSparseCrossEntropy = {
    .name = "sparse_cross_entropy",
    .effect = Effect::validates,
    .infer = [](const Signature& s) -> Specs {
      return {{labelled_shape(s.input(0), s.input(1)), s.dtype(1)}, s.input(1)};
    },
    .gradient = [](const Backward& b) -> Gradients {
      Tensors terms;
      if (b.upstream(0).defined()) {
        terms.push_back(multiply_no_nan(b.output(1), expand_dims(b.upstream(0), -1)));
      }
      if (b.upstream(1).defined()) {
        terms.push_back(through_softmax(softmax(b.input(1)), b.upstream(1)));
      }
      return {Tensor(), terms.size() == 1 ? terms[0] : add_n(terms)};
    },
};

/// The kernels work along the last axis.
Tensor along_axis(const OpDef& op, const Tensor& logits, std::int64_t axis) {
  return composed(op.name, [&] {
    if (normalize_axis(axis, logits.rank()) == logits.rank() - 1) return apply(op, {logits});
    return move_axis(apply(op, {move_axis(logits, axis, -1)}), -1, axis);
  });
}

}  // namespace

Tensor softmax(const Tensor& logits, std::int64_t axis) {
  const Tensor probabilities = along_axis(kSoftmax, logits, axis);
  const bool is_last = normalize_axis(axis, logits.rank()) == logits.rank() - 1;
  return is_last ? with_logits(probabilities, logits) : probabilities;
}

Tensor masked_softmax(const Tensor& scores, const Tensor& mask, std::int64_t axis) {
  return composed("masked_softmax", [&] {
    require_floating(scores.spec());
    const Tensor kept = cast(mask, boolean);
    // Finite, so that a row that is all masked makes no NaN on the way.
    const Tensor logits = where(kept, scores, -largest_finite(scores.dtype()));
    if (!logits.shape().is_compatible_with(scores.shape())) {
      throw ShapeError(fmt::format("the mask {} does not broadcast to the scores {}.", mask.spec(),
                                   scores.spec()));
    }
    return where(kept, softmax(logits, axis), 0);
  });
}

Tensor log_softmax(const Tensor& logits, std::int64_t axis) {
  return along_axis(kLogSoftmax, logits, axis);
}

Tensor softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits,
                                         std::int64_t axis) {
  return composed("softmax_cross_entropy_with_logits", [&] {
    const Tensor surprise = -log_softmax(logits, axis);
    const Tensor weights = cast(labels.adapted_to(logits.dtype()), logits.dtype());
    // Counted from the end, the axis is the same after broadcasting.
    const int from_end = normalize_axis(axis, logits.rank()) - logits.rank();
    return reduce_sum(multiply_no_nan(surprise, weights), from_end);
  });
}

Tensor sparse_softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits) {
  return apply_multi(kSparseCrossEntropy, {labels, logits})[0];
}

Tensor sparse_cross_entropy(const Tensor& labels, const Tensor& logits) {
  return sparse_softmax_cross_entropy_with_logits(labels, logits);
}

Tensor sigmoid_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits) {
  return composed("sigmoid_cross_entropy_with_logits", [&] {
    const Tensors operands = adapt_literals({labels, logits});
    const Tensor& x = operands[1];
    require_label_for_each_logit(labels.spec(), x.spec());
    const Tensor z = ensure_shape(operands[0], dims(x));
    return multiply_no_nan(softplus(-x), z) + multiply_no_nan(softplus(x), 1 - z);
  });
}

graph::SavedOps softmax_ops() {
  return {{&kSoftmax, 1}, {&kLogSoftmax, 1}, {&kSparseCrossEntropy, 2}};
}

}  // namespace tideflow
