#include "compiler/move_choice.h"

#include <algorithm>

#include "compiler/loop_costs.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

class MoveChoice {
 public:
  MoveChoice(const OpenLoop& loop, const LoopFlow& flow)
      : loop_(loop), flow_(flow), body_(loop.body()), moved_(body_.value_count()) {
    const double room = room_for_stacks(loop);
    // Weight gradients gain the most, so they have the first claim on memory.
    try_each(room, [&](const Node& node) {
      return flow.folds_steps(node) && repays_folding(size_of_product(body_, node));
    });
    try_each(room, [&](const Node& node) {
      return flow.applies_weights(node) && repays_moving(size_of_product(body_, node));
    });
    const std::vector<bool> is_detached = detached_values();
    try_each(room, [&](const Node& node) { return is_detached[node.outputs[0]]; });
    // Gradients of biases, if they need no further stack.
    try_each(extra_bytes(), [&](const Node& node) {
      return node.is(graph::names::kSumTo) && is_small(node) &&
             flow.is_only_summed(node.outputs[0]);
    });
    for (const Node& node : body_.nodes()) {
      if (rides_on_early_work(node)) move_with_inputs(node.outputs[0]);
    }
  }

  const std::vector<bool>& moved() const { return moved_; }

 private:
  bool is_small(const Node& node) const {
    const auto small = [&](Value v) {
      return flow_.is_invariant(v) || is_small_step(body_.spec(v));
    };
    return std::all_of(node.inputs.begin(), node.inputs.end(), small) && small(node.outputs[0]);
  }

  /// Small work that never meets a carry, such as the whole of a map.
  std::vector<bool> detached_values() const {
    std::vector<bool> is_detached(body_.value_count());
    const auto stays_apart = [&](const Node* user) {
      return flow_.accumulates(*user) || is_detached[user->outputs[0]];
    };
    for (auto node = body_.nodes().rbegin(); node != body_.nodes().rend(); ++node) {
      const auto is_free = [&](Value output) {
        const std::vector<const Node*>& users = flow_.users(output);
        return flow_.can_precede(output) && flow_.can_follow(output) &&
               std::all_of(users.begin(), users.end(), stays_apart);
      };
      if (node->outputs.empty()) continue;
      is_detached[node->outputs[0]] =
          std::all_of(node->outputs.begin(), node->outputs.end(), is_free) && is_small(*node);
    }
    return is_detached;
  }

  bool rides_on_early_work(const Node& node) const {
    if (node.op->kind != graph::OpKind::elementwise || !flow_.can_precede(node.outputs[0]) ||
        flow_.is_invariant(node.outputs[0]) || flow_.gives_sum(node)) {
      return false;
    }
    return std::all_of(node.inputs.begin(), node.inputs.end(), [&](Value input) {
      return flow_.is_invariant(input) || (moved_[input] && flow_.is_used_once(input) &&
                                           body_.spec(input) == body_.spec(node.outputs[0]));
    });
  }

  template <class Test>
  void try_each(double room, const Test& pays) {
    for (const Node& node : body_.nodes()) {
      if (!flow_.can_stack(node) || moved_[node.outputs[0]] ||
          flow_.is_invariant(node.outputs[0]) || !pays(node)) {
        continue;
      }
      const std::vector<bool> before = moved_;
      const auto follows = [&](Value output) { return flow_.can_follow(output); };
      if (std::all_of(node.outputs.begin(), node.outputs.end(), follows)) {
        move_with_users(node);
      } else if (flow_.can_precede(node.outputs[0])) {
        move_with_inputs(node.outputs[0]);
      } else {
        continue;
      }
      move_idle_inputs();
      if (extra_bytes() > room) moved_ = before;
    }
  }

  void move_with_inputs(Value value) {
    const Node* node = body_.producer(value);
    if (node == nullptr || flow_.is_invariant(value)) return;
    for (const Value output : node->outputs) moved_[output] = true;
    for (const Value input : node->inputs) {
      if (!moved_[input]) move_with_inputs(input);
    }
  }

  void move_with_users(const Node& node) {
    for (const Value output : node.outputs) moved_[output] = true;
    for (const Value output : node.outputs) {
      for (const Node* user : flow_.users(output)) {
        if (!flow_.accumulates(*user) && !moved_[user->outputs[0]]) move_with_users(*user);
      }
    }
  }

  /// The loop would only copy these from its inputs to a stack.
  void move_idle_inputs() {
    const auto is_moved = [&](const Node* user) {
      return !user->outputs.empty() && moved_[user->outputs[0]];
    };
    for (auto node = body_.nodes().rbegin(); node != body_.nodes().rend(); ++node) {
      if (node->outputs.size() != 1) continue;
      const Value value = node->outputs[0];
      const std::vector<const Node*>& users = flow_.users(value);
      if (flow_.can_precede(value) && flow_.can_follow(value) && !flow_.is_invariant(value) &&
          !users.empty() && std::all_of(users.begin(), users.end(), is_moved)) {
        moved_[value] = true;
      }
    }
  }

  double extra_bytes() const {
    std::vector<bool> is_stacked(body_.value_count());
    for (const Node& node : body_.nodes()) {
      if (node.outputs.empty() || !moved_[node.outputs[0]]) continue;
      for (const Value input : node.inputs) {
        if (!moved_[input]) is_stacked[flow_.behind_views(input)] = true;
      }
      if (flow_.gives_sum(node)) continue;
      for (const Value output : node.outputs) is_stacked[flow_.behind_views(output)] = true;
    }
    for (std::size_t i = loop_.settings().carries; i < body_.results().size(); ++i) {
      is_stacked[flow_.behind_views(body_.results()[i])] = false;
    }
    double bytes = 0;
    for (Value value = 0; value < is_stacked.size(); ++value) {
      if (is_stacked[value] && !flow_.is_invariant(value) &&
          !loop_.has_role(value, OpenLoop::Role::sliced)) {
        bytes += stack_bytes(loop_, value);
      }
    }
    return bytes;
  }

  const OpenLoop& loop_;
  const LoopFlow& flow_;
  const Graph& body_;
  std::vector<bool> moved_;
};

}  // namespace

std::vector<bool> choose_moves(const OpenLoop& loop, const LoopFlow& flow) {
  return MoveChoice(loop, flow).moved();
}

}  // namespace tideflow::compiler
