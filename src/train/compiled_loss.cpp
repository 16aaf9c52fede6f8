#include "train/compiled_loss.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "distribute/batch_losses.h"
#include "distribute/split_step_notes.h"
#include "runtime/apply.h"
#include "runtime/replica.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"
#include "train/model_outputs.h"

namespace tideflow {
namespace {

/// The one choice that `given` has for each output, or null.
template <class Choice>
std::vector<const Choice*> one_per_output(const PerOutput<Choice>& given,
                                          const ModelOutputs& outputs, std::string_view argument) {
  std::vector<const Choice*> choices;
  for (const Nest& part : outputs.match(given.structure(), argument)) {
    if (part.kind() != Nest::Kind::static_value) {
      throw ValueError(fmt::format("`{}` must have one entry for {}, not a list or a dict.",
                                   argument, outputs.describe(choices.size())));
    }
    choices.push_back(part.is_none() ? nullptr : &given.at(part));
  }
  return choices;
}

/// A subclass may replace the whole call of a `Loss`, and so know nothing of replicas.
Tensor loss_of_batch(const Loss& loss, const Tensor& y_true, const Tensor& y_pred,
                     const Tensor& sample_weight) {
  Tensor value = loss(y_true, y_pred, sample_weight);
  distribute::SplitStepNotes* notes = distribute::SplitStepNotes::present();
  if (notes == nullptr || value.id() == notes->last_reduced) return value;
  if (value.rank() > 0) return notes->note_whole(value);  // Its gradient is that of its sum.
  return distribute::loss_of_whole_batch(y_true, y_pred, sample_weight, std::cref(loss));
}

}  // namespace

void accumulate_loss(metrics::Mean& mean, const Tensor& loss, const Nest& rows) {
  const Tensors tensors = rows.flatten();
  const bool has_rows = !tensors.empty() && tensors.front().rank() > 0;
  mean.accumulate(loss, has_rows ? dim(tensors.front(), 0).tensor() : Tensor());
}

class CompiledLoss::Means : public Module {
 public:
  void build(const std::vector<std::string>& names) {
    std::vector<metrics::Mean*> made;
    create_variables([&] {
      for (const std::string& name : names) {
        made.push_back(&add(std::to_string(made.size()), metrics::Mean({.name = name})));
      }
    });
    all = std::move(made);
    is_built = true;
    if (!drops_restored_) return;
    const EagerScope once;
    const OutsideReplica for_all;
    for (metrics::Mean* mean : all) mean->reset_state();
  }
  void drop_restored() { drops_restored_ = holds_restored_values(); }

  std::vector<metrics::Mean*> all;
  bool is_built = false;

 protected:
  bool is_part_of_parent() const override { return false; }
  bool awaits_variables() const override { return !is_built; }

 private:
  bool drops_restored_ = false;
};

CompiledLoss::CompiledLoss(PerOutput<LossChoice> losses, PerOutput<double> weights,
                           std::vector<std::string> output_names)
    : losses_(std::move(losses)),
      weights_(std::move(weights)),
      output_names_(std::move(output_names)),
      means_(make_ref<Means>()) {}

CompiledLoss::~CompiledLoss() = default;

Tensor CompiledLoss::operator()(const Nest& y_true, const Nest& y_pred, const Nest& sample_weight) {
  const ModelOutputs outputs(y_pred, output_names_);
  if (!means_->is_built) build(outputs, y_true, y_pred.kind() == Nest::Kind::dict);
  if (outputs.size() != has_loss_.size()) {
    throw ValueError(fmt::format("The losses were matched with {} outputs, but now there are {}.",
                                 has_loss_.size(), outputs.size()));
  }
  const Tensors targets = outputs.targets(y_true, has_loss_);
  const Tensors weights = outputs.weights(sample_weight);
  Tensor total;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const Term& term = terms_[i];
    const Tensor& prediction = outputs[term.output].value;
    Tensor value =
        loss_of_batch(*term.loss, targets[term.output], prediction, weights[term.output]);
    if (!means_->all.empty()) accumulate_loss(*means_->all[i], value, prediction);
    if (term.weight != 1.0) value = value * term.weight;
    total = total.defined() ? total + cast(value, total.dtype()) : value;
  }
  return total;
}

void CompiledLoss::build(const ModelOutputs& outputs, const Nest& y_true, bool is_dict) {
  const std::vector<const LossChoice*> choices = one_per_output(losses_, outputs, "loss");
  const std::vector<double> weights = weights_by_output(outputs);
  has_loss_.clear();
  for (const LossChoice* choice : choices) has_loss_.push_back(choice != nullptr && *choice);
  const Tensors targets = outputs.targets(y_true, has_loss_);

  terms_.clear();
  std::vector<std::string> names;
  std::vector<std::size_t> order(outputs.size());
  std::iota(order.begin(), order.end(), 0);
  if (is_dict) {
    // Keras then keeps the order in which the losses were given, and `evaluate` lists them so.
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return std::less<const LossChoice*>()(choices[a], choices[b]);
    });
  }
  for (const std::size_t i : order) {
    if (!has_loss_[i]) continue;
    const Ref<Loss> loss = choices[i]->resolve(targets[i].shape(), outputs[i].value.shape());
    terms_.push_back({i, choices[i]->object() ? Ref<Loss>() : loss, loss.get(), weights[i]});
    const std::string stem = (outputs[i].name.empty() ? loss->name() : outputs[i].name) + "_loss";
    std::string name = stem;
    for (int turn = 1; std::find(names.begin(), names.end(), name) != names.end(); ++turn) {
      name = fmt::format("{}_{}", stem, turn);
    }
    names.push_back(std::move(name));
  }
  means_->build(names.size() > 1 ? names : std::vector<std::string>());
}

std::vector<double> CompiledLoss::weights_by_output(const ModelOutputs& outputs) const {
  std::vector<double> weights;
  for (const double* weight : one_per_output(weights_, outputs, "loss_weights")) {
    weights.push_back(weight != nullptr ? *weight : 1.0);
  }
  return weights;
}

std::vector<Ref<Metric>> CompiledLoss::means() const {
  std::vector<Ref<Metric>> means;
  means.reserve(means_->all.size());
  for (Metric* mean : means_->all) means.emplace_back(*mean);
  return means;
}

void CompiledLoss::drop_restored_means() { means_->drop_restored(); }

Ref<Module> CompiledLoss::state() const { return means_; }

void CompiledLoss::visit_refs(const std::function<void(Module&)>& visit) const {
  for (const LossChoice& choice : losses_.choices()) {
    if (choice.object()) visit(*choice.object());
  }
}

}  // namespace tideflow
