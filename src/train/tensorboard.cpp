#include "tideflow/train/tensorboard.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <utility>

#include "nn/known_arguments.h"
#include "runtime/apply.h"
#include "summary/settings.h"
#include "tideflow/io/file.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/train/model.h"

namespace tideflow {
namespace {

using BoardClock = std::chrono::steady_clock;

/// Counts steps and the time that they take.
struct Pace {
  float take() {
    const std::chrono::duration<double> seconds = std::exchange(time, {});
    return static_cast<float>(static_cast<double>(std::exchange(steps, 0)) / seconds.count());
  }

  std::int64_t steps = 0;
  BoardClock::duration time{};
};

void write_number(const summary::Writer& writer, const std::string& tag, const Nest& value,
                  std::int64_t step) {
  if (const auto number = logged_number(value)) {
    writer.write_scalar(tag, static_cast<float>(*number), step);
  }
}

/// Its last axis runs across, and its range from black to white.
Tensor as_grey_image(const Tensor& weight) {
  const Tensor rows = reshape(weight, {1, -1, weight.rank() > 0 ? weight.shape()[-1] : 1, 1});
  return divide_no_nan(rows - reduce_min(rows), reduce_max(rows) - reduce_min(rows));
}

}  // namespace

void summary::learning_rate(const Optimizer& optimizer, const Tensor& step) {
  record({.tag = "learning_rate"}, step, [&] { return optimizer.current_learning_rate(); });
}

void summary::graph(Layer& layer) {
  const Nest arguments = known_arguments(layer);
  if (arguments.is_none()) {
    fail<StateError>("summary.graph", "build or call \"{}\" first.", layer.name());
  }
  const Function call([&](const Nest& given) {
    CallArguments others{.training = false};
    for (const std::string& key : given.at(1).keys())
      others.named.emplace_back(key, given.at(1).at(key));
    Nest outputs = layer(given.at(0), others);
    layer.clear_losses();
    return outputs;
  });
  graph(call, arguments);
}

struct TensorBoard::Open {
  /// What earlier launches logged from here on is void.
  std::int64_t first_step = summary::kVoidsNothing;
  std::array<std::optional<summary::Writer>, 2> writers{};
  /// During a step.
  std::optional<summary::SettingsScope> settings{};
  bool has_graph = false;
  BoardClock::time_point step_began{};
  Pace of_epoch{};
  Pace of_batches{};
};

Fields TensorBoardOptions::fields() {
  return {{"log_dir", log_dir},
          {"histogram_freq", histogram_freq},
          {"write_graph", write_graph},
          {"write_images", write_images},
          {"write_steps_per_second", write_steps_per_second},
          {"update_freq", update_freq},
          Field::only("profile_batch", to_option(std::int64_t{0})),
          Field::only("embeddings_freq", to_option(std::int64_t{0})),
          Field::only("embeddings_metadata")};
}

TensorBoard::TensorBoard(Options options) : options_(std::move(options)) {
  if (options_.histogram_freq < 0) {
    fail<ValueError>("TensorBoard", "histogram_freq cannot be {}.", options_.histogram_freq);
  }
}

/// Not as the run begins, since a backup may be restored after that.
TensorBoard::Open& TensorBoard::open(std::optional<std::int64_t> epoch) {
  if (!open_) {
    open_ = std::make_shared<Open>();
    if (epoch) open_->first_step = std::max(model().steps_trained(), *epoch);
  }
  return *open_;
}

const summary::Writer& TensorBoard::writer(Phase phase) {
  std::optional<summary::Writer>& writer = open().writers.at(static_cast<std::size_t>(phase));
  if (!writer) {
    // A validation at the first step came before this launch.
    std::int64_t first = open().first_step;
    if (phase == Phase::test && first > 0 && first != summary::kVoidsNothing) ++first;
    writer.emplace(io::Path(options_.log_dir) / (phase == Phase::train ? "train" : "validation"),
                   summary::WriterOptions{.first_step = first});
  }
  return *writer;
}

void TensorBoard::on_step_start(Phase phase) {
  const summary::Writer& target = writer(phase);
  const std::int64_t step = model().steps_trained();
  open().settings.emplace();
  target.set_as_default(step);
  if (phase == Phase::train && options_.update_freq.batches() &&
      !options_.update_freq.is_due(step)) {
    summary::ambient_settings().condition = [] { return Tensor(false); };
  }
  open().step_began = BoardClock::now();
}

void TensorBoard::on_step_stop() noexcept {
  if (open_) open_->settings.reset();
}

bool TensorBoard::wants_batch_logs(Phase phase) const {
  return phase == Phase::train && options_.update_freq.is_due(model().steps_trained() - 1);
}

void TensorBoard::on_train_batch_end(std::int64_t /*batch*/, Logs& logs) {
  Open& run = open();
  for (Pace* pace : {&run.of_epoch, &run.of_batches}) {
    ++pace->steps;
    pace->time += BoardClock::now() - run.step_began;
  }
  const summary::Writer& train = writer(Phase::train);
  // By now a model of any kind knows its inputs. One that is never called has no graph.
  if (options_.write_graph && !std::exchange(run.has_graph, true) &&
      !known_arguments(model()).is_none()) {
    const summary::WriterScope scope(train);
    try {
      summary::graph(model());
    } catch (const std::exception& error) {
      warn(fmt::format("TensorBoard gets no graph of the model. {}", error.what()));
    }
  }
  if (!wants_batch_logs(Phase::train)) return;
  const std::int64_t step = model().steps_trained() - 1;
  for (const auto& [name, value] : logs) write_number(train, "batch_" + name, value, step);
  if (options_.write_steps_per_second) {
    train.write_scalar("batch_steps_per_second", run.of_batches.take(), step);
  }
}

void TensorBoard::on_epoch_begin(std::int64_t epoch, Logs& /*logs*/) { open(epoch); }

void TensorBoard::on_epoch_end(std::int64_t epoch, Logs& logs) {
  constexpr std::string_view kValidation = "val_";
  for (const auto& [name, value] : logs) {
    const bool is_validation = name.starts_with(kValidation);
    write_number(writer(is_validation ? Phase::test : Phase::train),
                 "epoch_" + name.substr(is_validation ? kValidation.size() : 0), value, epoch);
  }
  const summary::Writer& train = writer(Phase::train);
  if (model().optimizer() != nullptr && !logs.contains("learning_rate")) {
    write_number(train, "epoch_learning_rate", model().optimizer()->current_learning_rate(), epoch);
  }
  if (options_.write_steps_per_second && open().of_epoch.steps > 0) {
    train.write_scalar("epoch_steps_per_second", open().of_epoch.take(), epoch);
  }
  if (options_.histogram_freq > 0 && epoch % options_.histogram_freq == 0) log_weights(epoch);
  for (const auto& opened : open().writers) {
    if (opened) opened->flush();
  }
}

void TensorBoard::log_weights(std::int64_t epoch) {
  const summary::WriterScope scope(writer(Phase::train), epoch);
  const Variables weights = model().weights();
  std::map<std::string, int> uses;
  for (const Variable& weight : weights) {
    if (!is_floating(weight.dtype()) || weight.shape().size() == 0) continue;
    std::string name = weight.name();
    if (const int earlier = uses[name]++) name += fmt::format("_{}", earlier);
    summary::histogram(name + "/histogram", weight);
    if (options_.write_images) summary::image(name + "/image", as_grey_image(weight));
  }
}

void TensorBoard::on_test_end(Logs& logs) {
  const summary::Writer& validation = writer(Phase::test);
  for (const auto& [name, value] : logs) {
    write_number(validation, "evaluation_" + name + "_vs_iterations", value,
                 model().steps_trained());
  }
  validation.flush();
}

void TensorBoard::on_train_end(Logs& /*logs*/) { open_.reset(); }
void TensorBoard::on_run_exit() noexcept { open_.reset(); }

}  // namespace tideflow
