#include "tideflow/agents/targets.h"

#include <map>

#include "agents/checks.h"
#include "agents/networks.h"
#include "tideflow/ops/math.h"

namespace tideflow::agents {
namespace {

void move_towards(std::string_view who, const Module& target, const Module& source, double tau) {
  const std::map<std::string, Variable> followers = weights_by_path(target);
  const std::map<std::string, Variable> leaders = weights_by_path(source);
  const auto describe = [](const auto& weights, const std::string& path) {
    return weights.contains(path) ? to_string(weights.at(path).spec()) : "absent";
  };
  for (const auto* weights : {&followers, &leaders}) {
    for (const auto& [path, weight] : *weights) {
      if (describe(followers, path) == describe(leaders, path)) continue;
      fail<ValueError>(who, "\"{}\" is {} in the target, but {} in the source.", path,
                       describe(followers, path), describe(leaders, path));
    }
  }
  if (leaders.empty()) fail<ValueError>(who, "there are no variables. Build both modules first.");
  for (const auto& [path, follower] : followers) {
    if (follower.is(leaders.at(path))) continue;
    const Tensor goal = leaders.at(path);
    const bool copies = tau == 1 || !is_floating(goal.dtype());
    follower.assign(copies ? goal : follower + tau * (goal - follower));
  }
}

}  // namespace

void hard_update(const Module& target, const Module& source) {
  move_towards("hard_update", target, source, 1);
}

void soft_update(const Module& target, const Module& source, double tau) {
  require_positive("soft_update", "tau", tau, 1);
  move_towards("soft_update", target, source, tau);
}

}  // namespace tideflow::agents
