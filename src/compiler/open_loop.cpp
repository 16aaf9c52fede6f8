#include "compiler/open_loop.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "compiler/passes.h"
#include "compiler/regions.h"

namespace tideflow::compiler {

using graph::Effect;

OpenLoop::OpenLoop(Graph& outer, const Node& node)
    : outer_(outer),
      node_(node),
      loop_(graph::Loop::of(node.attrs)),
      draft_(body()),
      results_(body().results()),
      removed_(body().nodes().size()) {
  for (std::size_t i = 0; i < body().parameters().size(); ++i) {
    Role role = i < loop_.carries + loop_.sliced ? Role::sliced : Role::invariant;
    if (i < loop_.carries) role = Role::carry;
    inputs_.emplace(body().parameters()[i], Input{role, node.inputs[i]});
  }
}

const OpenLoop::Input* OpenLoop::input_of(Value value) const {
  const auto found = inputs_.find(value);
  return found == inputs_.end() ? nullptr : &found->second;
}

bool OpenLoop::has_role(Value value, Role role) const {
  const Input* input = input_of(value);
  return input != nullptr && input->role == role;
}

Value OpenLoop::add_input(Role role, Value outer) {
  const TensorSpec& spec = outer_.spec(outer);
  const Value parameter = draft_.add_parameter(role == Role::sliced ? graph::row_of(spec) : spec);
  inputs_.emplace(parameter, Input{role, outer});
  return parameter;
}

Value OpenLoop::outside(Value invariant) {
  if (const Input* input = input_of(invariant)) return input->outer;
  if (!outside_.contains(invariant)) {
    Node node = *body().producer(invariant);
    for (Value& input : node.inputs) input = outside(input);
    const Values outputs = add_like(outer_, node);
    for (std::size_t i = 0; i < outputs.size(); ++i) outside_[node.outputs[i]] = outputs[i];
  }
  return outside_[invariant];
}

std::size_t OpenLoop::add_output(Value value) {
  results_.push_back(value);
  return results_.size() - 1;
}

Value OpenLoop::resolved(Value value) const {
  const auto found = replacements_.find(value);
  return found == replacements_.end() ? value : resolved(found->second);
}

/// The body's nodes keep their order, and a new node comes just before its first use.
Graph OpenLoop::sorted_draft(const Values& results) const {
  Rewriter rewriter(draft_);
  rewriter.copy_parameters();
  std::vector<bool> is_copied(draft_.nodes().size());
  const auto copy = [&](const auto& self, const Node* node) -> void {
    if (node == nullptr || is_copied[node - draft_.nodes().data()]) return;
    is_copied[node - draft_.nodes().data()] = true;
    Node changed = *node;
    for (Value& input : changed.inputs) {
      input = resolved(input);
      self(self, draft_.producer(input));
    }
    rewriter.copy(changed);
  };
  for (std::size_t i = 0; i < removed_.size(); ++i) {
    const Node& node = draft_.nodes()[i];
    const bool is_replaced = node.outputs.size() == 1 && replacements_.contains(node.outputs[0]);
    if (!removed_[i] && !is_replaced) copy(copy, &node);
  }
  for (const Value result : results) copy(copy, draft_.producer(result));
  rewriter.out().set_results(rewriter.mapped(results));
  return remove_dead_code(rewriter.out());
}

Values OpenLoop::close() {
  graph::Loop loop = loop_;
  loop.first_residual = graph::Loop::kNoResiduals;
  std::vector<std::size_t> kept;
  Values results;
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (i == loop_.first_residual) loop.first_residual = kept.size();
    if (supplied_.contains(i)) continue;
    kept.push_back(i);
    results.push_back(resolved(results_[i]));
  }

  const Graph sorted = sorted_draft(results);
  const std::vector<bool> live = live_values(sorted);
  Rewriter rewriter(sorted);
  Values inputs;
  for (const Role role : {Role::carry, Role::sliced, Role::invariant}) {
    for (std::size_t i = 0; i < sorted.parameters().size(); ++i) {
      const Value parameter = sorted.parameters()[i];
      const Input& input = inputs_.at(draft_.parameters()[i]);
      if (input.role != role || (role != Role::carry && !live[parameter])) continue;
      rewriter.bind(parameter, rewriter.out().add_parameter(sorted.spec(parameter)));
      inputs.push_back(input.outer);
    }
    if (role == Role::sliced) loop.sliced = inputs.size() - loop.carries;
  }
  for (const Node& node : sorted.nodes()) rewriter.copy(node);
  loop.body = std::make_shared<const Graph>(rewriter.finish());

  const Values computed = outer_.add(*node_.op, std::move(inputs), loop.attrs(), node_.scope);
  Values outputs(results_.size());
  for (std::size_t i = 0; i < kept.size(); ++i) outputs[kept[i]] = computed[i];
  for (const auto& [index, value] : supplied_) outputs[index] = value;
  return outputs;
}

Graph rewrite_loops(const Graph& graph, const LoopRule& rule) {
  const auto is_nested = [](const Node& node) { return node.op->effect == Effect::nested; };
  if (std::none_of(graph.nodes().begin(), graph.nodes().end(), is_nested)) return graph;

  const Pass inner_first = [&](const Graph& region) { return rewrite_loops(region, rule); };
  return remove_dead_code(rewrite(graph, [&](Graph& out, Node node) -> std::optional<Values> {
    if (!is_nested(node) || is_planned_late(out, node)) return std::nullopt;
    node.attrs = map_regions(node.attrs, inner_first);
    if (node.is(graph::names::kLoop) && graph::Loop::of(node.attrs).steps > 0) {
      OpenLoop loop(out, node);
      if (std::optional<Values> outputs = rule(loop)) return outputs;
    }
    return add_like(out, node);
  }));
}

Graph edit_loops(const Graph& graph, const std::function<void(OpenLoop&)>& edit) {
  return rewrite_loops(graph, [&](OpenLoop& loop) {
    edit(loop);
    return loop.is_changed() ? std::optional(loop.close()) : std::nullopt;
  });
}

}  // namespace tideflow::compiler
