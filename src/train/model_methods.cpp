// From the arguments of `fit`, `evaluate`, `predict` and their kin to a run.
#include <algorithm>
#include <utility>

#include "distribute/mirroring.h"
#include "runtime/apply.h"
#include "train/argument_checks.h"
#include "train/example_rows.h"
#include "train/model_run.h"
#include "train/model_training.h"
#include "train/step_logs.h"

namespace tideflow {
namespace {

const Batch* tensors_of_examples(const Examples& examples) {
  return std::get_if<Batch>(&examples.source());
}

Examples examples_of(const Batch& batch) { return {batch.x, batch.y, batch.sample_weight}; }

Examples with_sample_weight(std::string_view method, const Examples& examples,
                            const Nest& sample_weight) {
  if (sample_weight.is_none()) return examples;
  const Batch* tensors = tensors_of_examples(examples);
  if (tensors == nullptr || !tensors->sample_weight.is_none()) {
    fail<ValueError>(method,
                     "`sample_weight` is only for arrays that have no weights yet. Datasets and "
                     "generators give (x, y, sample_weight) themselves.");
  }
  return {tensors->x, tensors->y, sample_weight};
}

/// Keras programs often pass one anyway, so it is no error.
void warn_of_idle_batch_size(const Examples& examples, std::optional<std::int64_t> batch_size) {
  if (!batch_size || tensors_of_examples(examples) != nullptr) return;
  warn_once("`batch_size` has no effect on a dataset or a generator, which makes its own batches.");
}

void check_fit_options(const FitOptions& options) {
  require_at_least("fit", "batch_size", options.batch_size);
  require_at_least("fit", "epochs", options.epochs, 0);
  require_at_least("fit", "initial_epoch", options.initial_epoch, 0);
  require_at_least("fit", "steps_per_epoch", options.steps_per_epoch);
  require_at_least("fit", "validation_steps", options.validation_steps);
  require_at_least("fit", "validation_batch_size", options.validation_batch_size);
  if (const auto* period = std::get_if<std::int64_t>(&options.validation_freq)) {
    require_at_least("fit", "validation_freq", *period);
  }
}

/// What to train on, and what to validate on.
std::pair<Examples, Examples> hold_out(const Examples& examples, const FitOptions& options) {
  if (options.validation_data || options.validation_split == 0.0) {
    return {examples, options.validation_data};
  }
  const Batch* tensors = tensors_of_examples(examples);
  if (tensors == nullptr) {
    fail<ValueError>("fit",
                     "`validation_split` is only for arrays. With a dataset or a generator, give "
                     "`validation_data`.");
  }
  const auto [kept, held_out] = split_examples(*tensors, options.validation_split);
  return {examples_of(kept), examples_of(held_out)};
}

bool validates_after(std::int64_t epoch, const FitOptions& options) {
  if (const auto* listed = std::get_if<Ints>(&options.validation_freq)) {
    return std::find(listed->begin(), listed->end(), epoch + 1) != listed->end();
  }
  return (epoch + 1) % std::get<std::int64_t>(options.validation_freq) == 0;
}

std::optional<EpochReader> validation_reader(const Examples& examples, const FitOptions& options) {
  if (!examples) return std::nullopt;
  const auto size =
      options.validation_batch_size ? options.validation_batch_size : options.batch_size;
  return EpochReader(examples, {.batch_size = size, .steps = options.validation_steps});
}

void add_validation_logs(Logs& logs, const std::optional<Logs>& validation) {
  if (!validation) {
    return warn("The validation data is empty or ran out, so this epoch has no validation.");
  }
  for (const auto& [key, value] : *validation) logs.set("val_" + key, value);
}

}  // namespace

Ref<History> Model::fit(const Examples& examples, const FitOptions& options) {
  Run run(*this, Phase::train, "fit");
  check_fit_options(options);
  const auto [trained_on, held_out] =
      hold_out(with_sample_weight("fit", examples, options.sample_weight), options);
  if (tensors_of_examples(held_out) == nullptr)
    warn_of_idle_batch_size(trained_on, options.batch_size);
  run.follow_chief({trained_on, held_out});
  const ReadingOptions reading{.batch_size = options.batch_size,
                               .steps = options.steps_per_epoch,
                               .shuffle = options.shuffle,
                               .class_weight = options.class_weight};
  EpochReader reader(trained_on, reading, training_->progress.get());
  std::optional<EpochReader> validation = validation_reader(held_out, options);
  CallbackList callbacks(options.callbacks,
                         {.model = this,
                          .params = {options.verbose, options.epochs, reader.steps()},
                          .add_history = true,
                          .console = options.console});

  run.using_metrics([&] {
    training_->step(Phase::train).doubt();
    set_stop_training(false);
    Logs logs;
    callbacks.on_train_begin(logs);
    RunState state(*this, callbacks, reader, validation ? &*validation : nullptr,
                   options.initial_epoch, run.job());
    callbacks.on_run_start(state);
    const auto has_epochs_left = [&] {
      return state.epoch() < options.epochs && !state.was_stopped();
    };
    // A backup from the very end leaves no step that would build the model.
    if (state.epoch() != options.initial_epoch && !has_epochs_left()) {
      EpochReader again(trained_on, reading);
      again.begin_epoch();
      run.build_for(state.last_batch() ? state.last_batch() : again.next());
    }
    while (has_epochs_left()) {
      const std::int64_t epoch = state.epoch();
      std::optional<Logs> results = run.train_epoch(state, reader, callbacks);
      if (!results && epoch == options.initial_epoch) {
        fail<ValueError>("fit", "the training data is empty.");
      }
      if (!results) {
        warn(
            fmt::format("Your input ran out of data, so training ends after epoch {}. A generator "
                        "must give the batches of all epochs: let it loop, and give "
                        "`steps_per_epoch`.",
                        epoch));
        break;
      }
      logs = std::move(*results);
      if (validation && validates_after(epoch, options)) {
        // So that a resumed run validates on the same order, whatever the dataset has been through.
        validation->set_pass({.seed = training_->progress->last_pass().seed + 1, .epoch = epoch});
        add_validation_logs(logs, run.evaluate(*validation, callbacks));
      }
      callbacks.on_epoch_end(epoch, logs);
      state.note_epoch();
      callbacks.on_run_settled(state);
      if (run.is_stopping(Phase::train)) break;
    }
    if (optimizer() != nullptr && options.epochs > options.initial_epoch) {
      optimizer()->finalize_variable_values(trainable_weights());
    }
    callbacks.on_train_end(logs);
    state.note_end();
    callbacks.on_run_settled(state);
    // All then end with the chief's weights, and can read what its callbacks have written.
    if (run.job() != nullptr) distribute::mirror_values(*run.job(), weights());
  });
  return callbacks.history();
}

Ref<History> Model::fit(const Nest& x, const Nest& y, const FitOptions& options) {
  return fit(Examples(x, y), options);
}

Logs Model::evaluate(const Examples& examples, const EvaluateOptions& options) {
  Run run(*this, Phase::test, "evaluate");
  require_at_least("evaluate", "batch_size", options.batch_size);
  require_at_least("evaluate", "steps", options.steps);
  warn_of_idle_batch_size(examples, options.batch_size);
  run.follow_chief({examples});
  EpochReader reader(with_sample_weight("evaluate", examples, options.sample_weight),
                     {.batch_size = options.batch_size, .steps = options.steps});
  CallbackList callbacks(
      options.callbacks,
      {.model = this, .params = {options.verbose, 1, reader.steps()}, .console = options.console});
  std::optional<Logs> logs;
  run.using_metrics([&] { logs = run.evaluate(reader, callbacks); });
  if (!logs) fail<ValueError>("evaluate", "the data is empty.");
  return in_order_of_metrics(*this, *logs);
}

Logs Model::evaluate(const Nest& x, const Nest& y, const EvaluateOptions& options) {
  return evaluate(Examples(x, y), options);
}

Nest Model::predict(const Examples& examples, const PredictOptions& options) {
  Run run(*this, Phase::predict, "predict");
  require_at_least("predict", "batch_size", options.batch_size);
  require_at_least("predict", "steps", options.steps);
  warn_of_idle_batch_size(examples, options.batch_size);
  run.follow_chief({examples});
  EpochReader reader(
      examples,
      {.batch_size = options.batch_size, .steps = options.steps, .keeps_empty_batch = true});
  // One step has no progress to show.
  if (options.callbacks.empty() && reader.steps() == 1) return run.predict(reader, nullptr);
  CallbackList callbacks(
      options.callbacks,
      {.model = this, .params = {options.verbose, 1, reader.steps()}, .console = options.console});
  return run.predict(reader, &callbacks);
}

Logs Model::train_on_batch(const Batch& batch, const ClassWeights& class_weight) {
  Run run(*this, Phase::train, "train_on_batch");
  run.follow_chief({});
  return run.logs_of_batch(Phase::train, weigh_classes(batch, class_weight));
}

Logs Model::test_on_batch(const Batch& batch) {
  Run run(*this, Phase::test, "test_on_batch");
  run.follow_chief({});
  return run.logs_of_batch(Phase::test, batch);
}

Nest Model::predict_on_batch(const Nest& x) {
  Run run(*this, Phase::predict, "predict_on_batch");
  run.follow_chief({});
  return run.step(Phase::predict, Batch{.x = x}.pack(), false);
}

}  // namespace tideflow
