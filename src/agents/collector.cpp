#include "agents/collector.h"

#include <zlib.h>

#include <cmath>
#include <limits>

#include "agents/counters.h"
#include "agents/space_impl.h"
#include "runtime/apply.h"
#include "tideflow/ops/creation.h"

namespace tideflow::agents {
namespace {

/// Where a collector is.
constexpr std::int32_t kNeedsSeed = 0;
constexpr std::int32_t kInEpisode = 1;
constexpr std::int32_t kBetweenEpisodes = 2;

/// After so many in a row, the user hears of it.
constexpr int kManyCuts = 5;

/// Changes if anyone uses either.
std::int64_t checksum_of(const Environment& environment, const ReplayBuffer& memory) {
  auto checksum = static_cast<std::uint32_t>(memory.added());
  for (const auto& [path, values] : environment.state()) {
    if (values.size() == 0 || values.dtype() == DType::string) continue;
    checksum = crc32_z(checksum, static_cast<const Bytef*>(values.data()), values.spec().bytes());
  }
  return checksum;
}

}  // namespace

Tensor checked_start(const Environment& environment, const Nest& observation) {
  return composed("The environment's `reset`",
                  [&] { return stored_observation(environment.observation_space(), observation); });
}

Tensor checked_outcome(const Environment& environment, const Step& outcome, std::int64_t step) {
  try {
    if (!(std::abs(outcome.reward) <= std::numeric_limits<float>::max())) {
      throw NumericsError(fmt::format("the reward is {}.", outcome.reward));
    }
    return stored_observation(environment.observation_space(), outcome.observation);
  } catch (Error& error) {
    error.attribute_to(fmt::format("The environment's `step`, at step {} of an episode", step), "");
    throw;
  }
}

Collector::Collector(Environment& environment, ReplayBuffer& memory, std::int64_t seed)
    : environment_(environment),
      memory_(memory),
      random_(seed),
      phase_(add_state(*this, "phase", scalar(kNeedsSeed, int32))),
      total_reward_(add_state(*this, "total_reward", scalar(0, float64))),
      steps_(add_state(*this, "steps", scalar(0, int64))),
      checksum_(add_state(*this, "checksum", scalar(0, int64))) {
  const TensorSpec spec = stored_spec(environment.observation_space());
  observation_ = add_state(*this, "observation", zeros(spec.shape, spec.dtype));
  add("random", random_.state());
}

Tensor Collector::observe() {
  const auto phase = number_in<std::int32_t>(phase_);
  if (phase == kInEpisode) return observation_;
  abandon_episode();
  memory_.end_episode();
  const auto seed =
      phase == kNeedsSeed ? std::optional(small_seed_from(random_.next_key())) : std::nullopt;
  observation_.assign(checked_start(environment_, environment_.reset(seed)));
  set_number(total_reward_, 0.0);
  set_number(steps_, std::int64_t{0});
  set_number(phase_, kInEpisode);
  return observation_;
}

bool Collector::is_at_start() const { return number_in<std::int64_t>(steps_) == 0; }

std::optional<Episode> Collector::step(const Nest& action, const Tensor& stored_action) {
  abandon_episode();  // Unless all goes well.
  const Step outcome = environment_.step(action);
  const Episode episode{number_in<double>(total_reward_) + outcome.reward,
                        number_in<std::int64_t>(steps_) + 1};
  const Tensor next = checked_outcome(environment_, outcome, episode.steps);
  memory_.add(Transition{observation_, stored_action, outcome.reward, next, outcome.terminated,
                         outcome.truncated});
  observation_.assign(next);
  set_number(total_reward_, episode.total_reward);
  set_number(steps_, episode.steps);
  const bool has_ended = outcome.terminated || outcome.truncated;
  if (has_ended) cuts_in_a_row_ = 0;
  set_number(phase_, has_ended ? kBetweenEpisodes : kInEpisode);
  return has_ended ? std::optional(episode) : std::nullopt;
}

void Collector::abandon_episode() { set_number(phase_, kNeedsSeed); }

void Collector::cut_episode() {
  if (number_in<std::int32_t>(phase_) == kInEpisode && ++cuts_in_a_row_ == kManyCuts) {
    warn(
        "Episodes keep being cut short, so the agent never sees their ends. Each call of `learn` "
        "begins a new one, as does each evaluation that shares the environment. Take more steps "
        "between them.");
  }
  abandon_episode();
}

void Collector::pause() {
  memory_.end_episode();
  set_number(checksum_, checksum_of(environment_, memory_));
}

void Collector::resume(bool is_new_run) {
  const bool may_have_changed =
      is_new_run && (!environment_.is_resumable() ||
                     checksum_of(environment_, memory_) != number_in<std::int64_t>(checksum_));
  if (may_have_changed) cut_episode();
  if (number_in<std::int32_t>(phase_) == kInEpisode && !is_at_start()) memory_.reopen_episode();
}

}  // namespace tideflow::agents
