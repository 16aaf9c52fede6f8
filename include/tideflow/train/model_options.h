// The arguments of a `Model`'s methods, with Keras's names and defaults.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "tideflow/nn/loss.h"
#include "tideflow/nn/metric.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/train/callback.h"
#include "tideflow/train/examples.h"
#include "tideflow/train/per_output.h"

namespace tideflow {

using Losses = PerOutput<LossChoice>;
using Metrics = PerOutput<MetricChoice>;
/// By class number. A class that is left out has the weight 1.
using ClassWeights = std::map<std::int64_t, double>;

/// An optimizer, Keras's name for one, or none.
struct OptimizerChoice {
  OptimizerChoice(const std::string& name) : object(make_optimizer(name)) {}
  OptimizerChoice(const char* name) : OptimizerChoice(std::string(name)) {}
  template <class T>
    requires std::convertible_to<T, Ref<Optimizer>>
  OptimizerChoice(T&& given) : object(owned_by_model(std::forward<T>(given))) {}

  Ref<Optimizer> object;
};

/// Temporaries move into the model. To go on using an optimizer or a metric, give a `Ref` to it.
struct CompileOptions {
  OptimizerChoice optimizer = "rmsprop";
  /// One for all outputs, or one for each, by position or by name. An output may have none.
  Losses loss{};
  PerOutput<double> loss_weights{};
  /// Any number for a single output. For several, a metric or a list for each.
  Metrics metrics{};
  /// The same, but these see the sample and class weights.
  Metrics weighted_metrics{};
  /// Runs the steps op by op, for debugging.
  bool run_eagerly = false;
};

struct FitOptions {
  /// For tensors only. By default 32, or whatever gives `steps_per_epoch` batches.
  std::optional<std::int64_t> batch_size{};
  /// The epoch to stop before, counting from 0.
  std::int64_t epochs = 1;
  /// See `CallbackParams`.
  std::int64_t verbose = 1;
  Callbacks callbacks{};
  /// Without `validation_data`, holds out this share of the tensors' rows, from their end.
  double validation_split = 0.0;
  Examples validation_data{};
  /// Reorders rows, or a sequence's batches, for each pass. A dataset keeps its own order.
  bool shuffle = true;
  ClassWeights class_weight{};
  /// For tensors only.
  Nest sample_weight{};
  std::int64_t initial_epoch = 0;
  /// With it, each epoch reads on where the last one stopped. Data that runs out ends the epoch
  /// with a warning, and starts again.
  std::optional<std::int64_t> steps_per_epoch{};
  std::optional<std::int64_t> validation_steps{};
  /// By default `batch_size`.
  std::optional<std::int64_t> validation_batch_size{};
  /// Validates after every so many epochs, or after those listed, counting from 1.
  std::variant<std::int64_t, Ints> validation_freq = 1;
  Console console{};
};

/// As in `FitOptions`.
struct EvaluateOptions {
  std::optional<std::int64_t> batch_size{};
  std::int64_t verbose = 1;
  Nest sample_weight{};
  std::optional<std::int64_t> steps{};
  Callbacks callbacks{};
  Console console{};
};

/// As in `FitOptions`.
struct PredictOptions {
  std::optional<std::int64_t> batch_size{};
  std::int64_t verbose = 1;
  std::optional<std::int64_t> steps{};
  Callbacks callbacks{};
  Console console{};
};

}  // namespace tideflow
