// The optimizers of an agent, and what its updates report.
#pragma once

#include <optional>
#include <string_view>

#include "tideflow/agents/off_policy.h"
#include "tideflow/nn/optimizer.h"

namespace tideflow::agents {

/// `given`, or else Adam with `defaults`, at `rate` if there is one. Throws ValueError for both.
Ref<Optimizer> optimizer_for(std::string_view who, const Ref<Optimizer>& given,
                             const std::optional<LearningRate>& rate, AdamOptions defaults);

/// Adds both to the agent. `rate` is for whichever is not given.
ActorCriticOptimizers add_optimizers(std::string_view who, Agent& agent,
                                     const Ref<Optimizer>& actor, const Ref<Optimizer>& critic,
                                     const std::optional<LearningRate>& rate);

/// Of an update. Throws NumericsError for one that is not finite.
Figures checked_figures(const Nest& scalars);

}  // namespace tideflow::agents
