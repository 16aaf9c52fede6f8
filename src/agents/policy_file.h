// A policy's file is a saved model with one function, "act", whose notes hold the spaces and the
// step.
#pragma once

#include <filesystem>
#include <functional>

#include "tideflow/agents/agent.h"

namespace tideflow::agents {

void write_policy(const std::filesystem::path& path, const Agent& agent, const Module& network,
                  const Function& greedy);

/// What a live and a loaded policy both do around their function.
Nest greedy_action(const Space& observations, const Space& actions, const Nest& observation,
                   const std::function<Nest(const Tensor& stored)>& greedy);

}  // namespace tideflow::agents
