#include <fmt/format.h>

#include "data_files.h"
#include "output.h"
#include "tideflow/core/error.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/ops/random.h"
#include "tideflow/saved_model/saved_model.h"
#include "tideflow/train/saving_callbacks.h"
#include "tideflow/train/tensorboard.h"

namespace tideflow::cli {
namespace {

void prepare_training(Model& model, const TrainOptions& options) {
  if (options.loss) {
    const std::vector<Metrics> metrics(options.metrics.begin(), options.metrics.end());
    model.compile({.optimizer = options.optimizer,
                   .loss = *options.loss,
                   .metrics = Metrics::listed(metrics)});
  }
  if (!model.compiled()) {
    throw ValueError(fmt::format("\"{}\" was not compiled. Give --loss.", options.model));
  }
  if (!options.learning_rate) return;
  if (model.optimizer() == nullptr || !model.optimizer()->has_learning_rate_variable()) {
    throw ValueError("The saved step has its own learning rate. Give --loss to compile it anew.");
  }
  model.optimizer()->set_learning_rate(*options.learning_rate);
}

Json history_as_json(const History& history) {
  Json epochs = Json::array();
  for (std::size_t i = 0; i < history.epochs().size(); ++i) {
    Json row = {{"epoch", history.epochs()[i] + 1}};
    for (const auto& [name, value] : history.logs()[i]) {
      if (const auto number = logged_number(value)) row[name] = *number;
    }
    epochs.push_back(std::move(row));
  }
  return epochs;
}

}  // namespace

void train(const TrainOptions& options, bool as_json) {
  if (options.seed) random::set_seed(options.seed);
  const io::Path run = options.run;
  const io::Path output = options.output.value_or(run / "model.safetensors");
  const auto model = load_model(options.model, {.compile = !options.loss});
  prepare_training(*model, options);
  const Batch wanted = options.loss ? Batch{model->input_signature()} : model->batch_signature();
  const Batch examples = read_examples(options.data, wanted.x);
  if (examples.y.is_none() && (options.loss || !wanted.y.is_none())) {
    throw ValueError("The model needs targets. Name them with --label.");
  }

  // The backup stays, so that the same command with more epochs goes on from there.
  const auto backup = make_ref<BackupAndRestore>(BackupAndRestoreOptions{
      .backup_dir = run, .save_freq = options.backup_every, .delete_checkpoint = false});
  if (!as_json && exists(backup->path())) fmt::print("Resuming from {}\n", backup->path().string());
  std::fflush(stdout);
  const Ref<History> history = model->fit(examples.x, examples.y,
                                          {.batch_size = options.data.batch_size,
                                           .epochs = options.epochs,
                                           .verbose = as_json ? 0 : 1,
                                           .callbacks = {TensorBoard({.log_dir = run}), backup},
                                           .validation_split = options.validation_split});
  model->save(output);
  as_json
      ? fmt::print("{}",
                   json_text({{"model", output.string()}, {"epochs", history_as_json(*history)}}))
      : fmt::print("Saved {}\n", output.string());
}

}  // namespace tideflow::cli
