#include "compiler/loop_flow.h"

#include <algorithm>

#include "compiler/builder.h"
#include "compiler/effects.h"
#include "compiler/step_axis.h"
#include "graph/fence.h"
#include "graph/primitives.h"

namespace tideflow::compiler {

namespace names = graph::names;

LoopFlow::LoopFlow(const OpenLoop& loop)
    : body_(loop.body()),
      is_counted_(!loop.settings().conditional && loop.steps() > 1 && !graph::has_fence(body_)),
      has_effects_(std::any_of(body_.nodes().begin(), body_.nodes().end(), is_observable)),
      users_(body_.value_count()),
      result_uses_(body_.value_count()),
      is_accumulated_(body_.value_count()),
      is_invariant_(body_.value_count()),
      can_precede_(body_.value_count()),
      can_follow_(body_.value_count()),
      is_only_summed_(body_.value_count()) {
  for (const Node& node : body_.nodes()) {
    for (const Value input : node.inputs) users_[input].push_back(&node);
  }
  for (const Value result : body_.results()) ++result_uses_[result];
  look_forward(loop);
  if (!is_counted_) return;
  find_accumulators(loop.settings());
  look_backward(loop.settings());
}

bool LoopFlow::is_inner_sum(Value value, const TensorSpec& total) const {
  return produced_by(body_, value, names::kAdd) != nullptr && is_used_once(value) &&
         body_.spec(value) == total;
}

Values LoopFlow::terms_of(Value value) const {
  const Node* root = produced_by(body_, value, names::kAdd);
  if (root == nullptr) return {value};
  Values terms;
  Values pending = {root->inputs[1], root->inputs[0]};
  while (!pending.empty()) {
    const Value next = pending.back();
    pending.pop_back();
    if (is_inner_sum(next, body_.spec(value))) {
      const Values& operands = body_.producer(next)->inputs;
      pending.insert(pending.end(), operands.rbegin(), operands.rend());
    } else {
      terms.push_back(next);
    }
  }
  return terms;
}

bool LoopFlow::ends_sum(const Node& node) const {
  if (!node.is(names::kAdd) || !body_.is_static(node)) return false;
  const Value sum = node.outputs[0];
  if (body_.spec(sum).dtype == DType::string) return false;
  if (users_[sum].size() != 1) return true;
  const Node& user = *users_[sum][0];
  return !user.is(names::kAdd) || !is_inner_sum(sum, body_.spec(user.outputs[0]));
}

bool LoopFlow::accumulates(const Node& node) const {
  return node.is(names::kAdd) && is_accumulated_[node.outputs[0]];
}

bool LoopFlow::applies_weights(const Node& node) const {
  return node.is(names::kMatmul) && body_.is_static(node) && !node.attrs.flag("transpose_a") &&
         !is_invariant_[node.inputs[0]] && is_invariant_[node.inputs[1]] &&
         body_.spec(node.inputs[1]).shape.rank() == 2;
}

bool LoopFlow::can_stack(const Node& node) const {
  // An error must keep its place among the effects.
  return is_counted_ && takes_step_axis(body_, node, is_invariant_) &&
         !(has_effects_ && can_throw(body_, node));
}

bool LoopFlow::folds_steps(const Node& node) const {
  return node.is(names::kMatmul) && can_stack(node) && is_only_summed_[node.outputs[0]] &&
         !is_invariant_[node.inputs[0]] && !is_invariant_[node.inputs[1]];
}

Value LoopFlow::behind_views(Value value) const {
  const Node* reshape = produced_by(body_, value, names::kReshape);
  return reshape != nullptr ? behind_views(reshape->inputs[0]) : value;
}

bool LoopFlow::passes_sums(const Node& node) const {
  if (node.outputs.size() != 1 || !is_only_summed_[node.outputs[0]] || !body_.is_static(node)) {
    return false;
  }
  if (node.is(names::kMultiply)) {
    return is_invariant_[node.inputs[0]] != is_invariant_[node.inputs[1]];
  }
  const auto is_offset = [&](Value input) {
    return is_invariant_[input] && !is_zeros(body_, input);
  };
  if (std::any_of(node.inputs.begin(), node.inputs.end(), is_offset)) return false;
  return node.is(names::kReshape) || node.is(names::kTranspose) || node.is(names::kSlice) ||
         node.is(names::kSumTo) || node.is(names::kConcat) || node.is(names::kAdd) ||
         node.is("update_slice");
}

void LoopFlow::find_accumulators(const graph::Loop& loop) {
  for (std::size_t carry = 0; carry < loop.carries; ++carry) {
    const Value before = body_.parameters()[carry];
    const Value after = body_.results()[carry];
    const Node* last = body_.producer(after);
    if (last == nullptr || !ends_sum(*last) || !is_used_once(before) || !is_used_once(after)) {
      continue;
    }
    Values terms = terms_of(after);
    if (body_.spec(before) != body_.spec(after) || std::erase(terms, before) != 1) continue;
    for (Values sums = {after}; !sums.empty();) {
      const Node& sum = *body_.producer(sums.back());
      sums.pop_back();
      is_accumulated_[sum.outputs[0]] = true;
      for (const Value input : sum.inputs) {
        if (is_inner_sum(input, body_.spec(after))) sums.push_back(input);
      }
    }
    accumulators_.push_back({carry, std::move(terms)});
  }
}

void LoopFlow::look_forward(const OpenLoop& loop) {
  for (const Value parameter : body_.parameters()) {
    is_invariant_[parameter] = loop.has_role(parameter, OpenLoop::Role::invariant);
    can_precede_[parameter] = is_counted_ && !loop.has_role(parameter, OpenLoop::Role::carry);
  }
  for (const Node& node : body_.nodes()) {
    const auto all_inputs = [&](const std::vector<bool>& flags) {
      return std::all_of(node.inputs.begin(), node.inputs.end(), [&](Value v) { return flags[v]; });
    };
    const bool invariant =
        node.op->is_pure() && all_inputs(is_invariant_) && !can_throw(body_, node);
    const bool precedes = all_inputs(can_precede_) && !all_inputs(is_invariant_) && can_stack(node);
    for (const Value output : node.outputs) {
      is_invariant_[output] = invariant;
      can_precede_[output] = precedes || (invariant && is_counted_);
    }
  }
}

void LoopFlow::look_backward(const graph::Loop& loop) {
  std::vector<bool> is_carried(body_.value_count());
  for (std::size_t i = 0; i < loop.carries; ++i) is_carried[body_.results()[i]] = true;

  const auto lets_follow = [&](const Node* user) {
    const auto follows = [&](Value output) { return can_follow_[output]; };
    return accumulates(*user) || ((can_stack(*user) || passes_sums(*user)) &&
                                  std::all_of(user->outputs.begin(), user->outputs.end(), follows));
  };
  const auto only_sums = [&](const Node* user) { return accumulates(*user) || passes_sums(*user); };
  for (auto node = body_.nodes().rbegin(); node != body_.nodes().rend(); ++node) {
    if (accumulates(*node)) continue;
    for (const Value output : node->outputs) {
      const std::vector<const Node*>& all = users_[output];
      can_follow_[output] = !is_carried[output] && std::all_of(all.begin(), all.end(), lets_follow);
      is_only_summed_[output] =
          !is_result(output) && !all.empty() && std::all_of(all.begin(), all.end(), only_sums);
    }
  }
}

}  // namespace tideflow::compiler
