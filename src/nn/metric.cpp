#include "tideflow/nn/metric.h"

#include "distribute/batch_losses.h"
#include "distribute/collectives.h"
#include "distribute/split_step_notes.h"
#include "nn/comparison.h"
#include "nn/masking.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/example_matching.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {

Fields MetricOptions::fields() { return {{"name", name}, {"dtype", dtype}}; }

Metric::Metric(const MetricOptions& options, std::string_view default_name)
    : Module(options.name.value_or(std::string(default_name))),
      dtype_(options.dtype.value_or(float32)) {}

void Metric::reset_state() {
  const auto zero = [](const Variable& total) {
    total.assign(zeros(total.shape(), total.dtype()));
  };
  for (const Variable& total : state_variables()) zero(total);
  if (!holds_restored_values()) return;
  // Totals that were restored before the first update wait under their own names.
  const EagerScope now;
  for (const auto& [key, total] : named_variables()) {
    if (key.find('/') == std::string::npos && !total.trainable()) zero(total);
  }
}

Nest Metric::operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  const ExampleMatching matching(y_true, y_pred, sample_weight);
  update_state(y_true, y_pred, sample_weight);
  return result();
}

Variables Metric::state_variables() const {
  Variables state;
  const auto collect = [&](const Module& metric) {
    for (const Member& member : metric.members()) {
      const auto* variable = std::get_if<Variable>(&member.value);
      if (variable != nullptr && !variable->trainable()) state.push_back(*variable);
    }
  };
  collect(*this);
  // A network that a metric holds is no part of its state, and must survive a reset.
  for (const Ref<Module>& part : submodules()) {
    if (dynamic_cast<const Metric*>(part.get()) != nullptr) collect(*part);
  }
  return state;
}

Config Metric::config() const {
  return Nest::dict({{"name", to_option(name())}, {"dtype", to_option(dtype_)}});
}

Variable Metric::add_total(const std::string& name, const Shape& shape) {
  const std::function<Tensor()> initial = [&] { return zeros(shape, float64); };
  return add(
      name, Variable(initial, {.name = name, .trainable = false, .aggregation = Aggregation::sum}));
}

namespace metrics {
namespace {

/// Values as float64, times their weights if they have any.
struct WeightedValues {
  WeightedValues(const Metric& metric, const Tensor& values, const Tensor& sample_weight)
      : weights(weights_for(metric.name(), values, sample_weight, mask_of(values), float64)),
        terms(weights.defined() ? multiply_no_nan(cast(values, float64), weights)
                                : cast(values, float64)) {}

  Tensor weights;
  Tensor terms;
};

[[noreturn]] void refuse_pairs(const Metric& metric) {
  fail<ValueError>(metric.name(),
                   "a plain {} gathers the values that you give it, and cannot compare labels with "
                   "predictions. Use a MeanMetricWrapper.",
                   metric.class_name());
}

}  // namespace

Mean::Mean(const MetricOptions& options, std::string_view default_name)
    : Metric(options, default_name) {}

void Mean::accumulate(const Tensor& values, const Tensor& sample_weight) {
  const auto [weights, terms] = WeightedValues(*this, values, sample_weight);
  if (terms.rank() == 0 && !weights.defined() && distribute::in_split_step()) {
    // One figure for the step, to which a replica without rows adds nothing.
    return accumulate(values, distribute::part_of_batch(float64));
  }
  if (terms.rank() == 0) {
    assign_add(total_, terms);
    assign_add(count_, weights.defined() ? weights : Tensor(1));
    return;
  }
  // As in Keras, a scalar weight is that of the whole batch.
  const bool is_one_example = weights.defined() && weights.rank() == 0;
  const Dims shape = dims(terms);
  const Dims example = std::vector<Dim>(shape.begin() + (is_one_example ? 0 : 1), shape.end());
  const Tensor width = cast(max_dim(element_count(example), 1).tensor(), float64);
  const Tensor count = weights.defined() ? reduce_sum(broadcast_to(weights, shape))
                                         : cast(size(terms, int64), float64);
  assign_add(total_, reduce_sum(terms) / width);
  assign_add(count_, count / width);
}

void Mean::update_state(const Tensor& /*y_true*/, const Tensor& /*y_pred*/,
                        const Tensor& /*sample_weight*/) {
  refuse_pairs(*this);
}

Nest Mean::result() const {
  distribute::combine_variables();
  return cast(divide_no_nan(total_, count_), dtype());
}

Sum::Sum(const MetricOptions& options) : Metric(options, "sum") {}

void Sum::accumulate(const Tensor& values, const Tensor& sample_weight) {
  Tensor total = reduce_sum(WeightedValues(*this, values, sample_weight).terms);
  const distribute::SplitStepNotes* notes = distribute::SplitStepNotes::present();
  if (notes != nullptr && notes->is_whole(values) && !sample_weight.defined())
    total *= distribute::part_of_batch(float64);
  assign_add(total_, total);
}

void Sum::update_state(const Tensor& /*y_true*/, const Tensor& /*y_pred*/,
                       const Tensor& /*sample_weight*/) {
  refuse_pairs(*this);
}

Nest Sum::result() const {
  distribute::combine_variables();
  return cast(total_, dtype());
}

MeanMetricWrapper::MeanMetricWrapper(PairFunction fn, const MetricOptions& options)
    : Mean(options, "mean_metric_wrapper"), fn_(std::move(fn)) {
  if (!fn_) fail<ValueError>(name(), "needs a function.");
}

void MeanMetricWrapper::update_state(const Tensor& y_true, const Tensor& y_pred,
                                     const Tensor& sample_weight) {
  const bool are_floats = is_floating(y_true.dtype()) && is_floating(y_pred.dtype());
  // Ops replace a literal, and the matching would lose sight of it.
  const Tensor labels = without_literal(are_floats ? cast(y_true, y_pred.dtype()) : y_true);
  const Tensor predictions = without_literal(y_pred);
  {
    const ExampleMatching matching(labels, predictions);
    const Tensor values = fn_(labels, predictions);
    if (values.rank() > 0 || !distribute::in_split_step()) {
      return accumulate(with_mask(values, both_masks(mask_of(y_pred), mask_of(values))),
                        sample_weight);
    }
  }
  // One figure for the batch is not the mean of those for its parts.
  distribute::compare_whole_batch(y_true, y_pred, sample_weight, [&](const auto&... whole) {
    MeanMetricWrapper::update_state(whole...);
    return Tensor();
  });
  distribute::agree_on_variables([&] { return state_variables(); });
}

Ref<Metric> MeanMetricWrapper::clone() const {
  return make_ref<MeanMetricWrapper>(fn_, MetricOptions{name(), dtype()});
}

Config MeanMetricWrapper::config() const { return merged(Mean::config(), fn_.config()); }

}  // namespace metrics
}  // namespace tideflow
