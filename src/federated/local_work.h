#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "tideflow/train/model.h"
#include "train/compiled_step.h"

namespace tideflow::federated {

/// What one client does with the model. Any number may do it at once, each on its own copies of the
/// variables, so they share the layers and the compiled steps.
class LocalWork {
 public:
  LocalWork(Model& model, std::int64_t batch_size, double proximal_strength)
      : model_(model), batch_size_(batch_size), proximal_strength_(proximal_strength) {}

  /// Resets the metrics, and makes so many passes. Returns the number of examples in one.
  std::int64_t run(Phase phase, const Examples& examples, std::int64_t epochs);
  /// One step, which builds all that is built on first use. False if there was no batch.
  bool rehearse(Phase phase, const Examples& examples);

  /// For the server, before a round: the present weights are those that FedProx pulls towards.
  void anchor_weights();

 private:
  void step(Phase phase, const Nest& batch);
  const Variable& anchor_of(const Variable& weight);

  Model& model_;
  std::int64_t batch_size_;
  double proximal_strength_;
  std::array<CompiledStep, 2> steps_ = {CompiledStep("train_step"), CompiledStep("test_step")};
  std::mutex anchors_mutex_;
  std::unordered_map<std::shared_ptr<Variable::State>, Variable> anchors_;
};

}  // namespace tideflow::federated
