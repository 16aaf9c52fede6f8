// What `compile` sets up, and the steps that use it.
#include "tideflow/train/model.h"

#include <algorithm>
#include <typeinfo>
#include <utility>

#include "distribute/batch_losses.h"
#include "distribute/collectives.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/context.h"
#include "tideflow/train/sequential.h"
#include "train/model_training.h"

namespace tideflow {
namespace {

void list_held_metrics(const Module& holder, std::vector<Ref<Metric>>& metrics) {
  for (const Member& member : holder.members()) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    auto* metric = child != nullptr ? dynamic_cast<Metric*>(child->get()) : nullptr;
    const auto is_same = [&](const Ref<Metric>& listed) { return listed.get() == metric; };
    if (metric != nullptr && std::none_of(metrics.begin(), metrics.end(), is_same)) {
      metrics.emplace_back(*metric);
    }
  }
}

}  // namespace

std::shared_ptr<Model::Training> Model::make_training() { return std::make_shared<Training>(); }

void Model::compile(const CompileOptions& options) {
  const EagerScope eager;
  Training& training = *training_;
  const bool has_loss = !options.loss.empty();
  if (!has_loss && !options.loss_weights.empty()) {
    fail<ValueError>("compile", "there are `loss_weights`, but no `loss`.");
  }
  training.optimizer = options.optimizer.object;
  training.mean_loss = metrics::Mean({.name = "loss"});
  if (!training.progress) training.progress = make_ref<TrainingProgress>();
  training.loss =
      has_loss ? std::make_unique<CompiledLoss>(options.loss, options.loss_weights, output_names())
               : nullptr;
  training.compiled_metrics =
      options.metrics.empty() && options.weighted_metrics.empty()
          ? Ref<CompiledMetrics>()
          : make_ref<CompiledMetrics>(options.metrics, options.weighted_metrics, output_names());
  training.run_eagerly = options.run_eagerly;
  training.strategy = distribute_strategy();
  forget_traces();
}

bool Model::compiled() const { return static_cast<bool>(training_->mean_loss); }

Optimizer* Model::optimizer() const { return training_->optimizer.get(); }

void Model::set_optimizer(OptimizerChoice optimizer) {
  training_->optimizer = std::move(optimizer.object);
  forget_traces();
}

bool Model::run_eagerly() const { return training_->run_eagerly; }
void Model::set_run_eagerly(bool run_eagerly) { training_->run_eagerly = run_eagerly; }

distribute::Strategy Model::distribute_strategy() const {
  const distribute::Strategy present = distribute::Strategy::current();
  return present.id() != 0 ? present : training_->strategy;
}

std::int64_t Model::steps_trained() const {
  return training_->progress ? training_->progress->steps() : 0;
}

bool Model::is_stopping(Phase phase) const { return training_->stops(phase); }
void Model::set_stopping(Phase phase, bool stops) { training_->stops(phase) = stops; }

void Model::forget_traces() {
  ++training_->revision;
  for (CompiledStep& step : training_->steps) step.forget();
}

Nest Model::train_step(const Nest& data) {
  if (!training_->optimizer) {
    fail<StateError>("train_step", "\"{}\" has no optimizer. Give `compile` one.", name());
  }
  const Batch batch = Batch::unpack(data);
  GradientTape tape;
  const Nest y_pred = [&] {
    if (takes_training()) return (*this)(batch.x, {.training = true});
    const Override untold(thread_state().trains_untold, true);
    return (*this)(batch.x);
  }();
  const Tensor loss = loss_of_step(batch, y_pred, true);
  tape.stop_recording();
  if (const Variables trained = trainable_weights(); trained.empty()) {
    warn_once(fmt::format("The model \"{}\" does not have any trainable weights.", name()));
  } else {
    training_->optimizer->minimize(loss, trained, tape);
  }
  track_loss(loss, batch.x);
  return compute_metrics(batch, y_pred);
}

Nest Model::test_step(const Nest& data) {
  const Batch batch = Batch::unpack(data);
  const Nest y_pred = (*this)(batch.x, {.training = false});
  track_loss(loss_of_step(batch, y_pred, false), batch.x);
  return compute_metrics(batch, y_pred);
}

Nest Model::predict_step(const Nest& data) {
  return (*this)(Batch::unpack(data).x, {.training = false});
}

Tensor Model::compute_loss(const Batch& batch, const Nest& y_pred, bool /*training*/) {
  Tensor total;
  if (training_->loss) total = (*training_->loss)(batch.y, y_pred, batch.sample_weight);
  for (const Tensor& added : losses()) {
    const Tensor term = reduce_sum(added);
    total = total.defined() ? total + cast(term, total.dtype()) : term;
  }
  if (total.defined()) return total;
  throw ValueError(fmt::format(
      "\"{}\" has no loss to compute. Give `compile` a `loss`, or call `add_loss` in a layer.",
      name()));
}

bool Model::may_have_own_loss() const {
  return typeid(*this) != typeid(Model) && typeid(*this) != typeid(Sequential);
}

Tensor Model::loss_of_step(const Batch& batch, const Nest& y_pred, bool training) {
  if (!distribute::in_split_step() || !may_have_own_loss())
    return compute_loss(batch, y_pred, training);
  distribute::combine_variables();
  const Nest parts = Nest::list({batch.x, batch.y, batch.sample_weight, y_pred});
  const Tensor loss = distribute::on_whole_batch(parts, [&](const Nest& whole) {
    return compute_loss({whole.at(0), whole.at(1), whole.at(2)}, whole.at(3), training);
  });
  distribute::agree_on_variables([&] { return variables_of_metrics(*this); });
  // Replicas may still differ in it, by what their layers have added.
  return distribute::added_losses_of_step({loss.rank() > 0 ? reduce_sum(loss) : loss})[0];
}

void Model::track_loss(const Tensor& loss, const Nest& rows) {
  if (compiled()) accumulate_loss(*training_->mean_loss, loss, rows);
}

Nest Model::compute_metrics(const Batch& batch, const Nest& y_pred) {
  if (training_->compiled_metrics) {
    training_->compiled_metrics->update(batch.y, y_pred, batch.sample_weight);
  }
  return get_metrics_result();
}

Nest Model::get_metrics_result() const {
  distribute::combine_variables();
  const Override settled(thread_state().replication, {});
  Nest results = Nest::dict({});
  for (const Ref<Metric>& metric : metrics()) {
    const Nest result = metric->result();
    const bool has_names = result.kind() == Nest::Kind::dict;
    results = merged(results, has_names ? result : Nest::dict({{metric->name(), result}}));
  }
  return results;
}

std::vector<Ref<Metric>> Model::metrics() const {
  std::vector<Ref<Metric>> all;
  if (training_->mean_loss) all.emplace_back(training_->mean_loss);
  if (training_->compiled_metrics) all.emplace_back(training_->compiled_metrics);
  if (training_->loss) {
    for (const Ref<Metric>& mean : training_->loss->means()) all.push_back(mean);
  }
  list_held_metrics(*this, all);
  for (const Ref<Module>& part : submodules()) {
    // A model inside keeps its metrics for its own training.
    const bool is_plain_layer = dynamic_cast<const Layer*>(part.get()) != nullptr &&
                                dynamic_cast<const Model*>(part.get()) == nullptr;
    if (is_plain_layer) list_held_metrics(*part, all);
  }
  return all;
}

Variables variables_of_metrics(const Model& model) {
  std::vector<Ref<Module>> parts = model.submodules();
  for (const Ref<Metric>& metric : model.metrics()) parts.emplace_back(metric);
  Variables variables;
  for (const Ref<Module>& part : parts) {
    const auto* metric = dynamic_cast<const Metric*>(part.get());
    if (metric == nullptr) continue;
    for (const Variable& variable : metric->state_variables()) variables.push_back(variable);
  }
  return variables;
}

void Model::reset_metrics() {
  for (const Ref<Metric>& metric : metrics()) metric->reset_state();
  if (training_->loss) training_->loss->drop_restored_means();
}

std::vector<Member> Model::members() const {
  std::vector<Member> members = Network::members();
  const auto list = [&](const char* key, const Ref<Module>& part) {
    if (part) members.emplace_back(key, part);
  };
  list("optimizer", training_->optimizer);
  list("training/progress", training_->progress);
  list("training/loss", training_->mean_loss);
  list("training/metrics", training_->compiled_metrics);
  if (training_->loss) list("training/output_losses", training_->loss->state());
  return members;
}

void Model::visit_refs(const std::function<void(Module&)>& visit) const {
  Network::visit_refs(visit);
  const Training& training = *training_;
  // A part that the collector does not know cannot show it what it holds.
  const auto show = [&](Module& part) {
    part.host_object() != nullptr ? visit(part) : part.visit_refs(visit);
  };
  if (training.optimizer) visit(*training.optimizer);
  if (training.compiled_metrics) show(*training.compiled_metrics);
  if (training.loss) training.loss->visit_refs(visit);
}

void Model::clear_refs() {
  // Releasing a part can run a host's code, which must find the model whole.
  const std::shared_ptr<Training> dropped = std::exchange(training_, make_training());
  Network::clear_refs();
}

}  // namespace tideflow
