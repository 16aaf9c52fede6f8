#include "command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <iostream>

#include "commands.h"

namespace tideflow::cli {
namespace {

// As in diff and grep.
constexpr int kDiffers = 1;
constexpr int kTrouble = 2;

void add_data_options(CLI::App& command, DataOptions& data, const char* formats,
                      const char* label) {
  command.add_option("data", data.path, formats)->required();
  command.add_option("--label", data.label, label);
  command
      .add_option("--inputs", data.inputs,
                  "The columns or arrays to give the model; by default all others")
      ->delimiter(',');
  command.add_option("--divide-by", data.divide_by, "Divides the inputs, as by 255 for pixels")
      ->check(CLI::PositiveNumber);
  command.add_option("--batch-size", data.batch_size)
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
}

void add_convert_options(CLI::App& command, ConvertArguments& arguments) {
  command.add_option("source", arguments.source, "Any file of tensors that `inspect` knows")
      ->required();
  command
      .add_option("target", arguments.target,
                  "Ends in .keras, .weights.h5, .h5, .safetensors, .npz or .onnx")
      ->required();
  command.add_option("--model", arguments.model,
                     "A file with the model that the source's weights belong to");
  command.add_flag("--weights-only", arguments.weights_only,
                   "Leaves the model out of a .safetensors or an .h5 file");
  command.add_flag("--no-compile", arguments.is_uncompiled,
                   "Leaves out the loss, the metrics and the optimizer");
}

void add_train_options(CLI::App& command, TrainOptions& options) {
  command.add_option("model", options.model, "A saved model")->required();
  add_data_options(
      command, options.data, "A CSV, .npz, .npy or IDX file",
      "The targets: a column of the CSV, an array of the .npz (by default y), or a second file");
  command
      .add_option("--classes", options.data.classes,
                  "For labels that are text: the classes 0, 1 and so on")
      ->delimiter(',');
  command
      .add_option("--run", options.run,
                  "A folder for the logs and the backup. Give the same one to resume")
      ->required();
  command.add_option("-o,--output", options.output,
                     "The trained model; by default model.safetensors in that folder");
  command.add_option("--epochs", options.epochs)->check(CLI::PositiveNumber)->capture_default_str();
  command.add_option("--validation-split", options.validation_split,
                     "The share of rows to hold out, from the end");
  command
      .add_option("--backup-every", options.backup_every, "In steps, beside each epoch and SIGTERM")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  command.add_option("--seed", options.seed, "For a model that has no random state yet");
  command.add_option("--learning-rate", options.learning_rate)->check(CLI::NonNegativeNumber);
  CLI::Option* loss =
      command.add_option("--loss", options.loss, "Compiles the model anew, with this loss");
  command.add_option("--optimizer", options.optimizer)->needs(loss)->capture_default_str();
  command.add_option("--metrics", options.metrics)->needs(loss)->delimiter(',');
}

}  // namespace

int run(std::vector<std::string> arguments) {
  CLI::App app("Looks into files of models and weights, converts them, and runs and trains models.",
               "tideflow");
  app.footer("The exit code is 0 for success, 1 if `diff` finds a difference, and 2 for an error.");
  app.set_version_flag("--version", "tideflow " TIDEFLOW_VERSION);
  app.require_subcommand(1);
  bool as_json = false;
  int code = 0;
  const auto add_command = [&](const char* name, const char* about, std::function<void()> work) {
    CLI::App* command = app.add_subcommand(name, about)->callback(std::move(work));
    command->add_flag("--json", as_json, "Prints JSON");
    return command;
  };

  std::string path;
  add_command("inspect", "Verifies and describes a checkpoint, a model, weights or an event file",
              [&] { inspect(path, as_json); })
      ->add_option("file", path, "The file, or a folder of checkpoints")
      ->required();

  DiffOptions compared;
  CLI::App* command = add_command("diff", "Compares two files of any kind, tensor by tensor",
                                  [&] { code = diff(compared, as_json) ? 0 : kDiffers; });
  command->add_option("first", compared.first)->required();
  command->add_option("second", compared.second)->required();
  command
      ->add_option("--tolerance", compared.tolerance,
                   "The largest difference to pass over; by default not one bit")
      ->check(CLI::NonNegativeNumber);

  ConvertArguments converted;
  add_convert_options(*add_command("convert", "Writes a model or weights in another format",
                                   [&] { convert(converted, as_json); }),
                      converted);

  PredictOptions predicted;
  command = add_command("predict", "Prints a model's outputs as CSV",
                        [&] { predict(predicted, as_json); });
  command->add_option("model", predicted.model, "A saved model")->required();
  add_data_options(*command, predicted.data, "A CSV, .npy, .npz or IDX file",
                   "A column or an array to leave out");
  command->add_option("-o,--output", predicted.output,
                      "Writes this file instead: .npy, or else text");

  TrainOptions trained;
  add_train_options(*add_command("train", "Trains a saved model, and resumes if it was cut off",
                                 [&] { train(trained, as_json); }),
                    trained);

  ScalarsOptions listed;
  command = add_command("scalars", "Prints the scalars of a log folder as CSV",
                        [&] { scalars(listed, as_json); });
  command->add_option("logs", listed.path, "A folder of runs, or one event file")->required();
  command->add_option("--tag", listed.tags, "Only this tag; may be repeated")
      ->allow_extra_args(false);

  try {
    const auto is_wanted = [&](const CLI::App* known) { return known->get_name() == arguments[0]; };
    if (!arguments.empty() && !arguments[0].starts_with('-') &&
        app.get_subcommands(is_wanted).empty()) {
      throw std::runtime_error("there is no command \"" + arguments[0] +
                               "\". See tideflow --help.");
    }
    std::ranges::reverse(arguments);  // As the parser wants them.
    app.parse(std::move(arguments));
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output.");
    return code;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kTrouble;
  } catch (const std::exception& error) {
    std::cerr << "tideflow: " << error.what() << '\n';
    return kTrouble;
  }
}

}  // namespace tideflow::cli
