#pragma once

#include <cstdint>

#include "tideflow/ops/random.h"
#include "tideflow/runtime/function.h"
#include "tideflow/runtime/module.h"

namespace tideflow::agents {

struct Transition {
  Tensor observation;
  Tensor action;
  double reward = 0;
  Tensor next_observation;
  bool terminated = false;
  bool truncated = false;
};

/// A batch of stretches of up to `n_step` steps, none of which leaves its episode.
struct Transitions {
  /// Of the first step.
  Tensor observations;
  Tensor actions;
  /// The discounted sum over the stretch.
  Tensor rewards;
  /// After its last step.
  Tensor next_observations;
  /// What the value of that observation counts for: the discount to the power of the steps, or 0
  /// if the episode has terminated.
  Tensor discounts;

  /// `rewards + discounts * next_values`
  Tensor targets(const Tensor& next_values) const;
};

struct ReplayOptions {
  /// All of it is allocated at once, and saved in checkpoints.
  std::int64_t capacity = 100'000;
  std::int64_t n_step = 1;
  /// In [0, 1].
  double discount = 0.99;
};

/// The latest steps of one actor, in their order.
class ReplayBuffer : public Module {
 public:
  /// The specs are those of one observation and one action. Throws ValueError for an option out of
  /// range.
  ReplayBuffer(const TensorSpec& observation, const TensorSpec& action,
               const ReplayOptions& options = {});

  /// Overwrites the oldest step once it is full. Throws ValueError, and changes nothing, for a
  /// tensor of another spec or a reward that is not finite.
  void add(const Transition& transition);
  using Module::add;
  /// Makes the last step the end of its episode, as if it had been truncated.
  void end_episode();
  /// Undoes that, or a truncation.
  void reopen_episode();

  /// Uniformly, with replacement. It works in compiled functions. Throws if the buffer is empty.
  Transitions sample(std::int64_t batch_size, const RandomSource& source = {}) const;
  /// The stretches from the latest `count` steps, oldest first. There must be that many.
  Transitions latest(std::int64_t count) const;

  std::int64_t size() const;
  /// How many steps were ever added.
  std::int64_t added() const;
  const ReplayOptions& options() const { return options_; }

 private:
  /// `positions` count all steps that were ever added.
  Transitions stretches_from(const Tensor& positions) const;

  ReplayOptions options_;
  Variable added_;
  Variable observations_;
  Variable actions_;
  Variable rewards_;
  Variable next_observations_;
  Variable endings_;
  Function write_;
};

}  // namespace tideflow::agents
