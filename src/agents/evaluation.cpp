#include "agents/checks.h"
#include "agents/collector.h"
#include "tideflow/agents/agent.h"
#include "tideflow/core/interrupt.h"

namespace tideflow::agents {
namespace {

double play_episode(Environment& environment, const ActFunction& act,
                    std::optional<std::int64_t> seed, std::optional<std::int64_t> most_steps) {
  Step outcome{.observation = environment.reset(seed)};
  checked_start(environment, outcome.observation);
  double total = 0;
  for (std::int64_t steps = 0; !outcome.terminated && !outcome.truncated && steps != most_steps;) {
    outcome = environment.step(act(outcome.observation));
    checked_outcome(environment, outcome, ++steps);
    total += outcome.reward;
    poll_interrupt();
  }
  return total;
}

Environment& environment_to_evaluate(const Ref<Environment>& environment) {
  if (!environment) fail<ValueError>("evaluate", "the environment is null.");
  return *environment;
}

template <class Acting>
std::vector<double> evaluate_greedily(const Ref<Environment>& environment, const Acting& policy,
                                      std::int64_t episodes, const EvaluationOptions& options) {
  if (const Space& taken = environment_to_evaluate(environment).action_space();
      taken != policy.action_space()) {
    fail<ValueError>("evaluate", "the policy gives actions of {}, but the environment takes {}.",
                     to_string(policy.action_space()), to_string(taken));
  }
  const auto act = [&](const Nest& observation) { return policy.act(observation); };
  return evaluate(environment, act, episodes, options);
}

}  // namespace

std::vector<double> evaluate(const Ref<Environment>& environment, const ActFunction& act,
                             std::int64_t episodes, const EvaluationOptions& options) {
  require_at_least("evaluate", "episodes", episodes);
  require_at_least("evaluate", "max_episode_steps", options.max_episode_steps.value_or(1));
  std::vector<double> returns;
  for (std::optional seed = options.seed.value_or(0); std::ssize(returns) < episodes;
       seed.reset()) {
    returns.push_back(
        play_episode(environment_to_evaluate(environment), act, seed, options.max_episode_steps));
  }
  return returns;
}

std::vector<double> evaluate(const Ref<Environment>& environment, const Policy& policy,
                             std::int64_t episodes, const EvaluationOptions& options) {
  return evaluate_greedily(environment, policy, episodes, options);
}

std::vector<double> evaluate(const Ref<Environment>& environment, const Agent& agent,
                             std::int64_t episodes, const EvaluationOptions& options) {
  return evaluate_greedily(environment, agent, episodes, options);
}

std::vector<double> evaluate_random(const Ref<Environment>& environment, std::int64_t episodes,
                                    const EvaluationOptions& options) {
  // Not the seed itself, with which an environment would draw the same numbers.
  const RandomStream random(~options.seed.value_or(0));
  const auto act = [&](const Nest&) { return environment->action_space().sample(random); };
  return evaluate(environment, act, episodes, options);
}

}  // namespace tideflow::agents
