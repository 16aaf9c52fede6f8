#include "tideflow/agents/policy.h"

#include <utility>

#include "agents/networks.h"
#include "agents/policy_file.h"
#include "agents/space_impl.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/runtime/context.h"
#include "tideflow/saved_model/saved_model.h"

namespace tideflow::agents {
namespace {

constexpr const char* kActFunction = "act";
constexpr const char* kAboutFunction = "about";

std::string origin_of(const Agent& agent) {
  return fmt::format("{} with seed {}", agent.class_name(), agent.seed());
}

}  // namespace

void write_policy(const std::filesystem::path& path, const Agent& agent, const Module& network,
                  const Function& greedy, std::optional<double> score) {
  // The weights alone, since layers would each be saved with traces of their own.
  Module policy("policy");
  for (const auto& [key, weight] : weights_by_path(network)) policy.add("network/" + key, weight);
  Config about = Nest::dict({{"observation_space", agent.observation_space().config()},
                             {"action_space", agent.action_space().config()},
                             {"step", to_option(agent.step())},
                             {"score", to_option(score)},
                             {"origin", to_option(origin_of(agent))}});
  const Function tell([&](const Nest& /*none*/) { return about; },
                      {kAboutFunction, std::vector<TensorSpec>()});
  saved_model::save(policy, path, {{kActFunction, greedy}, {kAboutFunction, tell}});
}

std::optional<Policy> own_policy_at(const std::filesystem::path& path, const Agent& agent) {
  try {
    Policy policy = load_policy(path);
    return policy.origin() == origin_of(agent) ? std::optional(std::move(policy)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Nest greedy_action(const Space& observations, const Space& actions, const Nest& observation,
                   const std::function<Nest(const Tensor& stored)>& greedy) {
  if (!executing_eagerly()) fail<StateError>("act", "it cannot be part of a compiled function.");
  const EagerScope unrecorded;
  // A network that always draws still gives one action, and leaves the caller's numbers alone.
  const RandomScope aside{RandomStream(0)};
  const Tensor stored =
      composed("act", [&] { return stored_observation(observations, observation); });
  return actions.from_outputs(greedy(stored));
}

Policy::Policy(Ref<Module> saved, const Config& about)
    : saved_(std::move(saved)),
      observation_space_(Space::from_config(about.at("observation_space"))),
      action_space_(Space::from_config(about.at("action_space"))) {
  read_option(about.at("step"), step_);
  read_option(about.at("score"), score_);
  read_option(about.at("origin"), origin_);
}

void Policy::save(const std::filesystem::path& path) const { saved_model::save(*saved_, path); }

Nest Policy::act(const Nest& observation) const {
  return greedy_action(observation_space_, action_space_, observation, [&](const Tensor& stored) {
    return saved_model::function_of(*saved_, kActFunction)({stored});
  });
}

Policy load_policy(const std::filesystem::path& path) {
  const auto refuse = [&](std::string_view what) {
    fail<ValueError>("load_policy", "\"{}\" is {}, not a policy that an agent has exported.",
                     path.string(), what);
  };
  std::error_code ignored;  // Reading reports it.
  if (is_directory(path, ignored) && latest_checkpoint(path)) refuse("a folder of checkpoints");
  if (!holds_model(path)) refuse("a checkpoint");
  const Ref<Module> saved = saved_model::load(path);
  const auto& functions = dynamic_cast<const saved_model::SavedParts&>(*saved).functions();
  if (!functions.contains(kActFunction) || !functions.contains(kAboutFunction)) refuse("a model");
  return composed(fmt::format("Loading \"{}\"", path.string()),
                  [&] { return Policy(saved, functions.at(kAboutFunction)({})); });
}

}  // namespace tideflow::agents
