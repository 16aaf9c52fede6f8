#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/agents/environment.h"
#include "tideflow/agents/policy.h"
#include "tideflow/agents/replay.h"
#include "tideflow/nn/layer.h"
#include "tideflow/nn/schedules.h"
#include "tideflow/train/callback.h"

namespace tideflow {

/// For the agents' `fields`. The general form would need a rate that can be made from nothing.
inline void read_option(const Nest& option, std::optional<LearningRate>& rate) {
  if (option.is_none()) return rate.reset();
  read_option(option, rate.emplace(0.0));
}

}  // namespace tideflow

namespace tideflow::agents {

class Collector;
class Report;

/// Periods count the agent's steps from its first. The end of a run also ends each period.
struct LearnOptions {
  /// For TensorBoard. Summaries of your networks and environment go there too.
  std::optional<std::filesystem::path> log_dir{};
  std::int64_t log_every = 1000;

  /// If the latest checkpoint there is ahead of the agent, the run goes on from it.
  std::optional<std::filesystem::path> checkpoint_dir{};
  std::int64_t checkpoint_every = 10'000;
  int checkpoints_to_keep = 3;

  /// By default never.
  std::optional<std::int64_t> eval_every{};
  std::int64_t eval_episodes = 10;
  /// As in `EvaluationOptions`.
  std::optional<std::int64_t> eval_max_episode_steps{};

  /// The one file to deploy. With `eval_every` it holds the policy that has evaluated best, and
  /// otherwise the latest, from every `export_every` steps (10,000).
  std::optional<std::filesystem::path> export_path{};
  std::optional<std::int64_t> export_every{};

  /// Whether to show a progress bar.
  bool verbose = true;
  Console console{};
};

/// What one call of `learn` did.
struct LearnResult {
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  /// Of the episodes that ended, while exploring.
  std::vector<double> returns{};
  /// By step, the mean return of each periodic evaluation.
  std::map<std::int64_t, double> evaluations{};
};

/// Losses and the like, by name.
using Figures = std::map<std::string, double>;

/// What all agents can do. All their state is in the module, so a `Checkpoint` can hold one.
///
///     tf::agents::SAC agent(tf::agents::Pendulum(), {.seed = 0});
///     agent.learn(20'000, {.log_dir = "logs", .checkpoint_dir = "checkpoints"});
///     agent.export_policy("policy.safetensors");
class Agent : public Module {
 public:
  Agent(Agent&&) = delete;
  ~Agent() override;

  /// Takes `steps` more steps in the environment. Those that it restores from `checkpoint_dir`
  /// count among them, so a program that is run again ends where it would have. It warns if no
  /// update has been made by then.
  ///
  /// What the environment throws passes through. An observation that does not fit throws
  /// ValueError, and a reward or a loss that is not finite NumericsError. Nothing is saved then.
  LearnResult learn(std::int64_t steps, const LearnOptions& options = {});

  /// The greedy action. It changes nothing, and any thread may ask.
  Nest act(const Nest& observation) const;
  /// The returns of `act`, on a clone of the environment if it has one.
  std::vector<double> evaluate(std::int64_t episodes = 10, const EvaluationOptions& options = {});
  /// Writes `act` as one file for `load_policy`, atomically.
  void export_policy(const std::filesystem::path& path) const;
  /// Loads a checkpoint that `learn` wrote, or the latest in a folder. The learning rates stay as
  /// they are, and the environment may be another with the same spaces. Throws NotFoundError if
  /// there is none.
  void restore(const std::filesystem::path& path);

  /// How many steps it has taken, and how many updates it has made.
  std::int64_t step() const;
  std::int64_t updates() const;
  std::int64_t seed() const;
  const Space& observation_space() const;
  const Space& action_space() const;

  Config config() const override;
  void visit_refs(const std::function<void(Module&)>& visit) const override;
  void clear_refs() override;

 protected:
  /// With no seed, one is drawn.
  Agent(const Ref<Environment>& environment, std::optional<std::int64_t> seed, Config config);

  /// Adds a collector that keeps its steps in `memory`. All but the first get a clone of the
  /// environment.
  Collector& add_collector(ReplayBuffer& memory);
  /// Names the network whose outputs, through `greedy_outputs`, give the greedy action.
  void set_policy_network(Layer& network);
  /// Whether weights were frozen or thawed since it was last asked. It is true the first time.
  bool has_other_trainables();
  const Variable& step_variable() const;
  const Variable& updates_variable() const;

  /// From a batch of the policy network's outputs, what `Space::from_outputs` takes.
  virtual Tensor greedy_outputs(const Tensor& outputs) const { return outputs; }
  /// Collects and updates until `report` has counted to `until`.
  virtual void advance(std::int64_t until, Report& report) = 0;
  /// For the warning: "inside its warm-up of 1000 steps".
  virtual std::string reason_for_no_update() const = 0;
  /// What is logged beside the figures of the updates.
  virtual Figures levels() const { return {}; }

 private:
  struct State;
  class Run;

  std::unique_ptr<State> state_;
};

/// The agent's greedy policy in another environment.
std::vector<double> evaluate(const Ref<Environment>& environment, const Agent& agent,
                             std::int64_t episodes, const EvaluationOptions& options = {});

}  // namespace tideflow::agents
