// `tf.agents`: the agents and their policies.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>
#include <string>
#include <type_traits>

#include "configs.h"
#include "console.h"
#include "models.h"
#include "modules.h"
#include "spaces.h"
#include "tideflow/agents/a3c.h"
#include "tideflow/agents/ddpg.h"
#include "tideflow/agents/dqn.h"
#include "tideflow/agents/sac.h"

namespace tideflow::python {
namespace {

using agents::Agent;
using agents::Policy;
using OptionalPath = std::optional<std::filesystem::path>;

void read_object(nb::handle given, agents::NetworkSource& source) {
  if (nb::isinstance<Layer>(given)) {
    source = nb::cast<Layer&>(given);
    return;
  }
  if (PyCallable_Check(given.ptr()) == 0)
    throw_expected("a layer, or a function that makes one", given);
  source = [make = nb::borrow(given)]() -> Ref<Layer> {
    const nb::object made = make();
    if (!nb::isinstance<Layer>(made))
      throw_expected("the function to make a layer or a model", made);
    return nb::cast<Layer&>(made);
  };
}

void read_object(nb::handle given, Ref<Optimizer>& optimizer) {
  optimizer = optimizer_from_python(given);
}

void read_object(nb::handle given, Ref<agents::Exploration>& exploration) {
  if (!nb::isinstance<agents::Exploration>(given)) throw_expected("an `Exploration`", given);
  exploration = nb::cast<agents::Exploration&>(given);
}

/// Calls `visit(name, member)` for the options that are no plain data.
template <class Options, class Visit>
void for_each_object(Options& options, const Visit& visit) {
  if constexpr (requires { options.network; }) {
    visit("network", options.network);
  } else {
    visit("actor", options.actor);
    visit("critic", options.critic);
  }
  if constexpr (requires { options.optimizer; }) {
    visit("optimizer", options.optimizer);
  } else {
    visit("actor_optimizer", options.actor_optimizer);
    visit("critic_optimizer", options.critic_optimizer);
  }
  if constexpr (requires { options.exploration; }) visit("exploration", options.exploration);
}

template <class T>
void init_agent(Self<T> self, nb::handle env, const nb::kwargs& keywords) {
  typename T::Options options;
  for_each_object(options, [&](const char* name, auto& member) {
    const nb::object given = keywords.attr("pop")(name, nb::none());
    if (!given.is_none()) read_object(given, member);
  });
  read_arguments(self.h, options.fields(), nb::borrow<nb::args>(nb::tuple()), keywords);
  refuse_keywords(self.h, keywords);
  new (self.p) T(environment_from_python(env, std::is_same_v<T, agents::A3C>), options);
  show_options(self.h, self.p->config());
}

template <class T, class Base>
auto def_agent(nb::module_& m, const char* name, const char* doc) {
  typename T::Options defaults;
  std::string objects;
  for_each_object(defaults, [&](const char* option, const auto& /*member*/) {
    objects += std::string(", ") + option + ": typing.Any = None";
  });
  std::string signature = constructor_signature(defaults.fields(), objects.c_str());
  signature.insert(signature.find(','), ", env: typing.Any, *");
  return nb::class_<T, Base>(m, name, module_slots(/*with_refs=*/true), doc)
      .def("__init__", init_agent<T>, "env"_a, "options"_a, nb::sig(signature.c_str()));
}

template <class T, class Part>
auto part_getter(Part& (T::*get)() const) {
  return [get](const T& self) -> Any { return module_to_python((self.*get)()); };
}

/// For an agent or a policy.
template <class T, class Class>
Class&& def_acting(Class&& type) {
  type.def(
          "act",
          [](const T& self, nb::handle observation) {
            const Nest value = value_from_python(self.observation_space(), observation);
            return value_to_python(self.action_space(),
                                   without_gil([&] { return self.act(value); }));
          },
          "observation"_a.none(), "The greedy action for one observation.")
      .def_prop_ro("observation_space",
                   [](const T& self) { return space_to_python(self.observation_space()); })
      .def_prop_ro("action_space",
                   [](const T& self) { return space_to_python(self.action_space()); })
      .def_prop_ro("step", &T::step, "How many steps the agent has taken.");
  return std::forward<Class>(type);
}

Any learn(Agent& self, Like<std::int64_t> steps, const OptionalPath& log_dir,
          std::int64_t log_every, const OptionalPath& checkpoint_dir, std::int64_t checkpoint_every,
          int checkpoints_to_keep, OptionalInt eval_every, std::int64_t eval_episodes,
          OptionalInt eval_max_episode_steps, const OptionalPath& export_path,
          OptionalInt export_every, const Any& verbose) {
  const agents::LearnOptions options{log_dir,
                                     log_every,
                                     checkpoint_dir,
                                     checkpoint_every,
                                     checkpoints_to_keep,
                                     eval_every,
                                     eval_episodes,
                                     eval_max_episode_steps,
                                     export_path,
                                     export_every,
                                     verbose_from_python(verbose) != 0,
                                     python_stdout};
  const std::int64_t count = *steps;
  const agents::LearnResult result = without_gil([&] { return self.learn(count, options); });
  return nb::module_::import_("tideflow.agents")
      .attr("LearnResult")(result.steps, result.updates, result.returns, result.evaluations);
}

void bind_agent_base(nb::module_& m) {
  const agents::LearnOptions defaults;
  def_acting<Agent>(nb::class_<Agent, Module>(m, "Agent", module_slots(/*with_refs=*/true),
                                              "What all agents can do."))
      .def("learn", learn, "steps"_a, nb::kw_only(), "log_dir"_a = nb::none(),
           "log_every"_a = defaults.log_every, "checkpoint_dir"_a = nb::none(),
           "checkpoint_every"_a = defaults.checkpoint_every,
           "checkpoints_to_keep"_a = defaults.checkpoints_to_keep, "eval_every"_a = nb::none(),
           "eval_episodes"_a = defaults.eval_episodes, "eval_max_episode_steps"_a = nb::none(),
           "export_path"_a = nb::none(), "export_every"_a = nb::none(), "verbose"_a = 1,
           "Takes `steps` more steps. Those that it restores from `checkpoint_dir` count among "
           "them.")
      .def(
          "evaluate",
          [](Agent& self, std::int64_t episodes, OptionalInt seed, OptionalInt most_steps) {
            return self.evaluate(episodes, {seed, most_steps});
          },
          "episodes"_a = 10, nb::kw_only(), "seed"_a = nb::none(),
          "max_episode_steps"_a = nb::none(), kReleaseGil, "The return of `act` in each episode.")
      .def("export", &Agent::export_policy, "path"_a, kReleaseGil,
           "Writes `act` as one file, for `load_policy`.")
      .def("restore", &Agent::restore, "path"_a, kReleaseGil,
           "Loads a checkpoint that `learn` wrote, or the latest in a folder.")
      .def_prop_ro("updates", &Agent::updates, "How many it has made.")
      .def_prop_ro("seed", &Agent::seed);

  nb::class_<agents::OffPolicyAgent, Agent>(m, "OffPolicyAgent", module_slots(/*with_refs=*/true),
                                            "An agent that learns from replayed steps.")
      .def_prop_ro(
          "replay",
          [](const agents::OffPolicyAgent& self) -> nb::typed<nb::object, agents::ReplayBuffer> {
            return module_to_python(self.replay());
          })
      .def_prop_ro("exploration",
                   [](const agents::OffPolicyAgent& self) -> Any {
                     return self.exploration() != nullptr ? module_to_python(*self.exploration())
                                                          : nb::none();
                   })
      .def("update", &agents::OffPolicyAgent::update, kReleaseGil,
           "Samples and learns in one compiled step, and returns the losses.");
}

std::vector<double> evaluate_in(nb::handle env, nb::handle policy, std::int64_t episodes,
                                OptionalInt seed, OptionalInt most_steps) {
  const Ref<agents::Environment> environment = environment_from_python(env);
  const agents::EvaluationOptions options{seed, most_steps};
  if (policy.is_none()) {
    return without_gil([&] { return agents::evaluate_random(environment, episodes, options); });
  }
  if (nb::isinstance<Policy>(policy)) {
    const auto& loaded = nb::cast<const Policy&>(policy);
    return without_gil([&] { return agents::evaluate(environment, loaded, episodes, options); });
  }
  const nb::object function = nb::getattr(policy, "act", policy);
  if (PyCallable_Check(function.ptr()) == 0)
    throw_expected("a policy from `load_policy`, an agent, a function or None", policy);
  const auto act = [&](const Nest& observation) {
    const HeldGil gil;
    const nb::object shown = value_to_python(environment->observation_space(), observation);
    return value_from_python(environment->action_space(), function(shown));
  };
  return without_gil([&] { return agents::evaluate(environment, act, episodes, options); });
}

void bind_policies(nb::module_& m) {
  def_acting<Policy>(
      nb::class_<Policy>(m, "Policy", "An agent's greedy policy, as it was exported."))
      .def_prop_ro("score", &Policy::score,
                   "The mean return for which `learn` exported it, or None.")
      .def_prop_ro("origin", &Policy::origin, "The agent's class and seed.")
      .def("save", &Policy::save, "path"_a, kReleaseGil, "Writes it again.")
      .def("__repr__",
           [](const Policy& self) {
             return "<the policy of " + self.origin() + ", at step " + std::to_string(self.step()) +
                    ">";
           })
      .def("__reduce__", [](nb::handle self) {
        return nb::module_::import_("tideflow._pickling").attr("reduce_policy")(self);
      });
  m.def("load_policy", agents::load_policy, "path"_a, kReleaseGil,
        "Needs neither the agent nor the code of its networks.");
  m.def("evaluate", evaluate_in, "env"_a, "policy"_a.none(), "episodes"_a = 10, nb::kw_only(),
        "seed"_a = nb::none(), "max_episode_steps"_a = nb::none(),
        "The return in each episode of a policy, an agent or a function of the observation. None "
        "acts at random.");
}

}  // namespace

void bind_agents(nb::module_ m) {
  using agents::A3C, agents::DDPG, agents::DQN, agents::OffPolicyAgent, agents::SAC;
  bind_spaces(m);
  bind_environments(m);
  bind_agent_parts(m);
  bind_policies(m);
  bind_agent_base(m);
  def_agent<DQN, OffPolicyAgent>(m, "DQN", "Deep Q-learning, for `Discrete` actions.")
      .def_prop_ro("network", part_getter(&DQN::network))
      .def_prop_ro("target_network", part_getter(&DQN::target_network))
      .def_prop_ro("optimizer", part_getter(&DQN::optimizer));
  def_agent<DDPG, OffPolicyAgent>(
      m, "DDPG", "The deep deterministic policy gradient, for actions that have boxes or bits.")
      .def_prop_ro("actor", part_getter(&DDPG::actor))
      .def_prop_ro("actor_optimizer", part_getter(&DDPG::actor_optimizer))
      .def_prop_ro("critic_optimizer", part_getter(&DDPG::critic_optimizer))
      .def_prop_ro("critic", part_getter(&DDPG::critic));
  def_agent<SAC, OffPolicyAgent>(m, "SAC",
                                 "Soft actor-critic, for actions that have boxes or bits.")
      .def_prop_ro("actor", part_getter(&SAC::actor))
      .def_prop_ro("actor_optimizer", part_getter(&SAC::actor_optimizer))
      .def_prop_ro("critic_optimizer", part_getter(&SAC::critic_optimizer))
      .def_prop_ro("critics",
                   [](const SAC& self) -> Any {
                     return nb::make_tuple(module_to_python(*self.critics()[0]),
                                           module_to_python(*self.critics()[1]));
                   })
      .def_prop_ro(
          "temperature", [](const SAC& self) { return self.temperature().item(); },
          "As it is now.");
  def_agent<A3C, Agent>(m, "A3C", "Advantage actor-critic on threads, for actions of any space.")
      .def_prop_ro("actor", part_getter(&A3C::actor))
      .def_prop_ro("critic", part_getter(&A3C::critic))
      .def_prop_ro("optimizer", part_getter(&A3C::optimizer));
}

}  // namespace tideflow::python
