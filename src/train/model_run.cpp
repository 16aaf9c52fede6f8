// The loops over batches.
#include "train/model_run.h"

#include <utility>
#include <vector>

#include "distribute/mirroring.h"
#include "distribute/replica_nests.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "runtime/open_graph.h"
#include "runtime/thread_state.h"
#include "train/example_rows.h"
#include "train/model_training.h"
#include "train/step_logs.h"

namespace tideflow {
namespace {

Model& ready_to_run(Model& model, Phase phase, std::string_view method) {
  if (thread_state().replication.count > 1) {
    fail<StateError>(method, "a replica cannot call it. Call it outside `strategy.run`.");
  }
  if (!executing_eagerly() && OpenGraph::being_built() == nullptr) {
    fail<StateError>(method, "it cannot run inside a compiled function. Call the model instead.");
  }
  if (phase != Phase::predict && !model.compiled()) {
    fail<StateError>(method, "call `compile()` before using the model \"{}\".", model.name());
  }
  return model;
}

/// Within a replica or a federated client, a model runs on that one's data alone.
distribute::Strategy strategy_for_run(const Model& model) {
  return graph::VariableView::present() == nullptr ? model.distribute_strategy()
                                                   : distribute::Strategy();
}

/// What the data draws comes from the run's stream, but what callbacks draw does not.
template <class Work>
auto drawing_from(const RandomStream& stream, const Work& work) {
  const RandomScope scope(stream);
  return work();
}

}  // namespace

Model::Run::Run(Model& model, Phase phase, std::string_view method)
    : model_(ready_to_run(model, phase, method)), strategy_(strategy_for_run(model)) {
  if (phase != Phase::predict) model.training_->progress->seed_streams();
}

void Model::Run::follow_chief(std::initializer_list<Examples> data) const {
  if (job() == nullptr) return;
  // The calls on one batch are too many to copy the model for each.
  if (data.size() == 0 && model_.training_->has_followed_chief && distribute::is_mirrored(model_))
    return;
  strategy_.broadcast(model_);
  model_.training_->has_followed_chief = true;
  for (const Examples& examples : data) {
    const auto* dataset = std::get_if<data::Dataset>(&examples.source());
    if (dataset == nullptr || distribute::holds_per_replica(dataset->element_spec())) continue;
    distribute::mirror_values(*job(), dataset->source().randomness().stages);
  }
}

bool Model::Run::is_stopping(Phase phase) {
  const bool stops =
      distribute::holds_on_any_worker(job(), "asking whether to go on", model_.is_stopping(phase));
  if (stops) model_.set_stopping(phase, true);
  return stops;
}

void Model::Run::using_metrics(const std::function<void()>& work) {
  Training& training = *model_.training_;
  const Override counted(training.open_runs, training.open_runs + 1);
  if (training.open_runs == 1) return work();

  Variables variables = variables_of_metrics(model_);
  variables.push_back(training.progress->evaluation_stream().state());
  const Tensors values(variables.begin(), variables.end());
  const auto restore = [&] {
    model_.reset_metrics();  // For the variables that were made meanwhile.
    for (std::size_t i = 0; i < values.size(); ++i) variables[i].assign(values[i]);
  };
  try {
    work();
  } catch (...) {
    restore();
    throw;
  }
  restore();
}

Nest Model::Run::step(Phase phase, const Nest& batch, bool rows_vary) {
  Training& training = *model_.training_;
  const auto body = [model = &model_, phase](const Nest& data) {
    if (phase == Phase::predict) return model->predict_step(data);
    return phase == Phase::train ? model->train_step(data) : model->test_step(data);
  };
  const auto call = [&](const Function::Body& step, const Nest& data, bool varies) {
    return model_.run_eagerly() ? step(data) : training.step(phase)(model_, step, data, varies);
  };
  const auto run = [&] {
    const bool is_alone =
        strategy_.num_replicas_in_sync() == 1 && !distribute::holds_per_replica(batch);
    return is_alone ? call(body, batch, rows_vary)
                    : split_step_(phase, body, call, batch, rows_vary);
  };
  if (phase == Phase::predict) return run();
  const TrainingProgress& progress = *training.progress;
  Nest results = drawing_from(
      phase == Phase::train ? progress.training_stream() : progress.evaluation_stream(), run);
  if (!std::exchange(has_noted_batch_.at(static_cast<std::size_t>(phase)), true)) {
    note_batch(phase, strategy_.local_results(batch)[0]);
  }
  return results;
}

Logs Model::Run::logs_of_batch(Phase phase, const Batch& batch) {
  // Keras's steps always get all three parts from the calls on one batch.
  const Nest data = Nest::list({batch.x, batch.y, batch.sample_weight});
  Logs logs;
  using_metrics([&] {
    model_.reset_metrics();
    logs = logs_of_step(step(phase, data, /*rows_vary=*/false));
  });
  return in_order_of_metrics(model_, logs);
}

void Model::Run::note_batch(Phase phase, const Nest& batch) {
  if (is_plain(batch)) model_.training_->last_batch(phase) = blanks_like(batch);
}

void Model::Run::build_for(const std::optional<Nest>& batch) {
  if (!batch || model_.run_eagerly()) return;
  const Nest own = strategy_.local_results(*batch)[0];
  {
    const distribute::StrategyScope scope(strategy_);
    FunctionAccess::trace_for(Function([&](const Nest& data) { return model_.train_step(data); }),
                              own);
  }
  model_.clear_losses();
  note_batch(Phase::train, own);
}

std::optional<Logs> Model::Run::train_epoch(RunState& state, EpochReader& reader,
                                            CallbackList& callbacks) {
  const TrainingProgress& progress = *model_.training_->progress;
  const RandomStream& stream = progress.training_stream();
  if (state.is_between_epochs()) model_.reset_metrics();
  Logs logs;
  callbacks.on_epoch_begin(state.epoch(), logs);
  state.undo_second_beginning();
  // Loops that end on their data can make one worker draw more often than another.
  if (job() != nullptr) distribute::mirror_values(*job(), {stream.state()});
  drawing_from(stream, [&] { reader.begin_epoch(); });

  Nest results;
  bool has_stepped = false;
  while (const auto batch = drawing_from(stream, [&] { return reader.next(); })) {
    const std::int64_t index = reader.taken_in_epoch() - 1;
    callbacks.on_train_batch_begin(index, logs = {});
    results = step(Phase::train, *batch, reader.rows_vary());
    has_stepped = true;
    progress.count_step();
    logs = callbacks.wants_batch_logs(Phase::train) ? logs_of_step(results) : Logs();
    callbacks.on_train_batch_end(index, logs);
    if (is_stopping(Phase::train)) break;
    state.note_batch();
    callbacks.on_run_settled(state);
  }
  reader.end_epoch();
  if (reader.taken_in_epoch() == 0) return std::nullopt;
  if (has_stepped) return logs_of_epoch(model_, results);
  // The epoch was resumed after its last batch, and its totals wait for their metrics.
  build_for(state.last_batch());
  return logs_of_step(model_.get_metrics_result());
}

std::optional<Logs> Model::Run::evaluate(EpochReader& reader, Callback& callbacks) {
  const RandomStream& stream = model_.training_->progress->evaluation_stream();
  model_.training_->step(Phase::test).doubt();
  model_.set_stopping(Phase::test, false);
  Logs logs;
  callbacks.on_test_begin(logs);
  model_.reset_metrics();
  drawing_from(stream, [&] { reader.begin_epoch(); });

  Nest results;
  while (const auto batch = drawing_from(stream, [&] { return reader.next(); })) {
    const std::int64_t index = reader.taken_in_epoch() - 1;
    callbacks.on_test_batch_begin(index, logs = {});
    results = step(Phase::test, *batch, reader.rows_vary());
    logs = callbacks.wants_batch_logs(Phase::test) ? logs_of_step(results) : Logs();
    callbacks.on_test_batch_end(index, logs);
    if (is_stopping(Phase::test)) break;
  }
  reader.end_epoch();
  if (reader.taken_in_epoch() == 0) return std::nullopt;
  logs = logs_of_epoch(model_, results);
  callbacks.on_test_end(logs);
  return logs;
}

Nest Model::Run::predict(EpochReader& reader, Callback* callbacks) {
  Logs logs;
  if (callbacks != nullptr) {
    model_.set_stopping(Phase::predict, false);
    callbacks->on_predict_begin(logs);
  }
  reader.begin_epoch();

  std::vector<Nest> outputs;
  while (const std::optional<Nest> batch = reader.next()) {
    const std::int64_t index = reader.taken_in_epoch() - 1;
    if (callbacks != nullptr) callbacks->on_predict_batch_begin(index, logs = {});
    outputs.push_back(step(Phase::predict, *batch, reader.rows_vary()));
    if (callbacks == nullptr) continue;
    logs = {};
    if (callbacks->wants_batch_logs(Phase::predict)) logs.set("outputs", outputs.back());
    callbacks->on_predict_batch_end(index, logs);
    if (is_stopping(Phase::predict)) break;
  }
  reader.end_epoch();
  if (outputs.empty()) fail<ValueError>("predict", "the data gave no batch.");
  if (callbacks != nullptr) callbacks->on_predict_end(logs = {});
  return join_examples(outputs);
}

}  // namespace tideflow
