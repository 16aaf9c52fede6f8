// Two small tasks, with the dynamics and rewards of Gymnasium's. Their first states have the same
// distribution, but a seed gives other ones.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "tideflow/agents/environment.h"

namespace tideflow::agents {

/// A task whose state is a few numbers, under a time limit.
class ClassicControl : public Environment {
 public:
  Nest reset(std::optional<std::int64_t> seed) override;
  /// Throws ValueError for an action that does not fit, and StateError unless an episode is under
  /// way.
  Step step(const Nest& action) override;
  bool is_resumable() const override { return true; }

  /// Gymnasium's `state`, as float64. Assign to it after `reset` to start from elsewhere.
  const Variable& physics() const { return physics_; }
  std::int64_t max_episode_steps() const { return max_episode_steps_; }

 protected:
  struct Outcome {
    double reward = 0;
    bool terminated = false;
  };

  /// Episodes start from states that are uniform within `start_limits` of zero.
  ClassicControl(Space observation_space, Space action_space, Tensor start_limits,
                 std::int64_t max_episode_steps);

  /// `action` is flat.
  virtual Outcome advance(std::span<double> state, std::span<const float> action) const = 0;
  virtual Tensor observe(std::span<const double> state) const = 0;

 private:
  Tensor start_limits_;
  std::int64_t max_episode_steps_;
  RandomStream random_;
  Variable physics_;
  /// Zero unless an episode is under way.
  Variable steps_left_;
};

/// CartPole-v1: push a cart left (0) or right (1) to keep a pole upright. Each step earns 1.
class CartPole : public ClassicControl {
 public:
  explicit CartPole(std::int64_t max_episode_steps = 500);
  Ref<Environment> clone() const override { return CartPole(max_episode_steps()); }

 protected:
  Outcome advance(std::span<double> state, std::span<const float> action) const override;
  Tensor observe(std::span<const double> state) const override;
};

/// Pendulum-v1: swing a pendulum up with a torque in [-2, 2]. Angle, speed and torque all cost.
class Pendulum : public ClassicControl {
 public:
  explicit Pendulum(std::int64_t max_episode_steps = 200);
  Ref<Environment> clone() const override { return Pendulum(max_episode_steps()); }

 protected:
  Outcome advance(std::span<double> state, std::span<const float> action) const override;
  Tensor observe(std::span<const double> state) const override;
};

}  // namespace tideflow::agents
