#include "tideflow/nn/loss.h"

#include <array>

#include "distribute/batch_losses.h"
#include "distribute/split_step_notes.h"
#include "nn/comparison.h"
#include "nn/enum_names.h"
#include "nn/masking.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/example_matching.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

constexpr std::array kLossReductionNames = {"sum_over_batch_size", "mean",
                                            "mean_with_sample_weight", "sum", "none"};

}  // namespace

Nest to_option(LossReduction value) { return enum_option(value, kLossReductionNames); }

void read_option(const Nest& option, LossReduction& value) {
  value = option.is_none() ? LossReduction::none
                           : read_enum<LossReduction>(option, kLossReductionNames);
}

Fields LossOptions::fields() {
  return {{"reduction", reduction}, {"name", name}, {"dtype", dtype}};
}

Loss::Loss(const LossOptions& options, std::string_view default_name)
    : Module(options.name.value_or(std::string(default_name))),
      reduction_(options.reduction),
      dtype_(options.dtype.value_or(float32)) {
  if (!is_floating(dtype_)) fail<DTypeError>(name(), "`dtype` must be a float, not {}.", dtype_);
}

Tensor Loss::operator()(const Tensor& y_true, const Tensor& y_pred,
                        const Tensor& sample_weight) const {
  const Tensor mask = mask_of(y_pred);
  const Tensor predictions = with_mask(cast(y_pred, dtype_), mask);
  const Tensor labels = takes_class_numbers() ? y_true : cast(y_true, dtype_);
  distribute::SplitStepNotes* notes = distribute::SplitStepNotes::present();
  Tensor loss;
  {
    const ExampleMatching matching(labels, predictions);
    const Tensor losses = call(labels, predictions);
    if (losses.rank() > 0 || notes == nullptr) loss = reduce(losses, sample_weight, mask);
  }
  // A call that reduces its rows in a way of its own must see those of the whole batch.
  if (!loss.defined()) {
    const auto again = [&](const auto&... whole) { return Loss::operator()(whole...); };
    loss = distribute::loss_of_whole_batch(y_true, y_pred, sample_weight, again);
  }
  if (notes != nullptr && loss.rank() == 0) notes->last_reduced = loss.id();
  return loss;
}

Tensor Loss::reduce(const Tensor& losses, const Tensor& sample_weight, const Tensor& mask) const {
  const Tensor kept = both_masks(mask, mask_of(losses));
  const Tensor weights = weights_for(name(), losses, sample_weight, kept, dtype_);
  Tensor terms = cast(losses, dtype_);
  // Whatever was computed from padding must not spoil the sum.
  if (weights.defined()) terms = multiply_no_nan(terms, weights);
  if (reduction_ == LossReduction::none || terms.rank() == 0) return terms;

  const Tensor total = reduce_sum(terms);
  if (reduction_ == LossReduction::sum) return distribute::batch_sum(total);
  if (reduction_ == LossReduction::mean_with_sample_weight && weights.defined()) {
    const auto [sum, weight] = distribute::batch_sums(total, reduce_sum(weights));
    return divide_no_nan(sum, weight);
  }
  const Tensor own_count =
      kept.defined()
          ? reduce_sum(broadcast_to(weights_for(name(), terms, {}, kept, dtype_), dims(terms)))
          : cast(size(terms, int64), dtype_);
  const auto [sum, count] = distribute::batch_sums(total, own_count);
  return sum / maximum(count, 1);
}

Config Loss::config() const { return config_of(LossOptions{reduction_, name(), dtype_}); }

LossFunctionWrapper::LossFunctionWrapper(PairFunction fn, const LossOptions& options)
    : Loss(options), fn_(std::move(fn)) {
  if (!fn_) fail<ValueError>(name(), "needs a function.");
}

Tensor LossFunctionWrapper::call(const Tensor& y_true, const Tensor& y_pred) const {
  const Compared pair = with_same_rank(y_true, y_pred);
  const ExampleMatching matching(pair.y_true, pair.y_pred);
  return fn_(pair.y_true, pair.y_pred);
}

Config LossFunctionWrapper::config() const { return merged(Loss::config(), fn_.config()); }

}  // namespace tideflow
