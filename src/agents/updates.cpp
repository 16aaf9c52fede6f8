#include "agents/updates.h"

#include <cmath>

#include "runtime/apply.h"

namespace tideflow::agents {

Ref<Optimizer> optimizer_for(std::string_view who, const Ref<Optimizer>& given,
                             const std::optional<LearningRate>& rate, AdamOptions defaults) {
  if (given && rate) {
    fail<ValueError>(who, "`learning_rate` is for the default optimizers, but you gave your own.");
  }
  if (rate) defaults.learning_rate = *rate;
  return given ? given : Ref<Optimizer>(Adam(defaults));
}

ActorCriticOptimizers add_optimizers(std::string_view who, Agent& agent,
                                     const Ref<Optimizer>& actor, const Ref<Optimizer>& critic,
                                     const std::optional<LearningRate>& rate) {
  if (actor && actor.get() == critic.get()) {
    fail<ValueError>(who, "the actor and the critic each need an optimizer of their own.");
  }
  const auto add_one = [&](const char* key, const Ref<Optimizer>& given) -> Optimizer& {
    const bool is_for_other = given && !(actor && critic);
    return agent.add(key, optimizer_for(who, given, is_for_other ? std::nullopt : rate, {}));
  };
  return {add_one("actor_optimizer", actor), add_one("critic_optimizer", critic)};
}

Figures checked_figures(const Nest& scalars) {
  Figures figures;
  for (std::size_t i = 0; i < scalars.keys().size(); ++i) {
    const auto value = scalars.at(i).tensor().item<float>();
    if (!std::isfinite(value)) {
      throw NumericsError(fmt::format(
          "Training has diverged: \"{}\" is {}. Lower the learning rate, or scale down the rewards "
          "and observations.",
          scalars.keys()[i], value));
    }
    figures.emplace(scalars.keys()[i], value);
  }
  return figures;
}

}  // namespace tideflow::agents
