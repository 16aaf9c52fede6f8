#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tideflow/agents/agent.h"
#include "tideflow/agents/network_source.h"
#include "tideflow/nn/optimizer.h"

namespace tideflow::agents {

class ActionDistribution;

struct A3COptions {
  std::optional<std::int64_t> seed{};
  /// Gives one number for each of a flat action: a logit for a choice or a bit, and for an element
  /// of a box its mean, with the bounds at -1 and 1.
  NetworkSource actor{};
  /// Gives the value of an observation. It may share layers with the actor.
  NetworkSource critic{};
  /// The tanh layers of the default networks.
  Ints hidden_units = {64, 64};
  /// By default Adam at `learning_rate`, 0.0005, with an `epsilon` of 1e-5.
  Ref<Optimizer> optimizer{};
  std::optional<LearningRate> learning_rate{};
  /// Each has a clone of the environment.
  std::int64_t workers = 4;
  /// A2C: the workers take turns on the calling thread, and one update takes all their rollouts.
  /// Such a run repeats bit for bit.
  bool synchronous = false;
  /// The steps that a worker takes for one update. Their returns reach to the last of them.
  std::int64_t rollout_steps = 64;
  double discount = 0.99;
  double value_weight = 0.5;
  double entropy_weight = 0.0;

  /// Those that are plain data.
  Fields fields();
};

/// Advantage actor-critic, for actions of any space. Workers on threads of their own update the
/// same weights, and none waits for another, so no two runs are alike.
class A3C : public Agent {
 public:
  using Options = A3COptions;

  /// Throws ValueError if the environment has no clone, for a network that does not fit, and for an
  /// option out of range.
  explicit A3C(const Ref<Environment>& environment, const Options& options = {});

  Layer& actor() const { return *actor_; }
  Layer& critic() const { return *critic_; }
  Optimizer& optimizer() const { return optimizer_; }

 protected:
  void advance(std::int64_t until, Report& report) override;
  std::string reason_for_no_update() const override;

 private:
  struct Worker {
    Collector* collector;
    ReplayBuffer* rollout;
    TypedFunction<Tensor, const Tensor&> collect;
  };

  ActionDistribution policy_for(const Tensor& outputs) const;
  Worker add_worker();
  void compile_updates();
  TypedFunction<Nest> compile_update(std::span<const Worker> workers);
  Nest train(const Transitions& batch);
  /// Returns the agent's count of steps.
  std::int64_t take_step(std::size_t worker, Report& report);
  void take_turns(std::int64_t until, Report& report);
  void trace_for_workers() const;
  void run_workers(std::int64_t until, Report& report);

  bool synchronous_;
  ReplayOptions rollout_;
  double value_weight_;
  double entropy_weight_;
  Optimizer& optimizer_;
  Layer* actor_;
  Layer* critic_;
  /// For the elements of boxes. Undefined if there are none.
  Variable log_stddev_;
  std::vector<Worker> workers_;
  /// One for each worker, or one for all.
  std::vector<TypedFunction<Nest>> updates_;
  bool are_updates_current_ = false;
};

}  // namespace tideflow::agents
