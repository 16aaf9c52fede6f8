#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "tideflow/train/compiled_metrics.h"
#include "tideflow/train/model.h"
#include "train/compiled_loss.h"
#include "train/compiled_step.h"
#include "train/training_progress.h"

namespace tideflow {

/// What a `Model` has beyond a `Network`.
struct Model::Training {
  CompiledStep& step(Phase phase) { return steps.at(static_cast<std::size_t>(phase)); }
  std::atomic<bool>& stops(Phase phase) { return stopping.at(static_cast<std::size_t>(phase)); }
  /// For saving: the first batch of the latest run, without its data. None before there is one.
  Nest& last_batch(Phase phase) { return batches.at(static_cast<std::size_t>(phase)); }

  Ref<Optimizer> optimizer;
  /// These two are null until `compile`. The progress outlasts later ones.
  Ref<metrics::Mean> mean_loss;
  Ref<TrainingProgress> progress;
  /// These two are null if `compile` was given none.
  std::unique_ptr<CompiledLoss> loss;
  Ref<CompiledMetrics> compiled_metrics;
  bool run_eagerly = false;
  distribute::Strategy strategy = distribute::Strategy::current();
  bool has_followed_chief = false;
  /// Rises whenever the traces are forgotten, for those who keep traces of their own.
  std::int64_t revision = 0;

  std::array<CompiledStep, 3> steps = {CompiledStep("train_step"), CompiledStep("test_step"),
                                       CompiledStep("predict_step")};
  std::array<std::atomic<bool>, 3> stopping{};
  /// How many calls that change the metrics are under way, one inside the other.
  int open_runs = 0;
  std::array<Nest, 2> batches{};
};

/// The state of all metrics that the model reports or holds. One may be listed twice.
Variables variables_of_metrics(const Model& model);

/// For the parts of the library that save and resume models.
struct ModelAccess {
  using Training = Model::Training;

  static Training& training(const Model& model) { return *model.training_; }
};

}  // namespace tideflow
