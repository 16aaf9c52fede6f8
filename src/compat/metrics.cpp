#include "tideflow/compat/metrics.h"

#include "compat/paired_shapes.h"
#include "compat/scope_state.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/classification.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/variables.h"

namespace tideflow::v1::metrics {
namespace {

/// A metric is some sums, and a function of them.
struct Sums {
  const char* name;
  std::vector<std::string> variables;
  /// What a batch adds to each. Its arguments are vectors, and the weights are float32.
  std::function<Tensors(const Tensor& labels, const Tensor& predictions, const Tensor& weights)>
      add;
  std::function<Tensor(const Tensors& totals)> result = [](const Tensors& x) { return x[0]; };
  TensorSpec spec{};
  /// What the update gives, if not the result.
  bool update_gives_total = false;
};

Streaming streaming(const Sums& sums, const Tensor& labels, const Tensor& predictions,
                    const Options& options) {
  const ImplicitGraph implicit;
  const UniqueNameScope scope(options.name.empty() ? sums.name : options.name);
  const auto of_batch = [name = sums.name, add = sums.add](const Tensors& in) {
    return composed(name, [&] {
      const Tensor p = squeezed_to_rank(in[1], in[0].rank());
      const Tensor y = with_shape_of(squeezed_to_rank(in[0], p.rank()), p);
      const Tensor weights = weights_for(in[2], zeros_like(p, float32));
      return add(reshape(y, {-1}), reshape(p, {-1}), reshape(weights, {-1}));
    });
  };
  const Tensors terms = for_any_rank(of_batch, {labels, predictions, options.weights});

  Variables state;
  for (const std::string& name : sums.variables) state.push_back(metric_variable(name, sums.spec));
  const auto result = [&] { return sums.result({state.begin(), state.end()}); };
  const Tensor value = named(result(), "value");
  const Tensor update = with_effects([&] {
    for (std::size_t i = 0; i < state.size(); ++i) tideflow::assign_add(state[i], terms[i]);
    return sums.update_gives_total ? state[0].value() : result();
  });
  return {value, named(update, "update_op")};
}

using PerExample = Tensor (*)(const Tensor& labels, const Tensor& predictions);

Sums mean_of_each(const char* name, PerExample each) {
  return {name,
          {"total", "count"},
          [each](const Tensor& y, const Tensor& p, const Tensor& weights) {
            return Tensors{reduce_sum(cast(each(y, p), float32) * weights), reduce_sum(weights)};
          },
          [](const Tensors& x) { return divide_no_nan(x[0], x[1]); }};
}

struct Outcome {
  const char* name;
  bool label;
  bool prediction;

  Tensor count(const Tensor& y, const Tensor& p, const Tensor& weights) const {
    const Tensor matches = (cast(y, boolean) == label) & (cast(p, boolean) == prediction);
    return reduce_sum(cast(matches, float32) * weights, -1);
  }
};
constexpr Outcome kTruePositives{"true_positives", true, true};
constexpr Outcome kTrueNegatives{"true_negatives", false, false};
constexpr Outcome kFalsePositives{"false_positives", false, true};
constexpr Outcome kFalseNegatives{"false_negatives", true, false};

Sums count_of(Outcome outcome) {
  return {outcome.name, {"count"}, [=](const Tensor& y, const Tensor& p, const Tensor& weights) {
            return Tensors{outcome.count(y, p, weights)};
          }};
}

/// The share of true positives among those and the mistakes of one kind.
Sums hit_rate(const char* name, Outcome mistake) {
  return {name,
          {"true_positives/count", std::string(mistake.name) + "/count"},
          [=](const Tensor& y, const Tensor& p, const Tensor& weights) {
            return Tensors{kTruePositives.count(y, p, weights), mistake.count(y, p, weights)};
          },
          [](const Tensors& x) { return divide_no_nan(x[0], x[0] + x[1]); }};
}

Tensor squared_error(const Tensor& y, const Tensor& p) {
  return squared_difference(cast(y, p.dtype()), p);
}

}  // namespace

Streaming mean(const Tensor& values, const Options& options) {
  return streaming(mean_of_each("mean", [](const Tensor& x, const Tensor& /*same*/) { return x; }),
                   values, values, options);
}

Streaming accuracy(const Tensor& labels, const Tensor& predictions, const Options& options) {
  const auto is_right = [](const Tensor& y, const Tensor& p) {
    return y == (p.dtype() == y.dtype() ? p : cast(p, y.dtype()));
  };
  return streaming(mean_of_each("accuracy", is_right), labels, predictions, options);
}

Streaming mean_absolute_error(const Tensor& labels, const Tensor& predictions,
                              const Options& options) {
  const auto error = [](const Tensor& y, const Tensor& p) { return abs(cast(y, p.dtype()) - p); };
  return streaming(mean_of_each("mean_absolute_error", error), labels, predictions, options);
}

Streaming mean_squared_error(const Tensor& labels, const Tensor& predictions,
                             const Options& options) {
  return streaming(mean_of_each("mean_squared_error", squared_error), labels, predictions, options);
}

Streaming root_mean_squared_error(const Tensor& labels, const Tensor& predictions,
                                  const Options& options) {
  Sums sums = mean_of_each("root_mean_squared_error", squared_error);
  sums.result = [](const Tensors& x) { return sqrt(divide_no_nan(x[0], x[1])); };
  return streaming(sums, labels, predictions, options);
}

Streaming true_positives(const Tensor& labels, const Tensor& predictions, const Options& options) {
  return streaming(count_of(kTruePositives), labels, predictions, options);
}

Streaming true_negatives(const Tensor& labels, const Tensor& predictions, const Options& options) {
  return streaming(count_of(kTrueNegatives), labels, predictions, options);
}

Streaming false_positives(const Tensor& labels, const Tensor& predictions, const Options& options) {
  return streaming(count_of(kFalsePositives), labels, predictions, options);
}

Streaming false_negatives(const Tensor& labels, const Tensor& predictions, const Options& options) {
  return streaming(count_of(kFalseNegatives), labels, predictions, options);
}

Streaming precision(const Tensor& labels, const Tensor& predictions, const Options& options) {
  return streaming(hit_rate("precision", kFalsePositives), labels, predictions, options);
}

Streaming recall(const Tensor& labels, const Tensor& predictions, const Options& options) {
  return streaming(hit_rate("recall", kFalseNegatives), labels, predictions, options);
}

Streaming auc(const Tensor& labels, const Tensor& predictions, std::int64_t num_thresholds,
              Curve curve, const Options& options) {
  if (num_thresholds < 2) fail<ValueError>("auc", "num_thresholds must be at least 2.");
  // The outer thresholds lie just outside [0, 1], so that the curve reaches both corners.
  constexpr float kMargin = 1e-7F;
  std::vector<float> thresholds = {-kMargin};
  for (std::int64_t i = 1; i + 1 < num_thresholds; ++i) {
    thresholds.push_back(static_cast<float>(i) / static_cast<float>(num_thresholds - 1));
  }
  thresholds.push_back(1 + kMargin);
  const auto add = [=](const Tensor& y, const Tensor& p, const Tensor& weights) {
    const Tensor is_above = cast(p, float32) > constant(thresholds, {num_thresholds, 1});
    Tensors counts;
    for (const Outcome& outcome :
         {kTruePositives, kFalseNegatives, kTrueNegatives, kFalsePositives}) {
      counts.push_back(outcome.count(y, is_above, weights));
    }
    return counts;
  };
  const auto area = [curve](const Tensors& n) {
    constexpr double kEpsilon = 1e-6;
    const Tensor recalled = (n[0] + kEpsilon) / (n[0] + n[1] + kEpsilon);
    const Tensor x = curve == Curve::roc ? n[3] / (n[3] + n[2] + kEpsilon) : recalled;
    const Tensor y = curve == Curve::roc ? recalled : (n[0] + kEpsilon) / (n[0] + n[3] + kEpsilon);
    const Slice left{{}, -1};
    const Slice right{1, {}};
    return reduce_sum((x[left] - x[right]) * (y[left] + y[right]) / 2);
  };
  return streaming({"auc",
                    {"true_positives", "false_negatives", "true_negatives", "false_positives"},
                    add,
                    area,
                    {{num_thresholds}}},
                   labels, predictions, options);
}

Streaming mean_iou(const Tensor& labels, const Tensor& predictions, std::int64_t num_classes,
                   const Options& options) {
  const auto add = [=](const Tensor& y, const Tensor& p, const Tensor& weights) {
    return Tensors{confusion_matrix(cast(y, int64), cast(p, int64),
                                    {num_classes, cast(weights, float64), float64})};
  };
  const auto result = [=](const Tensors& totals) {
    const Tensor matrix = cast(totals[0], float32);
    const Tensor both = reduce_sum(matrix * eye(num_classes), 0);
    const Tensor either = reduce_sum(matrix, 0) + reduce_sum(matrix, 1) - both;
    return divide_no_nan(reduce_sum(divide_no_nan(both, either)),
                         reduce_sum(cast(either != 0, float32)));
  };
  return streaming({"mean_iou",
                    {"total_confusion_matrix"},
                    add,
                    result,
                    {{num_classes, num_classes}, float64},
                    /*update_gives_total=*/true},
                   labels, predictions, options);
}

}  // namespace tideflow::v1::metrics
