#include "tideflow/agents/agent.h"

#include <algorithm>
#include <cmath>
#include <typeinfo>
#include <utility>

#include "agents/agent_checkpoint.h"
#include "agents/agent_state.h"
#include "agents/counters.h"
#include "agents/networks.h"
#include "agents/policy_file.h"
#include "agents/space_impl.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::agents {
namespace {

Ref<Environment> required_environment(Ref<Environment> environment) {
  if (!environment) fail<ValueError>("Agent", "the environment is null.");
  return environment;
}

/// One that a subclass has only inherited would be another task, and counts as none.
Ref<Environment> true_clone(const Environment& environment) {
  const Ref<Environment> clone = environment.clone();
  const Environment* made = clone.get();
  return made != nullptr && typeid(*made) == typeid(environment) ? clone : Ref<Environment>();
}

Ref<Environment> clone_for_worker(const Environment& environment) {
  Ref<Environment> clone = true_clone(environment);
  if (!clone) {
    fail<ValueError>("Agent", "each worker needs an environment of its own, but {} has no `clone`.",
                     environment.class_name());
  }
  if (clone->observation_space() != environment.observation_space() ||
      clone->action_space() != environment.action_space()) {
    fail<ValueError>("Agent", "the environments of the workers differ in their spaces.");
  }
  return clone;
}

}  // namespace

Agent::State::Busy::Busy(State& state, std::string_view method) : state_(state) {
  if (!executing_eagerly()) fail<StateError>(method, "it cannot be part of a compiled function.");
  if (state.is_busy.exchange(true)) {
    fail<StateError>(method, "the agent is already learning or evaluating.");
  }
  unrecorded_.emplace();
}

void Agent::State::prepare_evaluation() {
  if (evaluation_environment) return;
  // A clone may draw its seed, and evaluating must change no later draw.
  const RandomScope aside{RandomStream(0)};
  evaluation_environment = true_clone(environment);
}

std::vector<double> Agent::State::evaluate(const Agent& agent, std::int64_t episodes,
                                           EvaluationOptions options) {
  prepare_evaluation();
  if (!evaluation_environment) collectors[0]->cut_episode();
  if (!options.seed) options.seed = seed_for(agent.seed(), Purpose::evaluation);
  return agents::evaluate(evaluation_environment ? evaluation_environment : Ref(environment), agent,
                          episodes, options);
}

Agent::Agent(const Ref<Environment>& environment, std::optional<std::int64_t> seed, Config config)
    : state_(new State{add("environments/0", required_environment(environment)), std::move(config),
                       seed.has_value()}) {
  const std::int64_t chosen = seed ? *seed : small_seed_from(RandomSource().next_key());
  state_->seed = add_state(*this, "seed", scalar(chosen, int64));
  state_->step = add_state(*this, "step", scalar(0, int64));
  state_->updates = add_state(*this, "updates", scalar(0, int64));
  state_->best_return = add_state(*this, "best_return", scalar(-INFINITY, float64));
}

Agent::~Agent() = default;

Collector& Agent::add_collector(ReplayBuffer& memory) {
  const std::int64_t index = std::ssize(state_->collectors);
  Environment& environment = index == 0 ? state_->environment
                                        : add(fmt::format("environments/{}", index),
                                              clone_for_worker(state_->environment));
  for (const Collector* other : state_->collectors) {
    if (&other->environment() != &environment) continue;
    fail<ValueError>("Agent", "each worker needs an environment of its own, but two got the same.");
  }
  Collector collector(environment, memory, seed_for(seed(), Purpose::first_collector, index));
  return *state_->collectors.emplace_back(
      &add(fmt::format("actors/{}", index), std::move(collector)));
}

void Agent::set_policy_network(Layer& network) {
  const auto greedy = [this, &network](const Nest& arguments) -> Nest {
    return squeeze(greedy_outputs(outputs_of(network, expand_dims(arguments.at(0), 0))), {0});
  };
  state_->policy_network = &network;
  state_->greedy.emplace(greedy,
                         FunctionOptions{"act", std::vector{stored_spec(observation_space())}});
}

bool Agent::has_other_trainables() {
  const Variables before = std::exchange(state_->trainables, trainable_variables());
  return !std::ranges::equal(before, state_->trainables, &Variable::is);
}

Nest Agent::act(const Nest& observation) const {
  return greedy_action(observation_space(), action_space(), observation,
                       [&](const Tensor& stored) { return (*state_->greedy)(Tensors{stored}); });
}

std::vector<double> Agent::evaluate(std::int64_t episodes, const EvaluationOptions& options) {
  const State::Busy busy(*state_, "evaluate");
  return state_->evaluate(*this, episodes, options);
}

void Agent::export_policy(const std::filesystem::path& path) const {
  write_policy(path, *this, *state_->policy_network, *state_->greedy);
}

void Agent::restore(const std::filesystem::path& path) {
  const State::Busy busy(*state_, "restore");
  std::error_code ignored;  // Reading reports it.
  const auto file = is_directory(path, ignored) ? latest_checkpoint(path) : path;
  if (!file) fail<NotFoundError>("restore", "there is no checkpoint in \"{}\".", path.string());
  AgentCheckpoint(*file).restore(*this);
  state_->last_run = {.step = step(), .restored_from = absolute(*file, ignored)};
  state_->was_given_seed = true;
}

std::int64_t Agent::step() const { return number_in<std::int64_t>(state_->step); }
std::int64_t Agent::updates() const { return number_in<std::int64_t>(state_->updates); }
std::int64_t Agent::seed() const { return number_in<std::int64_t>(state_->seed); }
const Variable& Agent::step_variable() const { return state_->step; }
const Variable& Agent::updates_variable() const { return state_->updates; }
const Space& Agent::observation_space() const { return state_->environment.observation_space(); }
const Space& Agent::action_space() const { return state_->environment.action_space(); }
Config Agent::config() const { return state_->config; }

void Agent::visit_refs(const std::function<void(Module&)>& visit) const {
  Module::visit_refs(visit);
  if (state_->evaluation_environment) visit(*state_->evaluation_environment);
}

void Agent::clear_refs() {
  state_->evaluation_environment = {};
  Module::clear_refs();
}

}  // namespace tideflow::agents
