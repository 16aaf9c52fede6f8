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

/// One actor: it takes one environment through its episodes, checks what it returns, and remembers
/// the steps.
class Collector : public Module {
 public:
  /// The agent keeps `environment` and `memory` alive.
  Collector(Environment& environment, ReplayBuffer& memory, std::int64_t seed);

  Environment& environment() const { return environment_; }
  const RandomStream& random() const { return random_; }

  /// What to act on, as it is stored. Begins an episode if need be.
  Tensor observe();
  bool is_at_start() const;
  /// Returns the episode if this ends it. If anything throws, the episode is abandoned.
  std::optional<Episode> step(const Nest& action, const Tensor& stored_action);
  /// For someone else to use the environment.
  void cut_episode();

  /// Between these two the user may add to the memory, and between runs also use the environment.
  /// The episode goes on only if neither has happened.
  void pause();
  void resume(bool is_new_run);

 private:
  /// The next one starts from a seed, since the environment's random numbers are not ours to know.
  void abandon_episode();

  Environment& environment_;
  ReplayBuffer& memory_;
  RandomStream random_;
  Variable phase_;
  Variable observation_;
  Variable total_reward_;
  Variable steps_;
  Variable checksum_;
  int cuts_in_a_row_ = 0;
};

/// These give the observation as it is stored, and throw if the environment breaks its promises.
Tensor checked_start(const Environment& environment, const Nest& observation);
Tensor checked_outcome(const Environment& environment, const Step& outcome, std::int64_t step);

}  // namespace tideflow::agents
