#include "agents/agent_checkpoint.h"

#include <algorithm>
#include <utility>

#include "runtime/apply.h"
#include "tideflow/checkpoint/checkpoint.h"

namespace tideflow::agents {
namespace {

Ref<Checkpoint> checkpoint_of(Agent& agent) {
  agent.suggest_name(agent.name());  // Or else its key would name it.
  Ref<Checkpoint> checkpoint = make_ref<Checkpoint>();
  checkpoint->add("agent", agent);
  return checkpoint;
}

/// What only lets episodes go on where they were.
bool is_of_episodes(const std::string& key) {
  return key.starts_with("agent/environments/") || key.starts_with("agent/actors/") ||
         key.starts_with("agent/rollouts/");
}

bool has_alike(const StateDict& state, const StateDict::value_type& entry) {
  return state.contains(entry.first) && state.at(entry.first).spec() == entry.second.spec();
}

bool has_episodes_of(const StateDict& state, const StateDict& other) {
  return std::ranges::all_of(other, [&](const auto& entry) {
    return !is_of_episodes(entry.first) || has_alike(state, entry);
  });
}

}  // namespace

void save_agent(Agent& agent, const std::filesystem::path& folder, int kept) {
  // A new one each time, so that its count of saves does not tell a resumed run's files apart.
  CheckpointManager(checkpoint_of(agent), folder, {.max_to_keep = kept}).save(agent.step());
}

AgentCheckpoint::AgentCheckpoint(std::filesystem::path file)
    : file_(std::move(file)), values_(load_checkpoint(file_)) {
  if (values_.contains("agent/step") && values_.contains("agent/seed")) return;
  throw ValueError(fmt::format("\"{}\" is not the checkpoint of an agent.{}", file_.string(),
                               holds_model(file_) ? " For a policy, use `load_policy`." : ""));
}

std::optional<AgentCheckpoint> AgentCheckpoint::latest_in(const std::filesystem::path& folder) {
  const auto file = CheckpointManager(make_ref<Checkpoint>(), folder).latest_checkpoint();
  try {
    return file ? std::optional(AgentCheckpoint(*file)) : std::nullopt;
  } catch (const DataLossError& error) {
    throw DataLossError(fmt::format("{} Delete it to resume from any before it.", error.what()));
  }
}

std::int64_t AgentCheckpoint::step() const {
  return Tensor(values_.at("agent/step")).item<std::int64_t>();
}
std::int64_t AgentCheckpoint::seed() const {
  return Tensor(values_.at("agent/seed")).item<std::int64_t>();
}

void AgentCheckpoint::require_fit(Agent& agent) const {
  const StateDict own = checkpoint_of(agent)->state();
  for (const auto& [one, other] : {std::pair(&values_, &own), std::pair(&own, &values_)}) {
    for (const auto& entry : *one) {
      const std::string& key = entry.first;
      // Slots come with the first update.
      if (is_of_episodes(key) || key.find("/slots/") != key.npos || has_alike(*other, entry))
        continue;
      const auto describe = [&](const StateDict& state) {
        return state.contains(key) ? to_string(state.at(key).spec()) : "absent";
      };
      throw ValueError(fmt::format(
          "\"{}\" is from another kind or size of agent: \"{}\" is {} there, but {} in this {}.",
          file_.string(), key, describe(values_), describe(own), agent.class_name()));
    }
  }
}

void AgentCheckpoint::restore(Agent& agent) const {
  require_fit(agent);
  const StateDict own = checkpoint_of(agent)->state();
  StateDict state = values_;
  const bool has_other_episodes = !has_episodes_of(own, state) || !has_episodes_of(state, own);
  if (has_other_episodes)
    std::erase_if(state, [](const auto& entry) { return is_of_episodes(entry.first); });
  for (const auto& [key, value] : own) {
    // A rate is an option, and whoever lowers it after a divergence means the new one.
    if (key.ends_with("optimizer/learning_rate") || (has_other_episodes && is_of_episodes(key)))
      state[key] = value;
  }
  composed(fmt::format("Restoring \"{}\"", file_.string()),
           [&] { checkpoint_of(agent)->set_state(state); });
}

}  // namespace tideflow::agents
