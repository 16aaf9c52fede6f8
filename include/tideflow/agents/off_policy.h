#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tideflow/agents/agent.h"
#include "tideflow/agents/exploration.h"
#include "tideflow/nn/optimizer.h"

namespace tideflow::agents {

/// The options that DQN, DDPG and SAC share. Each has defaults of its own.
struct OffPolicySettings {
  template <class Options>
  static OffPolicySettings of(std::string_view agent, bool chooses, const Options& options) {
    return {.agent = agent,
            .chooses = chooses,
            .replay = {options.replay_capacity, options.n_step, options.discount},
            .batch_size = options.batch_size,
            .warmup_steps = options.warmup_steps,
            .train_every = options.train_every,
            .gradient_steps = options.gradient_steps,
            .tau = options.tau,
            .target_update_every = options.target_update_every};
  }

  /// Its name, and whether its actions are choices.
  std::string_view agent;
  bool chooses;
  ReplayOptions replay;
  std::int64_t batch_size;
  /// Actions are random for so many steps, and no update is made.
  std::int64_t warmup_steps;
  /// After that, every `train_every` steps it makes `gradient_steps` updates.
  std::int64_t train_every;
  std::int64_t gradient_steps;
  /// Every so many updates the targets move by `tau` of the way. 1 copies.
  double tau;
  std::int64_t target_update_every;
};

struct ActorCriticOptimizers {
  Optimizer& actor;
  Optimizer& critic;
};

/// An agent that learns from replayed steps.
class OffPolicyAgent : public Agent {
 public:
  /// Observations are as the networks take them, but those of a uint8 `Box` stay uint8. Actions are
  /// int64 choices from 0, or else flat and in [-1, 1].
  ReplayBuffer& replay() const { return replay_; }
  /// Samples, and updates all networks and targets, in one compiled step. Throws StateError if the
  /// replay is empty, and NumericsError if a loss is not finite.
  Figures update();
  /// Null for SAC.
  Exploration* exploration() const { return exploration_; }

 protected:
  OffPolicyAgent(const Ref<Environment>& environment, std::optional<std::int64_t> seed,
                 Config config, const OffPolicySettings& settings);

  /// Makes `target` follow `source`.
  void add_target(Layer& target, Layer& source);
  /// Throws ValueError if it is for another kind of action.
  void add_exploration(const Ref<Exploration>& exploration);

  /// The two that are traced. Actions are as in `replay()`, and figures are a dict of scalars.
  virtual Tensor collect(const Tensor& observations) = 0;
  virtual Nest train(const Transitions& batch) = 0;

  void advance(std::int64_t until, Report& report) final;
  std::string reason_for_no_update() const final;
  Figures levels() const final;

 private:
  Nest action_for(const Tensor& stored) const;
  Tensor random_action() const;
  TypedFunction<Nest, bool> compile_update();
  Figures run_update();

  OffPolicySettings settings_;
  ReplayBuffer& replay_;
  Collector& collector_;
  RandomStream random_;
  Exploration* exploration_ = nullptr;
  std::vector<std::pair<Layer*, Layer*>> targets_;
  TypedFunction<Tensor, const Tensor&, bool> collect_;
  TypedFunction<Nest, bool> update_;
};

}  // namespace tideflow::agents
