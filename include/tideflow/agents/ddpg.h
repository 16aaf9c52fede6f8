#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/agents/network_source.h"
#include "tideflow/agents/off_policy.h"
#include "tideflow/nn/optimizer.h"

namespace tideflow::agents {

/// `OffPolicySettings` and `ReplayOptions` explain the fields from `discount` on.
struct DDPGOptions {
  std::optional<std::int64_t> seed{};
  /// Gives a flat action, which the agent passes through tanh.
  NetworkSource actor{};
  /// Gives one value for the list [observations, actions]. A `Sequential` gets them joined.
  NetworkSource critic{};
  /// The ReLU layers of the default networks.
  Ints hidden_units = {128, 128};
  /// By default Adam at `learning_rate`, 0.001.
  Ref<Optimizer> actor_optimizer{};
  Ref<Optimizer> critic_optimizer{};
  std::optional<LearningRate> learning_rate{};
  /// By default Gaussian noise of 0.1.
  Ref<Exploration> exploration{};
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

/// The deep deterministic policy gradient, for actions that have bounded boxes or bits.
class DDPG : public OffPolicyAgent {
 public:
  using Options = DDPGOptions;

  /// Throws ValueError for other actions, for a network that does not fit, and for an option out of
  /// range.
  explicit DDPG(const Ref<Environment>& environment, const Options& options = {});

  Layer& actor() const { return *actor_; }
  Layer& critic() const { return *critic_; }
  Optimizer& actor_optimizer() const { return optimizers_.actor; }
  Optimizer& critic_optimizer() const { return optimizers_.critic; }

 protected:
  Tensor greedy_outputs(const Tensor& outputs) const override;
  Tensor collect(const Tensor& observations) override;
  Nest train(const Transitions& batch) override;

 private:
  ActorCriticOptimizers optimizers_;
  Layer* actor_;
  Layer* critic_;
  Layer* target_actor_;
  Layer* target_critic_;
};

}  // namespace tideflow::agents
