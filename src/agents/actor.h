#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/agents/environment.h"
#include "tideflow/agents/replay.h"

namespace tideflow::agents {

struct Episode {
  double total_reward = 0;
  std::int64_t steps = 0;
};

/// Takes one environment through its episodes, checks what it returns, and remembers the steps.
class Actor : public Module {
 public:
  /// The agent keeps `environment` and `memory` alive.
  Actor(Environment& environment, ReplayBuffer& memory, std::int64_t seed);

  Environment& environment() const { return environment_; }
  const RandomStream& random() const { return random_; }

  /// What to act on, as it is stored. Begins an episode if need be.
  Tensor observe();
  bool is_at_start() const;
  /// Returns the episode if this ends it. If anything throws, the episode is abandoned.
  std::optional<Episode> step(const Nest& action, const Tensor& stored_action);
  /// The next one starts from a seed, since the environment's random numbers are not ours to know.
  void abandon_episode();

  /// Between these two others may use the environment. The episode goes on only if none has.
  void pause();
  void resume();

 private:
  Environment& environment_;
  ReplayBuffer& memory_;
  RandomStream random_;
  Variable phase_;
  Variable observation_;
  Variable total_reward_;
  Variable steps_;
  Variable environment_checksum_;
};

/// These give the observation as it is stored, and throw if the environment breaks its promises.
Tensor checked_start(const Environment& environment, const Nest& observation);
Tensor checked_outcome(const Environment& environment, const Step& outcome, std::int64_t step);

}  // namespace tideflow::agents
