#include "federated/local_work.h"

#include "core/interrupt.h"
#include "distribute/replica_nests.h"
#include "nn/gradient_term.h"
#include "ops/random_keys.h"
#include "runtime/replica.h"
#include "runtime/variable_state.h"
#include "tideflow/ops/math.h"
#include "train/batch_reader.h"

namespace tideflow::federated {
namespace {

std::unique_ptr<BatchReader> client_reader(const Examples& examples, std::int64_t batch_size) {
  const auto* dataset = std::get_if<data::Dataset>(&examples.source());
  if (dataset != nullptr && dataset->cardinality() == data::kInfiniteCardinality) {
    throw ValueError("A client's dataset has no end. Leave out `repeat`, and give `local_epochs`.");
  }
  return BatchReader::open(examples, {.batch_size = batch_size, .shuffle = true});
}

}  // namespace

std::int64_t LocalWork::run(Phase phase, const Examples& examples, std::int64_t epochs) {
  const std::unique_ptr<BatchReader> reader = client_reader(examples, batch_size_);
  const std::int64_t seed = draw_seed();
  model_.reset_metrics();
  std::int64_t count = 0;
  for (std::int64_t epoch = 0; epoch < epochs; ++epoch) {
    const data::Pass pass{.seed = seed - epoch, .epoch = epoch};
    reader->restart(phase == Phase::train ? std::optional(pass) : std::nullopt);
    while (const std::optional<Nest> batch = reader->next()) {
      poll_interrupt();
      const Tensor rows = distribute::first_with_rows(*batch);
      if (epoch == 0) count += rows.defined() ? rows.shape()[0] : 1;
      step(phase, *batch);
    }
  }
  return count;
}

bool LocalWork::rehearse(Phase phase, const Examples& examples) {
  const std::unique_ptr<BatchReader> reader = client_reader(examples, batch_size_);
  reader->restart(std::nullopt);
  const std::optional<Nest> batch = reader->next();
  if (batch) step(phase, *batch);
  return batch.has_value();
}

void LocalWork::step(Phase phase, const Nest& batch) {
  const auto body = [this, phase](const Nest& data) {
    if (phase == Phase::test) return model_.test_step(data);
    const auto pull = [&](const Variable& weight) {
      return (weight - anchor_of(weight)) * proximal_strength_;
    };
    const Override<GradientTerm> proximal(gradient_term(),
                                          proximal_strength_ > 0 ? GradientTerm(pull) : nullptr);
    return model_.train_step(data);
  };
  CompiledStep& compiled = steps_.at(static_cast<std::size_t>(phase));
  model_.run_eagerly() ? body(batch) : compiled(model_, body, batch, /*rows_vary=*/true);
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
