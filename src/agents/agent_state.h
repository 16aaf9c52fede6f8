#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "agents/collector.h"
#include "tideflow/agents/agent.h"
#include "tideflow/runtime/context.h"
#include "tideflow/summary/writer.h"

namespace tideflow::agents {

struct Agent::State {
  /// How the last call of `learn` or `restore` ended. It holds only while the agent is still at
  /// that step.
  struct LastRun {
    std::int64_t step = -1;
    /// A forked child cannot use its parent's writer.
    pid_t process = 0;
    std::optional<summary::Writer> writer{};
    /// How far a restored checkpoint lay beyond the steps that were asked for.
    std::int64_t steps_ahead = 0;
    /// The file, if the agent got there by `restore` instead.
    std::optional<std::filesystem::path> restored_from{};
  };

  /// Keeps a second call from using the environments, and ops from reaching the caller's tape.
  class Busy {
   public:
    Busy(State& state, std::string_view method);
    ~Busy() { state_.is_busy = false; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;

   private:
    State& state_;
    std::optional<EagerScope> unrecorded_;
  };

  /// Makes the environment for it, unless it has one or there can be none.
  void prepare_evaluation();
  std::vector<double> evaluate(const Agent& agent, std::int64_t episodes,
                               EvaluationOptions options);

  Environment& environment;
  Config config;
  bool was_given_seed = false;
  Variable seed{};
  Variable step{};
  Variable updates{};
  /// Of the policy that was last exported for being the best.
  Variable best_return{};
  std::vector<Collector*> collectors{};
  Variables trainables{};
  Layer* policy_network = nullptr;
  /// Maps one stored observation to what `Space::from_outputs` takes.
  std::optional<Function> greedy{};
  Ref<Environment> evaluation_environment{};
  LastRun last_run{};
  std::atomic<bool> is_busy = false;
};

}  // namespace tideflow::agents
