#include "tideflow/agents/classic_control.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "agents/checks.h"
#include "agents/counters.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"

namespace tideflow::agents {
namespace {

using std::numbers::pi;

constexpr double kTrackEnd = 2.4;
constexpr double kSteepestPole = 12 * 2 * pi / 360;
constexpr double kTopSpeed = 8;
constexpr float kTopTorque = 2;

Box within(const Tensor& limits) { return {-limits, limits}; }

Tensor as_observation(std::span<const double> numbers) {
  return constant(std::vector<float>(numbers.begin(), numbers.end()));
}

}  // namespace

ClassicControl::ClassicControl(Space observation_space, Space action_space, Tensor start_limits,
                               std::int64_t max_episode_steps)
    : Environment(std::move(observation_space), std::move(action_space)),
      start_limits_(std::move(start_limits)),
      max_episode_steps_(max_episode_steps),
      random_(RandomStream::split_from_current()),
      physics_(add_state(*this, "physics", zeros_like(start_limits_))),
      steps_left_(add_state(*this, "steps_left", scalar(0, int64))) {
  require_at_least("Environment", "max_episode_steps", max_episode_steps);
  add("random", random_.state());
}

Nest ClassicControl::reset(std::optional<std::int64_t> seed) {
  if (seed) random_.reset(*seed);
  const Tensor start = random::uniform(
      physics_.shape(), {.minval = -start_limits_, .maxval = start_limits_, .dtype = float64},
      random_);
  physics_.assign(start);
  set_number(steps_left_, max_episode_steps_);
  return observe(start.values<double>());
}

Step ClassicControl::step(const Nest& action) {
  const auto steps_left = number_in<std::int64_t>(steps_left_);
  if (steps_left < 1) fail<StateError>(class_name(), "no episode is under way. Call `reset`.");
  const Tensor flat = composed("step", [&] { return action_space().flatten(action); });
  std::vector<double> state = physics_.value().to_vector<double>();
  const auto [reward, terminated] = advance(state, flat.values<float>());
  physics_.assign(constant(state));
  set_number(steps_left_, terminated ? std::int64_t{0} : steps_left - 1);
  return {observe(state), reward, terminated, steps_left == 1};
}

CartPole::CartPole(std::int64_t max_episode_steps)
    : ClassicControl(
          within(constant<double>({2 * kTrackEnd, INFINITY, 2 * kSteepestPole, INFINITY})),
          Discrete(2), constant({0.05, 0.05, 0.05, 0.05}), max_episode_steps) {}

// The equations of Barto, Sutton and Anderson without friction, by Euler's method.
CartPole::Outcome CartPole::advance(std::span<double> state, std::span<const float> action) const {
  constexpr double kGravity = 9.8;
  constexpr double kPoleMass = 0.1;
  constexpr double kMass = 1 + kPoleMass;
  constexpr double kHalfPole = 0.5;
  constexpr double kForce = 10;
  constexpr double kSeconds = 0.02;
  double& position = state[0];
  double& speed = state[1];
  double& angle = state[2];
  double& spin = state[3];

  const double sine = std::sin(angle);
  const double cosine = std::cos(angle);
  const double force = action[1] > 0 ? kForce : -kForce;
  const double push = (force + kPoleMass * kHalfPole * (spin * spin) * sine) / kMass;
  const double spin_rate = (kGravity * sine - cosine * push) /
                           (kHalfPole * (4.0 / 3 - kPoleMass * (cosine * cosine) / kMass));
  position += kSeconds * speed;
  speed += kSeconds * (push - kPoleMass * kHalfPole * spin_rate * cosine / kMass);
  angle += kSeconds * spin;
  spin += kSeconds * spin_rate;
  return {1, std::abs(position) > kTrackEnd || std::abs(angle) > kSteepestPole};
}

Tensor CartPole::observe(std::span<const double> state) const { return as_observation(state); }

Pendulum::Pendulum(std::int64_t max_episode_steps)
    : ClassicControl(within(constant({1.0, 1.0, kTopSpeed})), within(constant({kTopTorque})),
                     constant({pi, 1.0}), max_episode_steps) {}

// A rod of unit mass and length. What involves the torque alone is float32, as in Gymnasium.
Pendulum::Outcome Pendulum::advance(std::span<double> state, std::span<const float> action) const {
  constexpr double kGravity = 10;
  constexpr double kSeconds = 0.05;
  double& angle = state[0];
  double& spin = state[1];

  const float torque = std::clamp(action[0], -kTopTorque, kTopTorque);
  const double from_top = std::remainder(angle, 2 * pi);
  const double cost = from_top * from_top + 0.1 * (spin * spin) + 0.001F * (torque * torque);
  spin += (1.5 * kGravity * std::sin(angle) + 3 * torque) * kSeconds;
  spin = std::clamp(spin, -kTopSpeed, kTopSpeed);
  angle += spin * kSeconds;
  return {-cost, false};
}

Tensor Pendulum::observe(std::span<const double> state) const {
  return as_observation(std::array{std::cos(state[0]), std::sin(state[0]), state[1]});
}

}  // namespace tideflow::agents
