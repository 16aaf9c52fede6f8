#include "federated/local_work.h"

#include "core/interrupt.h"
#include "distribute/replica_nests.h"
#include "nn/gradient_term.h"
#include "ops/random_keys.h"
#include "runtime/replica.h"
#include "runtime/variable_state.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "train/batch_reader.h"
#include "train/model_training.h"
#include "train/step_logs.h"

namespace tideflow::federated {
namespace {

std::unique_ptr<BatchReader> client_reader(const Examples& examples, std::int64_t batch_size) {
  const auto* dataset = std::get_if<data::Dataset>(&examples.source());
  if (dataset != nullptr && dataset->cardinality() == data::kInfiniteCardinality) {
    throw ValueError("A client's dataset has no end. Leave out `repeat`, and give `local_epochs`.");
  }
  return BatchReader::open(examples, {.batch_size = batch_size, .shuffle = true});
}

/// The targets' rows if there are any, since inputs may hold something that is not by example.
std::int64_t examples_in(const Nest& batch) {
  const bool has_targets = batch.kind() == Nest::Kind::list && batch.items().size() > 1;
  Tensor rows = has_targets ? distribute::first_with_rows(batch.at(1)) : Tensor();
  if (!rows.defined()) rows = distribute::first_with_rows(batch);
  return rows.defined() ? rows.shape()[0] : 1;
}

/// The momentum of an earlier `fit` would push every client the same way, in every round.
void forget_earlier_steps(const Model& model) {
  for (const Ref<Module>& part : model.submodules()) {
    const auto* optimizer = dynamic_cast<const Optimizer*>(part.get());
    if (optimizer == nullptr || optimizer->iterations().value().item<std::int64_t>() == 0) continue;
    for (const Member& member : optimizer->members()) {
      const auto* slot = std::get_if<Slot>(&member.value);
      const auto* variable = slot != nullptr ? &slot->value : std::get_if<Variable>(&member.value);
      if (slot == nullptr && (variable == nullptr || !is_integer(variable->dtype()))) continue;
      variable->assign(zeros(variable->shape(), variable->dtype()));
    }
  }
}

}  // namespace

LocalWork::Result LocalWork::run(Phase phase, const Examples& examples, std::int64_t epochs) {
  const std::unique_ptr<BatchReader> reader = client_reader(examples, batch_size_);
  const std::int64_t seed = draw_seed();
  // A shuffle with a seed of its own takes its order from the epoch alone.
  const bool is_dataset = std::holds_alternative<data::Dataset>(examples.source());
  const std::int64_t first_epoch = is_dataset ? seed / 2 : 0;
  model_.reset_metrics();
  forget_earlier_steps(model_);
  Result result;
  for (std::int64_t epoch = 0; epoch < epochs; ++epoch) {
    const data::Pass pass{.seed = seed - epoch, .epoch = first_epoch + epoch};
    reader->restart(phase == Phase::train ? std::optional(pass) : std::nullopt);
    while (const std::optional<Nest> batch = reader->next()) {
      poll_interrupt();
      if (epoch == 0) result.examples += examples_in(*batch);
      result.own_logs = step(phase, *batch);
    }
  }
  if (reports_metrics(model_, result.own_logs)) result.own_logs = {};
  return result;
}

LocalWork::Setup LocalWork::present_setup() const {
  Setup setup{ModelAccess::training(model_).revision, {}};
  for (const Variable& weight : model_.trainable_weights())
    setup.second.push_back(weight.state().get());
  return setup;
}

bool LocalWork::is_rehearsed(Phase phase) const {
  return phases_.at(static_cast<std::size_t>(phase)).rehearsed == present_setup();
}

void LocalWork::rehearse(Phase phase, const Examples& examples) {
  ForPhase& own = phases_.at(static_cast<std::size_t>(phase));
  own.step.forget();
  const std::unique_ptr<BatchReader> reader = client_reader(examples, batch_size_);
  reader->restart(std::nullopt);
  if (const std::optional<Nest> batch = reader->next()) {
    step(phase, *batch);
    own.rehearsed = present_setup();
  }
}

Nest LocalWork::step(Phase phase, const Nest& batch) {
  const auto body = [this, phase](const Nest& data) {
    if (phase == Phase::test) return model_.test_step(data);
    const auto pull = [&](const Variable& weight) {
      return (weight - anchor_of(weight)) * proximal_strength_;
    };
    const Override<GradientTerm> proximal(gradient_term(),
                                          proximal_strength_ > 0 ? GradientTerm(pull) : nullptr);
    return model_.train_step(data);
  };
  CompiledStep& compiled = phases_.at(static_cast<std::size_t>(phase)).step;
  return model_.run_eagerly() ? body(batch) : compiled(model_, body, batch, /*rows_vary=*/true);
}

const Variable& LocalWork::anchor_of(const Variable& weight) {
  const std::scoped_lock lock(anchors_mutex_);
  Variable& anchor = anchors_[weight.state()];
  if (!anchor.defined()) {
    const SharedState of_server;
    anchor = Variable(Tensor(weight.state()->load()), {.name = "anchor", .trainable = false});
  }
  return anchor;
}

void LocalWork::anchor_weights() {
  for (const auto& [weight, anchor] : anchors_) anchor.state()->store(weight->load());
}

}  // namespace tideflow::federated
