#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/agents/network_source.h"
#include "tideflow/agents/off_policy.h"
#include "tideflow/nn/optimizer.h"

namespace tideflow::agents {

/// `OffPolicySettings` and `ReplayOptions` explain the fields from `discount` on.
struct DQNOptions {
  std::optional<std::int64_t> seed{};
  /// Gives one Q-value for each action. By default ReLU layers of `hidden_units`, under
  /// a dueling head.
  NetworkSource network{};
  Ints hidden_units = {128, 128};
  /// By default Adam at `learning_rate`, 0.0005.
  Ref<Optimizer> optimizer{};
  std::optional<LearningRate> learning_rate{};
  /// By default epsilon-greedy, from 1 to 0.05 over 20,000 steps.
  Ref<Exploration> exploration{};
  /// Whether the network that learns picks the next action, and the target only values it.
  bool double_q = true;
  /// The loss is half the squared error. With this it grows in a line from there on, which suits
  /// clipped rewards but also mutes the rare steps that end an episode.
  std::optional<double> huber_delta{};
  double discount = 0.99;
  std::int64_t n_step = 10;
  std::int64_t replay_capacity = 100'000;
  std::int64_t batch_size = 128;
  std::int64_t warmup_steps = 1000;
  std::int64_t train_every = 4;
  std::int64_t gradient_steps = 1;
  double tau = 1;
  std::int64_t target_update_every = 100;

  /// Those that are plain data.
  Fields fields();
};

/// Deep Q-learning, for `Discrete` actions.
class DQN : public OffPolicyAgent {
 public:
  using Options = DQNOptions;

  /// Throws ValueError for other actions, for a network that does not fit, and for an option out of
  /// range.
  explicit DQN(const Ref<Environment>& environment, const Options& options = {});

  Layer& network() const { return *network_; }
  Optimizer& optimizer() const { return optimizer_; }
  Layer& target_network() const { return *target_network_; }

 protected:
  Tensor collect(const Tensor& observations) override;
  Nest train(const Transitions& batch) override;

 private:
  bool double_q_;
  std::optional<double> huber_delta_;
  Optimizer& optimizer_;
  Layer* network_;
  Layer* target_network_;
};

}  // namespace tideflow::agents
