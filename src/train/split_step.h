#pragma once

#include "tideflow/train/model.h"

namespace tideflow {

/// Runs a model's step on the replicas of a strategy, and gives what one replica would have.
class Model::SplitStep {
 public:
  SplitStep(Model& model, const distribute::Strategy& strategy)
      : model_(model), strategy_(strategy) {}

  /// Runs or compiles `body` for one replica's arguments.
  using Call =
      std::function<Nest(const Function::Body& body, const Nest& arguments, bool rows_vary)>;

  /// `batch` is the whole batch, or else comes from a distributed dataset.
  Nest operator()(Phase phase, const Function::Body& step, const Call& call, const Nest& batch,
                  bool rows_vary) const;

 private:
  Nest unsplit(const Function::Body& step, const Call& call, const Nest& batch,
               bool rows_vary) const;

  Model& model_;
  distribute::Strategy strategy_;
};

}  // namespace tideflow
