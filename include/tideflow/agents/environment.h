#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tideflow/agents/space.h"
#include "tideflow/runtime/module.h"

namespace tideflow::agents {

/// What an action led to.
struct Step {
  Nest observation;
  double reward = 0;
  /// The task has ended, and no further reward would come.
  bool terminated = false;
  /// The episode was cut short, as by a time limit. Agents count on the rewards that would follow.
  bool truncated = false;
};

/// A task. Its code runs outside any trace, tape or random stream of the agent's, so it may train
/// models of its own.
class Environment : public Module {
 public:
  Environment(Space observation_space, Space action_space)
      : observation_space_(std::move(observation_space)), action_space_(std::move(action_space)) {}

  const Space& observation_space() const { return observation_space_; }
  const Space& action_space() const { return action_space_; }

  /// Begins an episode, and returns its first observation. A seed restarts the random numbers.
  virtual Nest reset(std::optional<std::int64_t> seed) = 0;
  virtual Step step(const Nest& action) = 0;

  /// Another of its class, for a worker or for evaluation. Null if there can be only one.
  virtual Ref<Environment> clone() const { return {}; }
  /// Whether its variables hold all its state. An episode can then go on from a checkpoint, and
  /// from one call of `learn` to the next.
  virtual bool is_resumable() const { return false; }
  /// A model that it trains is none of the agent's weights.
  bool is_part_of_parent() const override { return false; }

 private:
  Space observation_space_;
  Space action_space_;
};

}  // namespace tideflow::agents
