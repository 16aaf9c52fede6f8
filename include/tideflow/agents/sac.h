#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tideflow/agents/network_source.h"
#include "tideflow/agents/off_policy.h"
#include "tideflow/nn/optimizer.h"

namespace tideflow::agents {

/// `OffPolicySettings` and `ReplayOptions` explain the fields from `discount` on.
struct SACOptions {
  std::optional<std::int64_t> seed{};
  /// Gives the means of a flat action, and then the logarithms of their standard deviations. The
  /// agent passes a draw through tanh.
  NetworkSource actor{};
  /// Gives one value for the list [observations, actions]. A `Sequential` gets them joined.
  NetworkSource critic{};
  /// The ReLU layers of the default networks.
  Ints hidden_units = {128, 128};
  /// By default Adam at `learning_rate`, 0.001, which is also the temperature's.
  Ref<Optimizer> actor_optimizer{};
  Ref<Optimizer> critic_optimizer{};
  std::optional<LearningRate> learning_rate{};
  /// The weight of the entropy, at first.
  double temperature = 1;
  bool learn_temperature = true;
  /// What a learned temperature aims for. By default minus the size of a flat action.
  std::optional<double> target_entropy{};
  double discount = 0.99;
  std::int64_t n_step = 1;
  std::int64_t replay_capacity = 200'000;
  std::int64_t batch_size = 128;
  std::int64_t warmup_steps = 1000;
  std::int64_t train_every = 1;
  std::int64_t gradient_steps = 1;
  double tau = 0.005;
  std::int64_t target_update_every = 1;

  /// Those that are plain data.
  Fields fields();
};

/// Soft actor-critic with twin critics, for actions that have bounded boxes or bits.
class SAC : public OffPolicyAgent {
 public:
  using Options = SACOptions;

  /// Throws ValueError for other actions, for a network that does not fit, and for an option out of
  /// range.
  explicit SAC(const Ref<Environment>& environment, const Options& options = {});

  Layer& actor() const { return *actor_; }
  const std::array<Layer*, 2>& critics() const { return critics_; }
  Tensor temperature() const;
  Optimizer& actor_optimizer() const { return optimizers_.actor; }
  Optimizer& critic_optimizer() const { return optimizers_.critic; }

 protected:
  Tensor greedy_outputs(const Tensor& outputs) const override;
  Tensor collect(const Tensor& observations) override;
  Nest train(const Transitions& batch) override;

 private:
  double target_entropy_;
  double first_temperature_;
  ActorCriticOptimizers optimizers_;
  /// These two are there only if the temperature is learned.
  Optimizer* temperature_optimizer_ = nullptr;
  Variable log_temperature_;
  Layer* actor_;
  std::array<Layer*, 2> critics_{};
  std::array<Layer*, 2> target_critics_{};
};

}  // namespace tideflow::agents
