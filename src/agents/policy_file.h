// A policy's file is a saved model with two functions: "act", and "about", which gives plain data.
#pragma once

#include <filesystem>
#include <functional>

#include "tideflow/agents/agent.h"

namespace tideflow::agents {

void write_policy(const std::filesystem::path& path, const Agent& agent, const Module& network,
                  const Function& greedy, std::optional<double> score = {});

/// The policy in this file, if there is one that an agent of this class and seed has exported.
std::optional<Policy> own_policy_at(const std::filesystem::path& path, const Agent& agent);

/// What a live and a loaded policy both do around their function.
Nest greedy_action(const Space& observations, const Space& actions, const Nest& observation,
                   const std::function<Nest(const Tensor& stored)>& greedy);

}  // namespace tideflow::agents
