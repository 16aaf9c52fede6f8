// The checkpoints of `learn`, which hold the agent under the key "agent".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "tideflow/agents/agent.h"

namespace tideflow::agents {

/// Writes "ckpt-<step>.safetensors", and deletes all but the latest `kept`.
void save_agent(Agent& agent, const std::filesystem::path& folder, int kept);

class AgentCheckpoint {
 public:
  /// Throws as `load_checkpoint` does, and ValueError if the file holds no agent.
  explicit AgentCheckpoint(std::filesystem::path file);
  /// Of those that `save_agent` has written there.
  static std::optional<AgentCheckpoint> latest_in(const std::filesystem::path& folder);

  const std::filesystem::path& file() const { return file_; }
  std::int64_t step() const;
  std::int64_t seed() const;

  /// Both throw ValueError, and change nothing, if it is from an agent of another kind or size.
  void require_fit(Agent& agent) const;
  void restore(Agent& agent) const;

 private:
  std::filesystem::path file_;
  StateDict values_;
};

}  // namespace tideflow::agents
