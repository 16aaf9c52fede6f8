#include "tideflow/nn/losses.h"

#include <numbers>

#include "nn/comparison.h"
#include "ops/logits.h"
#include "runtime/apply.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::losses {
namespace {

using Terms = std::function<Tensor(const Tensor& y, const Tensor& p)>;

Tensor of_matched(std::string_view name, const Tensor& y_true, const Tensor& y_pred,
                  const Terms& body) {
  return composed(name, [&] {
    const Compared pair = as_matched_floats(y_true, y_pred);
    return body(pair.y_true, pair.y_pred);
  });
}

Tensor mean_of_terms(std::string_view name, const Tensor& y_true, const Tensor& y_pred,
                     const Terms& terms) {
  return of_matched(name, y_true, y_pred,
                    [&](const Tensor& y, const Tensor& p) { return reduce_mean(terms(y, p), -1); });
}

Tensor hinge_shortfall(const Tensor& y, const Tensor& p) {
  const Tensor signs = where(reduce_all((y == 0) | (y == 1)), y * 2 - 1, y);
  return maximum(1 - signs * p, 0);
}

void require_positive_delta(double delta) {
  if (!(delta > 0)) fail<ValueError>("huber", "`delta` must be positive, but is {}.", delta);
}

}  // namespace

Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms("mean_squared_error", y_true, y_pred,
                       [](const Tensor& y, const Tensor& p) { return square(p - y); });
}

Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms("mean_absolute_error", y_true, y_pred,
                       [](const Tensor& y, const Tensor& p) { return abs(p - y); });
}

Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms(
      "mean_absolute_percentage_error", y_true, y_pred,
      [](const Tensor& y, const Tensor& p) { return abs(p - y) / maximum(abs(y), kFuzz) * 100; });
}

Tensor mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms("mean_squared_logarithmic_error", y_true, y_pred,
                       [](const Tensor& y, const Tensor& p) {
                         return square(log1p(maximum(p, kFuzz)) - log1p(maximum(y, kFuzz)));
                       });
}

Tensor log_cosh(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms("log_cosh", y_true, y_pred, [](const Tensor& y, const Tensor& p) {
    const Tensor error = p - y;
    return error + softplus(error * -2) - std::numbers::ln2;
  });
}

Tensor poisson(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms("poisson", y_true, y_pred,
                       [](const Tensor& y, const Tensor& p) { return p - y * log(p + kFuzz); });
}

Tensor hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms("hinge", y_true, y_pred, hinge_shortfall);
}

Tensor squared_hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_terms("squared_hinge", y_true, y_pred, [](const Tensor& y, const Tensor& p) {
    return square(hinge_shortfall(y, p));
  });
}

Tensor categorical_hinge(const Tensor& y_true, const Tensor& y_pred) {
  return of_matched("categorical_hinge", y_true, y_pred, [](const Tensor& y, const Tensor& p) {
    return maximum(reduce_max((1 - y) * p, -1) - reduce_sum(y * p, -1) + 1, 0);
  });
}

Tensor kl_divergence(const Tensor& y_true, const Tensor& y_pred) {
  return of_matched("kl_divergence", y_true, y_pred, [](const Tensor& y, const Tensor& p) {
    expect_probabilities(p,
                         "\"kl_divergence\" takes probabilities, but got values outside [0, 1]. "
                         "If they are logits, apply a softmax first.");
    const Tensor wanted = clip_by_value(y, kFuzz, 1);
    return reduce_sum(wanted * log(wanted / clip_by_value(p, kFuzz, 1)), -1);
  });
}

Tensor huber(const Tensor& y_true, const Tensor& y_pred, double delta) {
  require_positive_delta(delta);
  return mean_of_terms("huber", y_true, y_pred, [&](const Tensor& y, const Tensor& p) {
    const Tensor error = p - y;
    const Tensor distance = abs(error);
    return where(distance <= delta, square(error) * 0.5, (distance - delta / 2) * delta);
  });
}

Tensor cosine_similarity(const Tensor& y_true, const Tensor& y_pred, std::int64_t axis) {
  return of_matched("cosine_similarity", y_true, y_pred, [&](const Tensor& y, const Tensor& p) {
    constexpr double kLeastSquare = kFuzz * kFuzz;
    return -reduce_sum(l2_normalize(y, axis, kLeastSquare) * l2_normalize(p, axis, kLeastSquare),
                       axis);
  });
}

Fields HuberOptions::fields() {
  return {{"delta", delta}, {"reduction", reduction}, {"name", name}, {"dtype", dtype}};
}

Huber::Huber(const Options& options) : StockLoss(options, "huber_loss") {
  require_positive_delta(options.delta);
}

Tensor Huber::call(const Tensor& y_true, const Tensor& y_pred) const {
  return huber(y_true, y_pred, options().delta);
}

Fields CosineSimilarityOptions::fields() {
  return {{"axis", axis}, {"reduction", reduction}, {"name", name}, {"dtype", dtype}};
}

CosineSimilarity::CosineSimilarity(const Options& options)
    : StockLoss(options, "cosine_similarity") {}

Tensor CosineSimilarity::call(const Tensor& y_true, const Tensor& y_pred) const {
  return cosine_similarity(y_true, y_pred, options().axis);
}

}  // namespace tideflow::losses
