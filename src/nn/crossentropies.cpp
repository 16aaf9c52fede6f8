#include "tideflow/nn/crossentropies.h"

#include "nn/comparison.h"
#include "ops/definition.h"
#include "ops/logits.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::losses {
namespace {

void require_smoothing(const Loss& loss, double smoothing) {
  require_share(loss.name(), "`label_smoothing`", smoothing);
}

/// Undefined if the predictions are probabilities that did not come straight from `activation`.
Tensor logits_of(const Loss& loss, const Tensor& y_pred, bool from_logits,
                 std::string_view activation) {
  Tensor behind = logits_behind(y_pred, activation);
  if (!from_logits) {
    expect_probabilities(
        y_pred, fmt::format("\"{}\" takes probabilities, but got values outside [0, 1]. If they "
                            "are logits, pass from_logits=True, or end the model with a {}.",
                            loss.name(), activation));
    return behind;
  }
  if (!behind.defined()) return y_pred;
  warn_once(
      fmt::format("\"{}\" has from_logits=True, but got the result of a {}. It uses the "
                  "logits behind that instead.",
                  loss.name(), activation));
  return behind;
}

Tensor clipped_probabilities(const Tensor& p) { return clip_by_value(p, kFuzz, 1 - kFuzz); }

Tensor as_distribution(const Tensor& p) {
  return clipped_probabilities(p / reduce_sum(p, -1, true));
}

Tensor classes_last(const Tensor& x, std::int64_t axis) {
  return normalize_axis(axis, x.rank()) == x.rank() - 1 ? x : move_axis(x, axis, -1);
}

Compared binary_pair(const Loss& loss, const Tensor& y_true, const Tensor& y_pred,
                     double smoothing) {
  Compared pair = as_matched_floats(y_true, y_pred);
  require_same_shape(loss.name(), pair);
  if (smoothing > 0) pair.y_true = pair.y_true * (1 - smoothing) + smoothing / 2;
  return pair;
}

Tensor binary_terms(const Compared& pair, const Tensor& logits) {
  if (logits.defined()) return sigmoid_cross_entropy_with_logits(pair.y_true, logits);
  const Tensor p = clipped_probabilities(pair.y_pred);
  return -(pair.y_true * log(p) + (1 - pair.y_true) * log(1 - p));
}

/// With the classes last.
Compared categorical_pair(const Loss& loss, const Tensor& y_true, const Tensor& y_pred,
                          double smoothing, std::int64_t axis) {
  const Compared pair = as_matched_floats(y_true, y_pred);
  require_same_shape(loss.name(), pair, "For class numbers, use the \"sparse\" form of this loss.");
  const Tensor scores = classes_last(pair.y_pred, axis);
  if (scores.shape()[-1] == 1) {
    warn_once(
        fmt::format("\"{}\" got predictions with one column, from which nothing can be "
                    "learned. For two classes, use binary_crossentropy.",
                    loss.name()));
  }
  const Tensor labels = classes_last(pair.y_true, axis);
  if (smoothing == 0) return {labels, scores};
  const Tensor classes = cast(dim(scores, -1).tensor(), scores.dtype());
  return {labels * (1 - smoothing) + smoothing / classes, scores};
}

/// Class numbers and scores with the classes last, and which of them are not ignored.
struct SparseBatch {
  SparseBatch(const Loss& loss, const Tensor& y_true, const Tensor& y_pred,
              const std::optional<std::int64_t>& ignore_class, std::int64_t axis)
      : scores(classes_last(as_floats(y_pred), axis)),
        labels(class_numbers(loss.name(),
                             y_true.rank() == y_pred.rank() ? classes_last(y_true, axis) : y_true,
                             scores)) {
    if (!ignore_class) return;
    kept = labels != *ignore_class;
    labels = where(kept, labels, 0);
  }

  Tensor without_ignored(const Tensor& terms) const {
    return kept.defined() ? with_mask(where(kept, terms, 0), kept) : terms;
  }

  Tensor scores;
  Tensor labels;
  Tensor kept;
};

Tensor focal_distribution(const Loss& loss, const Tensor& scores, bool from_logits) {
  const Tensor logits = logits_of(loss, scores, from_logits, "softmax");
  return logits.defined() ? clipped_probabilities(softmax(logits)) : as_distribution(scores);
}

/// A scalar, or a vector with a weight for each class.
Tensor focal_alpha(const Loss& loss, const Numbers& alpha, const Tensor& scores) {
  if (alpha.values.size() == 1) return alpha.values[0];
  if (!may_equal(std::ssize(alpha.values), scores.shape()[-1])) {
    fail<ShapeError>(loss.name(), "`alpha` has {} weights, but there are {} classes.",
                     alpha.values.size(), scores.shape()[-1]);
  }
  return cast(constant(alpha.values), scores.dtype());
}

}  // namespace

Fields CrossentropyOptions::fields() {
  return {{"from_logits", from_logits},
          {"label_smoothing", label_smoothing},
          {"axis", axis},
          {"reduction", reduction},
          {"name", name},
          {"dtype", dtype}};
}

BinaryCrossentropy::BinaryCrossentropy(const Options& options)
    : StockLoss(options, "binary_crossentropy") {
  require_smoothing(*this, options.label_smoothing);
}

Tensor BinaryCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  return reduce_mean(terms(y_true, y_pred), options().axis);
}

Tensor BinaryCrossentropy::terms(const Tensor& y_true, const Tensor& y_pred) const {
  const Compared pair = binary_pair(*this, y_true, y_pred, options().label_smoothing);
  const Tensor logits = logits_of(*this, pair.y_pred, options().from_logits, "sigmoid");
  return binary_terms(pair, logits);
}

CategoricalCrossentropy::CategoricalCrossentropy(const Options& options)
    : StockLoss(options, "categorical_crossentropy") {
  require_smoothing(*this, options.label_smoothing);
}

Tensor CategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const auto [labels, scores] =
      categorical_pair(*this, y_true, y_pred, options().label_smoothing, options().axis);
  const Tensor logits = logits_of(*this, scores, options().from_logits, "softmax");
  if (logits.defined()) return softmax_cross_entropy_with_logits(labels, logits);
  return -reduce_sum(labels * log(as_distribution(scores)), -1);
}

Fields SparseCrossentropyOptions::fields() {
  return {{"from_logits", from_logits},
          {"ignore_class", ignore_class},
          {"reduction", reduction},
          {"axis", axis},
          {"label_smoothing", label_smoothing},
          {"name", name},
          {"dtype", dtype}};
}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const Options& options)
    : StockLoss(options, "sparse_categorical_crossentropy") {
  require_smoothing(*this, options.label_smoothing);
}

Tensor SparseCategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const SparseBatch batch(*this, y_true, y_pred, options().ignore_class, options().axis);
  Tensor logits = logits_of(*this, batch.scores, options().from_logits, "softmax");
  if (!logits.defined()) logits = log(clipped_probabilities(batch.scores));
  Tensor terms = sparse_cross_entropy(batch.labels, logits);
  if (const double smoothing = options().label_smoothing; smoothing > 0) {
    terms = terms * (1 - smoothing) - reduce_mean(log_softmax(logits), -1) * smoothing;
  }
  return batch.without_ignored(terms);
}

Fields BinaryFocalOptions::fields() {
  return {{"apply_class_balancing", apply_class_balancing},
          {"alpha", alpha},
          {"gamma", gamma},
          {"from_logits", from_logits},
          {"label_smoothing", label_smoothing},
          {"axis", axis},
          {"reduction", reduction},
          {"name", name},
          {"dtype", dtype}};
}

BinaryFocalCrossentropy::BinaryFocalCrossentropy(const Options& options)
    : StockLoss(options, "binary_focal_crossentropy") {
  require_smoothing(*this, options.label_smoothing);
}

Tensor BinaryFocalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Compared pair = binary_pair(*this, y_true, y_pred, options().label_smoothing);
  const Tensor logits = logits_of(*this, pair.y_pred, options().from_logits, "sigmoid");
  const Tensor& y = pair.y_true;
  const Tensor p = logits.defined() ? sigmoid(logits) : pair.y_pred;
  Tensor terms = pow(y * (1 - p) + (1 - y) * p, options().gamma) * binary_terms(pair, logits);
  if (options().apply_class_balancing) {
    terms *= y * options().alpha + (1 - y) * (1 - options().alpha);
  }
  return reduce_mean(terms, options().axis);
}

Fields CategoricalFocalOptions::fields() {
  return {{"alpha", alpha},
          {"gamma", gamma},
          {"from_logits", from_logits},
          {"label_smoothing", label_smoothing},
          {"axis", axis},
          {"reduction", reduction},
          {"name", name},
          {"dtype", dtype}};
}

CategoricalFocalCrossentropy::CategoricalFocalCrossentropy(const Options& options)
    : StockLoss(options, "categorical_focal_crossentropy") {
  require_smoothing(*this, options.label_smoothing);
}

Tensor CategoricalFocalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const auto [labels, scores] =
      categorical_pair(*this, y_true, y_pred, options().label_smoothing, options().axis);
  const Tensor p = focal_distribution(*this, scores, options().from_logits);
  const Tensor alpha = focal_alpha(*this, options().alpha, p);
  return -reduce_sum(pow(1 - p, options().gamma) * alpha * labels * log(p), -1);
}

Fields SparseFocalOptions::fields() {
  return {{"alpha", alpha},
          {"gamma", gamma},
          {"from_logits", from_logits},
          {"ignore_class", ignore_class},
          {"axis", axis},
          {"reduction", reduction},
          {"name", name},
          {"dtype", dtype}};
}

SparseCategoricalFocalCrossentropy::SparseCategoricalFocalCrossentropy(const Options& options)
    : StockLoss(options, "sparse_categorical_focal_crossentropy") {}

Tensor SparseCategoricalFocalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) const {
  const SparseBatch batch(*this, y_true, y_pred, options().ignore_class, options().axis);
  const Tensor p = focal_distribution(*this, batch.scores, options().from_logits);
  const Tensor surprise = sparse_cross_entropy(batch.labels, log(p));
  const Tensor alpha = focal_alpha(*this, options().alpha, p);
  return batch.without_ignored(pow(-expm1(-surprise), options().gamma) * surprise *
                               (alpha.rank() == 0 ? alpha : gather(alpha, batch.labels)));
}

}  // namespace tideflow::losses
