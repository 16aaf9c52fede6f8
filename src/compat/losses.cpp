#include "tideflow/compat/losses.h"

#include "compat/paired_shapes.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/softmax.h"

namespace tideflow::v1::losses {
namespace {

using Formula = std::function<Tensor(const Tensor& labels, const Tensor& predictions)>;

Tensor reduced(const Tensor& losses, const Tensor& given_weights, Reduction reduction) {
  const Tensor weights = weights_for(given_weights, losses);
  if (reduction == Reduction::none) return losses * weights;
  Tensor sum = reduce_sum(losses * weights);
  switch (reduction) {
    case Reduction::mean: return divide_no_nan(sum, reduce_sum(weights));
    case Reduction::sum_over_batch_size: return divide_no_nan(sum, cast(size(losses), sum.dtype()));
    case Reduction::sum_by_nonzero_weights:
      return divide_no_nan(sum, reduce_sum(cast(weights != 0, sum.dtype())));
    default: return sum;
  }
}

Tensor weighted_loss(const char* name, const Tensor& labels, const Tensor& predictions,
                     const Options& options, const Formula& formula) {
  const Tensors inputs = {labels, predictions, options.weights};
  const ImplicitGraph implicit(inputs);
  const UniqueNameScope scope(options.scope.empty() ? name : options.scope);
  const auto compute = [=, reduction = options.reduction](const Tensors& in) {
    return composed(name,
                    [&] { return Tensors{reduced(formula(in[0], in[1]), in[2], reduction)}; });
  };
  Tensor loss = named(for_any_rank(compute, inputs)[0], "value");
  if (is_building_graph() && !options.collection.empty()) {
    get_default_graph().add_to_collection(options.collection, loss);
  }
  return loss;
}

/// For labels in the predictions' shape. Both are float32, unless the predictions are `logits`.
Tensor paired_loss(const char* name, const Tensor& labels, const Tensor& predictions,
                   const Options& options, const Formula& formula, bool are_logits = false) {
  return weighted_loss(name, labels, predictions, options, [=](const Tensor& y, const Tensor& p) {
    const DType dtype = are_logits ? p.dtype() : float32;
    return formula(cast(with_shape_of(y, p), dtype), cast(p, dtype));
  });
}

Tensors collected(std::string_view key, const std::string& scope) {
  return Nest::list(get_default_graph().collection(key, scope)).flatten();
}

}  // namespace

Tensor compute_weighted_loss(const Tensor& losses, const Options& options) {
  return weighted_loss("weighted_loss", losses, losses, options,
                       [](const Tensor& each, const Tensor& /*same*/) { return each; });
}

Tensor absolute_difference(const Tensor& labels, const Tensor& predictions,
                           const Options& options) {
  return paired_loss("absolute_difference", labels, predictions, options,
                     [](const Tensor& y, const Tensor& p) { return abs(p - y); });
}

Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions, const Options& options) {
  return paired_loss("mean_squared_error", labels, predictions, options, squared_difference);
}

Tensor huber_loss(const Tensor& labels, const Tensor& predictions, double delta,
                  const Options& options) {
  return paired_loss("huber_loss", labels, predictions, options,
                     [=](const Tensor& y, const Tensor& p) {
                       const Tensor error = abs(p - y);
                       const Tensor near = minimum(error, delta);
                       return 0.5 * square(near) + delta * (error - near);
                     });
}

Tensor log_loss(const Tensor& labels, const Tensor& predictions, double epsilon,
                const Options& options) {
  return paired_loss("log_loss", labels, predictions, options,
                     [=](const Tensor& y, const Tensor& p) {
                       return -y * log(p + epsilon) - (1 - y) * log(1 - p + epsilon);
                     });
}

Tensor hinge_loss(const Tensor& labels, const Tensor& logits, const Options& options) {
  return paired_loss("hinge_loss", labels, logits, options,
                     [](const Tensor& y, const Tensor& p) { return relu(1 - (2 * y - 1) * p); });
}

Tensor cosine_distance(const Tensor& labels, const Tensor& predictions, std::int64_t axis,
                       const Options& options) {
  return paired_loss("cosine_distance_loss", labels, predictions, options,
                     [=](const Tensor& y, const Tensor& p) {
                       return 1 - reduce_sum(y * p, axis, /*keepdims=*/true);
                     });
}

Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits, double label_smoothing,
                             const Options& options) {
  const auto formula = [=](const Tensor& y, const Tensor& p) {
    return sigmoid_cross_entropy_with_logits(y * (1 - label_smoothing) + label_smoothing / 2, p);
  };
  return paired_loss("sigmoid_cross_entropy_loss", labels, logits, options, formula, true);
}

Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, double label_smoothing,
                             const Options& options) {
  const auto formula = [=](const Tensor& y, const Tensor& p) {
    const Tensor floor = label_smoothing / cast(to_tensor(dim(y, -1)), y.dtype());
    return softmax_cross_entropy_with_logits(stop_gradient(y * (1 - label_smoothing) + floor), p);
  };
  return paired_loss("softmax_cross_entropy_loss", labels, logits, options, formula, true);
}

Tensor sparse_softmax_cross_entropy(const Tensor& labels, const Tensor& logits,
                                    const Options& options) {
  return weighted_loss("sparse_softmax_cross_entropy_loss", labels, logits, options,
                       [](const Tensor& y, const Tensor& p) {
                         return sparse_softmax_cross_entropy_with_logits(
                             squeezed_to_rank(y, p.rank() - 1), p);
                       });
}

Tensor get_regularization_loss(const std::string& scope) {
  const ImplicitGraph implicit;
  const Tensors terms = collected(keys::kRegularizationLosses, scope);
  return named(terms.empty() ? zeros({}) : add_n(terms), "total_regularization_loss");
}

Tensor get_total_loss(bool add_regularization_losses, const std::string& scope) {
  const ImplicitGraph implicit;
  Tensors terms = collected(keys::kLosses, scope);
  if (add_regularization_losses) {
    for (Tensor& term : collected(keys::kRegularizationLosses, scope)) terms.push_back(term);
  }
  if (terms.empty()) fail<ValueError>("get_total_loss", "the graph has no losses.");
  return named(add_n(terms), "total_loss");
}

}  // namespace tideflow::v1::losses
