#include "tideflow/agents/replay.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "agents/checks.h"
#include "agents/counters.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/context.h"

namespace tideflow::agents {
namespace {

constexpr std::string_view kReplay = "ReplayBuffer";

/// What follows a step.
constexpr std::int32_t kGoesOn = 0;
constexpr std::int32_t kTruncated = 1;
constexpr std::int32_t kTerminated = 2;

ReplayOptions checked(const ReplayOptions& options) {
  require_at_least(kReplay, "capacity", options.capacity);
  require_at_least(kReplay, "n_step", options.n_step);
  require_up_to(kReplay, "discount", options.discount, 1);
  if (options.n_step > options.capacity) {
    fail<ValueError>(kReplay, "`n_step` is {}, but the capacity only {}.", options.n_step,
                     options.capacity);
  }
  return options;
}

Tensor empty_column(std::int64_t rows, const TensorSpec& spec) {
  const EagerScope eager;
  Ints sizes = spec.shape.sizes();
  sizes.insert(sizes.begin(), rows);
  return composed(kReplay, [&] { return zeros(Shape(sizes), spec.dtype); });
}

Tensor as_row(std::string_view name, const Tensor& given, const Variable& column) {
  const TensorSpec spec{Ints(column.shape().begin() + 1, column.shape().end()), column.dtype()};
  const Tensor row = composed(kReplay, [&] { return given.adapted_to(spec.dtype); });
  if (row.spec() == spec) return row;
  fail<ValueError>(kReplay, "the {} is {}, but the buffer keeps {}.", name, row.spec(), spec);
}

Function compile_writing(const Variable& added, const Variables& columns) {
  const auto write = [=](const Nest& row) {
    const Tensor position = added;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      scatter_update(columns[i], position % columns[i].shape()[0], row.at(i));
    }
    added.assign(position + 1);
    return Nest();
  };
  return Function(write, {.name = "ReplayBuffer.add"});
}

/// Unless it is a true end. In an empty buffer this marks a row that will be written first.
void set_last_ending(const Variable& endings, const Tensor& added, std::int32_t ending) {
  const Tensor last = (added - 1) % endings.shape()[0];
  const Tensor present = gather(endings, last);
  scatter_update(endings, last, where(present == kTerminated, present, ending));
}

}  // namespace

Tensor Transitions::targets(const Tensor& next_values) const {
  // Or else values [batch, 1] would broadcast to a matrix.
  const Tensor values = composed(
      "targets", [&] { return reshape(next_values.adapted_to(rewards.dtype()), dims(rewards)); });
  return rewards + multiply_no_nan(values, discounts);
}

ReplayBuffer::ReplayBuffer(const TensorSpec& observation, const TensorSpec& action,
                           const ReplayOptions& options)
    : options_(checked(options)),
      added_(add_state(*this, "added", scalar(0, int64))),
      observations_(add_state(*this, "observations", empty_column(options.capacity, observation))),
      actions_(add_state(*this, "actions", empty_column(options.capacity, action))),
      rewards_(add_state(*this, "rewards", empty_column(options.capacity, {}))),
      next_observations_(
          add_state(*this, "next_observations", empty_column(options.capacity, observation))),
      endings_(add_state(*this, "endings", empty_column(options.capacity, {{}, int32}))),
      write_(compile_writing(added_,
                             {observations_, actions_, rewards_, next_observations_, endings_})) {}

void ReplayBuffer::add(const Transition& transition) {
  if (!(std::abs(transition.reward) <= std::numeric_limits<float>::max())) {
    fail<NumericsError>(kReplay, "the reward is {}.", transition.reward);
  }
  const std::int32_t cut = transition.truncated ? kTruncated : kGoesOn;
  write_(Tensors{as_row("observation", transition.observation, observations_),
                 as_row("action", transition.action, actions_),
                 Tensor(scalar_array(static_cast<float>(transition.reward))),
                 as_row("next observation", transition.next_observation, next_observations_),
                 Tensor(scalar_array(transition.terminated ? kTerminated : cut))});
}

void ReplayBuffer::end_episode() { set_last_ending(endings_, added_, kTruncated); }

void ReplayBuffer::reopen_episode() { set_last_ending(endings_, added_, kGoesOn); }

Transitions ReplayBuffer::sample(std::int64_t batch_size, const RandomSource& source) const {
  require_at_least(kReplay, "batch_size", batch_size);
  if (executing_eagerly() && added() == 0) fail<StateError>(kReplay, "it is empty.");
  const Tensor end = added_;
  const Tensor oldest = maximum(end - options_.capacity, 0);
  return stretches_from(
      random::uniform({batch_size}, {.minval = oldest, .maxval = end, .dtype = int64}, source));
}

Transitions ReplayBuffer::latest(std::int64_t count) const {
  require_at_least(kReplay, "count", count, 0);
  if (const std::int64_t most = executing_eagerly() ? size() : options_.capacity; count > most) {
    fail<ValueError>(kReplay, "it has only {} steps, but was asked for {}.", most, count);
  }
  return stretches_from(added_ + range(-count, 0, 1, int64));
}

Transitions ReplayBuffer::stretches_from(const Tensor& positions) const {
  const auto [capacity, n_step, discount] = options_;
  const Tensor first = positions % capacity;
  Tensor last = first;
  Tensor rewards = gather(rewards_, first);
  Tensor discounts = scalar(discount, float32);
  if (n_step > 1) {
    std::vector<float> powers;
    for (std::int64_t k = 0; k <= n_step; ++k)
      powers.push_back(static_cast<float>(std::pow(discount, k)));
    const Tensor window = expand_dims(positions, 1) + range(n_step, int64);
    const Tensor rows = window % capacity;
    // What follows the newest step in the ring is the oldest.
    const Tensor ends = (gather(endings_, rows) != kGoesOn) | (window + 1 >= added_);
    const Tensor counts = cumsum(cast(ends, int32), 1, {.exclusive = true}) == 0;
    const Tensor weights = constant(powers)[Slice{.stop = -1}];
    const Tensor steps = reduce_sum(cast(counts, int64), 1);
    rewards = reduce_sum(where(counts, gather(rewards_, rows) * weights, 0), 1);
    discounts = gather(constant(powers), steps);
    last = (positions + steps - 1) % capacity;
  }
  return {gather(observations_, first), gather(actions_, first), rewards,
          gather(next_observations_, last),
          where(gather(endings_, last) == kTerminated, 0, discounts)};
}

std::int64_t ReplayBuffer::size() const { return std::min(added(), options_.capacity); }

std::int64_t ReplayBuffer::added() const { return number_in<std::int64_t>(added_); }

}  // namespace tideflow::agents
