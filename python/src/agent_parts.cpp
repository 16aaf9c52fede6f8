// Replay, exploration and target updates.

#include <nanobind/stl/optional.h>

#include <new>

#include "modules.h"
#include "spaces.h"
#include "tideflow/agents/exploration.h"
#include "tideflow/agents/replay.h"
#include "tideflow/agents/targets.h"
#include "tideflow/ops/math.h"

namespace tideflow::python {
namespace {

using agents::Exploration;
using agents::ReplayBuffer;
using agents::Transitions;

void bind_replay(nb::module_& m) {
  nb::class_<Transitions>(m, "Transitions",
                          "A batch of stretches of up to `n_step` steps, each within an episode.")
      .def_ro("observations", &Transitions::observations, "Of the first step.")
      .def_ro("actions", &Transitions::actions, "Of the first step.")
      .def_ro("rewards", &Transitions::rewards, "The discounted sum over the stretch.")
      .def_ro("next_observations", &Transitions::next_observations, "After its last step.")
      .def_ro("discounts", &Transitions::discounts,
              "The discount to the power of the steps, or 0 if the episode has terminated.")
      .def(
          "targets",
          [](const Transitions& self, Like<Tensor> values) { return self.targets(*values); },
          "next_values"_a, "`rewards + discounts * next_values`");

  const agents::ReplayOptions defaults;
  nb::class_<ReplayBuffer, Module>(m, "ReplayBuffer", module_slots(),
                                   "The latest steps of one actor, in their order.")
      .def(
          "__init__",
          [](ReplayBuffer* self, Like<TensorSpec> observation, Like<TensorSpec> action,
             std::int64_t capacity, std::int64_t n_step, double discount) {
            new (self) ReplayBuffer(*observation, *action, {capacity, n_step, discount});
          },
          "observation_spec"_a, "action_spec"_a, nb::kw_only(), "capacity"_a = defaults.capacity,
          "n_step"_a = defaults.n_step, "discount"_a = defaults.discount)
      .def(
          "add",
          [](ReplayBuffer& self, Like<Tensor> observation, Like<Tensor> action, Like<double> reward,
             Like<Tensor> next, Like<bool> terminated, Like<bool> truncated) {
            const agents::Transition step{*observation, *action,     *reward,
                                          *next,        *terminated, *truncated};
            without_gil([&] { self.add(step); });
          },
          "observation"_a, "action"_a, "reward"_a, "next_observation"_a, "terminated"_a = false,
          "truncated"_a = false, "Overwrites the oldest step once it is full.")
      .def("end_episode", &ReplayBuffer::end_episode, kReleaseGil,
           "Makes the last step the end of its episode, as if it had been truncated.")
      .def(
          "sample",
          [](const ReplayBuffer& self, std::int64_t size, OptionalInt seed) {
            return self.sample(size, seed);
          },
          "batch_size"_a, "seed"_a = nb::none(), kReleaseGil,
          "Uniformly, with replacement. It works in compiled functions.")
      .def("latest", &ReplayBuffer::latest, "count"_a, kReleaseGil,
           "The stretches from the latest steps, oldest first.")
      .def("__len__", &ReplayBuffer::size);
}

std::optional<agents::Decay> decay_from(std::optional<double> start, OptionalInt steps) {
  if (start.has_value() != steps.has_value()) {
    throw ValueError("Give both `start` and `decay_steps`, or neither.");
  }
  return start ? std::optional(agents::Decay{*start, *steps}) : std::nullopt;
}

template <class T>
void def_exploration(nb::module_& m, const char* name, const char* level, const char* doc) {
  nb::class_<T, Exploration>(m, name, module_slots(), nb::is_final(), doc)
      .def(
          "__init__",
          [](T* self, double last, std::optional<double> start, OptionalInt steps) {
            new (self) T(last, decay_from(start, steps));
          },
          nb::arg(level), nb::kw_only(), "start"_a = nb::none(), "decay_steps"_a = nb::none());
}

void bind_exploration(nb::module_& m) {
  nb::class_<Exploration, Module>(
      m, "Exploration", module_slots(),
      "Strays from the best action. Its level may come down from `start` over `decay_steps`.")
      .def(
          "__call__",
          [](Exploration& self, Like<Tensor> best, Like<Tensor> step) {
            const Tensor values = cast(*best, float32);
            const Tensor steps = *step;
            return without_gil([&] { return self(values, steps); });
          },
          "best"_a, "step"_a = 0,
          "Maps Q-values [batch, choices] to choices, or actions in [-1, 1] to others.")
      .def(
          "level", [](const Exploration& self, Like<Tensor> step) { return self.level(*step); },
          "step"_a, "Epsilon, the temperature or the standard deviation after so many steps.")
      .def("reset", &Exploration::reset, "For the start of an episode.");
  def_exploration<agents::EpsilonGreedy>(
      m, "EpsilonGreedy", "epsilon", "Any choice with probability `epsilon`, or else the best.");
  def_exploration<agents::Boltzmann>(m, "Boltzmann", "temperature",
                                     "Chooses by `softmax(q / temperature)`.");
  def_exploration<agents::GaussianNoise>(m, "GaussianNoise", "stddev",
                                         "Adds independent noise, and clips to [-1, 1].");
  const agents::OrnsteinUhlenbeckOptions defaults;
  nb::class_<agents::OrnsteinUhlenbeck, Exploration>(
      m, "OrnsteinUhlenbeck", module_slots(), nb::is_final(),
      "Adds noise that drifts, and clips to [-1, 1].")
      .def(
          "__init__",
          [](agents::OrnsteinUhlenbeck* self, double stddev, double theta, double dt,
             std::optional<double> start, OptionalInt steps) {
            new (self) agents::OrnsteinUhlenbeck(stddev, {theta, dt, decay_from(start, steps)});
          },
          "stddev"_a, nb::kw_only(), "theta"_a = defaults.theta, "dt"_a = defaults.dt,
          "start"_a = nb::none(), "decay_steps"_a = nb::none());
}

}  // namespace

void bind_agent_parts(nb::module_& m) {
  bind_replay(m);
  bind_exploration(m);
  m.def("hard_update", agents::hard_update, "target"_a, "source"_a, kReleaseGil,
        "Copies every variable of `source` to `target`.");
  m.def("soft_update", agents::soft_update, "target"_a, "source"_a, "tau"_a, kReleaseGil,
        "`target += tau * (source - target)` for every variable.");
}

}  // namespace tideflow::python
