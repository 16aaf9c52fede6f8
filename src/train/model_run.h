#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "runtime/thread_state.h"
#include "tideflow/runtime/context.h"
#include "tideflow/train/model.h"
#include "train/epoch_reader.h"
#include "train/run_state.h"
#include "train/split_step.h"

namespace tideflow {

/// One call of `fit`, `evaluate`, `predict` or their kin, unseen by any tape.
class Model::Run {
 public:
  /// Throws StateError if the model cannot do this now.
  Run(Model& model, Phase phase, std::string_view method);

  /// Null unless there are several workers.
  distribute::Job* job() const { return strategy_.job(); }
  /// Gives the model, and the seeds of the data, the chief's values.
  void follow_chief(std::initializer_list<Examples> data) const;

  /// Runs `work`, which may reset and update the metrics. Inside another run, as from a callback,
  /// it then gives them and the evaluation's random stream their old values again.
  void using_metrics(const std::function<void()>& work);

  /// Runs the step of this phase, with the random stream that belongs to it.
  Nest step(Phase phase, const Nest& batch, bool rows_vary);
  /// One step of training or evaluation, with metrics that start afresh.
  Logs logs_of_batch(Phase phase, const Batch& batch);
  /// Traces the training step for a batch, which builds the model and its metrics. Nothing is run.
  void build_for(const std::optional<Nest>& batch);
  /// The logs of one epoch, or nothing if the data gave no batch.
  std::optional<Logs> train_epoch(RunState& state, EpochReader& reader, CallbackList& callbacks);
  std::optional<Logs> evaluate(EpochReader& reader, Callback& callbacks);
  /// Whether the callbacks of any worker have asked to stop.
  bool is_stopping(Phase phase);
  /// `callbacks` may be null.
  Nest predict(EpochReader& reader, Callback* callbacks);

 private:
  void note_batch(Phase phase, const Nest& batch);

  Model& model_;
  EagerScope eager_;
  distribute::Strategy strategy_;
  SplitStep split_step_{model_, strategy_};
  /// A callback may create variables on the chief alone.
  Override<Mirror*> unmirrored_{thread_state().mirror, nullptr};
  std::array<bool, 2> has_noted_batch_{};
};

}  // namespace tideflow
