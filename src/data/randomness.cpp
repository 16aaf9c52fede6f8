#include "data/randomness.h"

#include <algorithm>
#include <utility>

#include "runtime/thread_state.h"
#include "runtime/variable_state.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/context.h"

namespace tideflow::data {
namespace {

/// The output function of SplitMix64.
std::uint64_t scrambled(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

std::int64_t passes_of(const Variable& stage) {
  return stage.state()->load().values<std::int64_t>()[1];
}

}  // namespace

std::int64_t draw_at(std::int64_t seed, std::int64_t position) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15U;
  const std::uint64_t start = scrambled(static_cast<std::uint64_t>(seed) + kGoldenRatio);
  return static_cast<std::int64_t>(
      scrambled(start + static_cast<std::uint64_t>(position) * kGoldenRatio));
}

Pass input_pass(const Pass& pass, std::int64_t index) {
  // Elements draw at positions from zero up.
  return {.seed = draw_at(pass.seed, -1 - index), .epoch = pass.epoch};
}

Randomness with_random_stage(Randomness upstream, std::optional<std::int64_t> seed) {
  const EagerScope eager;
  // A traced function may describe a dataset, though it may not keep creating weights.
  const Override uncounted(thread_state().variables_created, std::size_t{0});
  if (!seed) seed = seed_of(RandomStream::split_from_current().state());
  upstream.stages.emplace_back(constant<std::int64_t>({*seed, 0}),
                               VariableOptions{.name = "dataset_seed", .trainable = false});
  upstream.stages.back().state()->counts_draws = true;
  return upstream;
}

Randomness merged(Randomness first, const Randomness& second) {
  for (const Variable& stage : second.stages) {
    if (!contains(first.stages, stage)) first.stages.push_back(stage);
  }
  first.reshuffles = first.reshuffles || second.reshuffles;
  return first;
}

std::int64_t seed_of(const Variable& stage) {
  return stage.state()->load().values<std::int64_t>()[0];
}

std::int64_t joint_seed(const Randomness& randomness) {
  std::int64_t seed = 0;
  for (const Variable& stage : randomness.stages) seed = draw_at(seed, seed_of(stage));
  return seed;
}

Pass begin_pass(const Randomness& randomness) {
  std::int64_t epoch = 0;
  for (const Variable& stage : randomness.stages) epoch = std::max(epoch, passes_of(stage));
  for (const Variable& stage : randomness.stages) {
    stage.state()->store(constant<std::int64_t>({seed_of(stage), epoch + 1}).array());
  }
  return {.seed = draw_at(joint_seed(randomness), epoch), .epoch = epoch};
}

std::int64_t OrderSeed::operator()(const Pass& pass) const {
  if (varies_ && !is_given_) return pass.seed;
  return draw_at(seed_of(stage_), varies_ ? pass.epoch : 0);
}

}  // namespace tideflow::data
