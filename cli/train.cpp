#include <fmt/format.h>

#include <algorithm>

#include "data_files.h"
#include "output.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/core/error.h"
#include "tideflow/interop/conversion.h"
#include "tideflow/interop/keras_files.h"
#include "tideflow/io/file.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/ops/random.h"
#include "tideflow/train/saving_callbacks.h"
#include "tideflow/train/tensorboard.h"

namespace tideflow::cli {
namespace {

constexpr const char* kTrainedModel = "model.safetensors";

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

/// FNV-1a, which every build computes alike.
std::string digest_of(const Tensors& tensors) {
  std::uint64_t digest = 0xcbf29ce484222325;
  const auto add = [&](std::string_view bytes) {
    for (const char byte : bytes)
      digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  };
  for (const Tensor& x : tensors) {
    if (x.dtype() == DType::string) {
      std::ranges::for_each(x.values<std::string>(), add);
    } else {
      add({static_cast<const char*>(x.array().data()), x.spec().bytes()});
    }
  }
  return fmt::format("{:016x}", digest);
}

/// All that a backup would overrule.
Json settings_of(const TrainOptions& options, const Model& model, const Batch& examples) {
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  return {{"the model", digest_of(model.get_weights())},
          {"the data", digest_of(examples.pack().flatten())},
          {"--batch-size", options.data.batch_size},
          {"--validation-split", options.validation_split},
          {"--seed", or_null(options.seed)},
          {"--learning-rate", or_null(options.learning_rate)},
          {"--loss", or_null(options.loss)},
          {"--optimizer", options.optimizer},
          {"--metrics", options.metrics},
          {"--epochs", options.epochs}};
}

/// Records the settings, and returns whether the folder has a backup of a run with the same.
bool claim_run(const io::Path& run, const Json& settings) {
  const io::Path record = run / "settings.json";
  const bool resumes = exists(record) && latest_checkpoint(run / "backup");
  const Json earlier = resumes ? Json::parse(io::read_file(record), nullptr, false) : settings;
  for (const auto& [name, value] : settings.items()) {
    if (earlier.contains(name) &&
        (name == "--epochs" ? earlier[name] <= value : earlier[name] == value))
      continue;
    throw ValueError(fmt::format("\"{}\" holds a run that differs in {}. Give another --run.",
                                 run.string(), name));
  }
  io::write_atomically(record, [&](io::OutputFile& file) { file.write(json_text(settings)); });
  return resumes;
}

/// What was trained is graphs, so a file for Keras takes its layers from the original.
void save_trained(Model& model, const TrainOptions& options, const io::Path& output) {
  const io::Path ending = output.extension();
  if (ending != ".keras" && ending != ".h5" && ending != ".hdf5") return model.save(output);
  const io::Path graphs = io::Path(options.run) / kTrainedModel;
  model.save(graphs);
  convert_file(graphs, output, {.model = options.model, .compile = !options.loss});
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
  const io::Path output = options.output.value_or(run / kTrainedModel);
  const auto model = load_model_graphs(options.model, {.compile = !options.loss});
  prepare_training(*model, options);
  const Batch wanted = options.loss ? Batch{model->input_signature()} : model->batch_signature();
  const Batch examples = read_examples(options.data, *model, wanted.x, /*with_labels=*/true);
  if (examples.y.is_none() && (options.loss || !wanted.y.is_none())) {
    throw ValueError("The model needs targets. Name them with --label.");
  }

  if (claim_run(run, settings_of(options, *model, examples)) && !as_json)
    fmt::print("Resuming {}\n", options.run);
  // The backup stays, so that the same command with more epochs goes on from there.
  const auto backup = make_ref<BackupAndRestore>(BackupAndRestoreOptions{
      .backup_dir = run / "backup", .save_freq = options.backup_every, .delete_checkpoint = false});
  std::fflush(stdout);
  const Ref<History> history = model->fit(
      examples.x, examples.y,
      {.batch_size = options.data.batch_size,
       .epochs = options.epochs,
       .verbose = as_json ? 0 : 1,
       .callbacks = {TerminateOnNaN({.raise_error = true}), TensorBoard({.log_dir = run}), backup},
       .validation_split = options.validation_split});
  save_trained(*model, options, output);
  as_json
      ? fmt::print("{}",
                   json_text({{"model", output.string()}, {"epochs", history_as_json(*history)}}))
      : fmt::print("Saved {}\n", output.string());
}

}  // namespace tideflow::cli
