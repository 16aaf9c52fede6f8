#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/agents/environment.h"

namespace tideflow::agents {

/// An agent's greedy policy as it was exported. Any number of threads may use it.
class Policy {
 public:
  /// Throws ValueError for an observation that does not fit.
  Nest act(const Nest& observation) const;

  const Space& observation_space() const { return observation_space_; }
  const Space& action_space() const { return action_space_; }
  /// How many steps the agent had taken.
  std::int64_t step() const { return step_; }
  /// The mean return for which `learn` exported it, if it was evaluated.
  std::optional<double> score() const { return score_; }
  /// Such as "SAC with seed 0".
  const std::string& origin() const { return origin_; }

  /// Writes it again.
  void save(const std::filesystem::path& path) const;

 private:
  friend Policy load_policy(const std::filesystem::path& path);
  Policy(Ref<Module> saved, const Config& about);

  Ref<Module> saved_;
  Space observation_space_;
  Space action_space_;
  std::int64_t step_ = 0;
  std::optional<double> score_;
  std::string origin_;
};

/// Needs neither the agent nor the code of its networks. Throws as `saved_model::load` does, and
/// ValueError for a file that holds something else.
Policy load_policy(const std::filesystem::path& path);

struct EvaluationOptions {
  /// Decides the first states. By default 0, or for an agent one that follows from its own.
  std::optional<std::int64_t> seed{};
  /// For an environment that has no time limit of its own.
  std::optional<std::int64_t> max_episode_steps{};
};

using ActFunction = std::function<Nest(const Nest& observation)>;

/// The undiscounted return of each of some new episodes.
std::vector<double> evaluate(const Ref<Environment>& environment, const ActFunction& act,
                             std::int64_t episodes, const EvaluationOptions& options = {});
/// Throws ValueError if the policy is for actions of another space.
std::vector<double> evaluate(const Ref<Environment>& environment, const Policy& policy,
                             std::int64_t episodes, const EvaluationOptions& options = {});
/// The same for random actions, as a baseline.
std::vector<double> evaluate_random(const Ref<Environment>& environment, std::int64_t episodes,
                                    const EvaluationOptions& options = {});

}  // namespace tideflow::agents
