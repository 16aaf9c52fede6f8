#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tideflow/train/model.h"
#include "train/compiled_step.h"

namespace tideflow::federated {

/// What one client does with the model. Any number may do it at once, each on its own copies of the
/// variables, so they share the layers and the compiled steps.
class LocalWork {
 public:
  LocalWork(Model& model, std::int64_t batch_size, double proximal_strength)
      : model_(model), batch_size_(batch_size), proximal_strength_(proximal_strength) {}

  struct Result {
    /// In one pass.
    std::int64_t examples = 0;
    /// What the last step returned, unless that was just the model's metrics.
    Nest own_logs{};
  };
  /// Makes so many passes, with metrics and optimizers that start afresh.
  Result run(Phase phase, const Examples& examples, std::int64_t epochs);

  // The rest are for the server, before the clients start.

  /// Whether a step has run since the model last changed, and so built all that it needs.
  bool is_rehearsed(Phase phase) const;
  /// Runs one, if there is a batch. The caller has copies of the variables.
  void rehearse(Phase phase, const Examples& examples);
  /// The present weights are those that FedProx pulls towards.
  void anchor_weights();

 private:
  /// The model's revision, and its trainable weights.
  using Setup = std::pair<std::int64_t, std::vector<const Variable::State*>>;
  struct ForPhase {
    CompiledStep step;
    std::optional<Setup> rehearsed{};
  };

  Setup present_setup() const;
  Nest step(Phase phase, const Nest& batch);
  const Variable& anchor_of(const Variable& weight);

  Model& model_;
  std::int64_t batch_size_;
  double proximal_strength_;
  std::array<ForPhase, 2> phases_{{{CompiledStep("train_step")}, {CompiledStep("test_step")}}};
  std::mutex anchors_mutex_;
  std::unordered_map<std::shared_ptr<Variable::State>, Variable> anchors_;
};

}  // namespace tideflow::federated
