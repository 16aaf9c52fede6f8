// Before: m = mean(x); observe(skips, m)
// After:  branch(skips) { m = mean(x); observe(skips, m) } { }
#include "compiler/observers.h"

#include <limits>
#include <map>
#include <memory>
#include <unordered_map>

#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rewrite.h"
#include "graph/branch.h"

namespace tideflow::compiler {
namespace {

/// No gradient is taken this late.
const graph::OpDef kGuard = {
    .name = graph::names::kBranch,
    .effect = graph::Effect::nested,
    .infer = [](const graph::Signature&) { return graph::Specs(); },
};

// In place of the condition under which a value is needed.
constexpr Value kNeededAlways = std::numeric_limits<Value>::max();
constexpr Value kNeededNever = kNeededAlways - 1;

Value either_need(Value a, Value b) {
  if (a == kNeededNever) return b;
  return b == kNeededNever || a == b ? a : kNeededAlways;
}

bool may_change_queries(const Node& node) {
  if (node.op == &graph::kAssignVariable) {
    return is_integer(graph::variable_of(node.attrs).spec().dtype);
  }
  return node.op == &graph::kHostCall &&
         graph::host_function_of(node.attrs).access() == graph::VariableAccess::writes;
}

/// So that conditions on the answer turn out to be one.
Graph merge_queries(const Graph& graph) {
  std::map<std::string, Values> answers;
  return rewrite(graph, [&](Graph& out, const Node& node) -> std::optional<Values> {
    if (any_within(node, may_change_queries)) answers.clear();
    const graph::Observer* query = graph::observer_of(node);
    if (query == nullptr || !node.inputs.empty()) return std::nullopt;
    const auto [answer, is_first] = answers.try_emplace(query->name());
    if (is_first) answer->second = add_like(out, node);
    return answer->second;
  });
}

/// For each node, the condition under which it must run.
Values needs_of_nodes(const Graph& graph) {
  const auto has_effect = [](const Node& node) {
    return !node.op->is_pure() && node.op->effect != graph::Effect::nested;
  };
  Values of_values(graph.value_count(), kNeededNever);
  for (const Value result : graph.results()) of_values[result] = kNeededAlways;
  Values needs(graph.nodes().size(), kNeededNever);
  for (std::size_t i = needs.size(); i-- > 0;) {
    const Node& node = graph.nodes()[i];
    if (graph::observer_of(node) != nullptr && !node.inputs.empty() &&
        graph.constant(node.inputs[0]) == nullptr) {
      needs[i] = node.inputs[0];
      of_values[node.inputs[0]] = kNeededAlways;
    } else if (any_within(node, has_effect)) {
      needs[i] = kNeededAlways;
    }
    for (const Value output : node.outputs) needs[i] = either_need(needs[i], of_values[output]);
    for (const Value input : node.inputs)
      of_values[input] = either_need(of_values[input], needs[i]);
  }
  return needs;
}

void emit_guarded(const Graph& graph, Value condition, const std::vector<const Node*>& nodes,
                  Rewriter& rewriter) {
  Graph arm;
  Graph idle;
  Values inputs = {condition};
  std::unordered_map<Value, Value> in_arm;
  for (const Node* original : nodes) {
    Node node = *original;
    for (Value& input : node.inputs) {
      if (!in_arm.contains(input)) {
        inputs.push_back(input);
        in_arm[input] = arm.add_parameter(graph.spec(input));
        idle.add_parameter(graph.spec(input));
      }
      input = in_arm[input];
    }
    const Values outputs = add_like(arm, node);
    for (std::size_t i = 0; i < outputs.size(); ++i) in_arm[node.outputs[i]] = outputs[i];
  }
  const graph::Branch branch{{{std::make_shared<const Graph>(std::move(arm)), {}},
                              {std::make_shared<const Graph>(std::move(idle)), {}}}};
  rewriter.out().add(kGuard, rewriter.mapped(inputs), branch.attrs(), nodes.back()->scope);
}

}  // namespace

Graph keep_observers(const Graph& graph, const std::function<bool(const graph::Observer&)>& test) {
  return remove_dead_code(
      rewrite_everywhere(graph, [&](Graph& out, const Node& node) -> std::optional<Values> {
        const graph::Observer* observer = graph::observer_of(node);
        if (observer == nullptr || test(*observer)) return std::nullopt;
        Values blanks;
        for (const TensorSpec& spec : observer->results()) {
          blanks.push_back(out.add_constant(graph::absent_value(spec)));
        }
        return blanks;
      }));
}

Graph guard_observers(const Graph& source) {
  const Graph graph = merge_common_subexpressions(
      forward_variables(merge_queries(map_regions(source, guard_observers))));
  const Values needs = needs_of_nodes(graph);
  std::map<Value, std::vector<const Node*>> guarded;
  for (std::size_t i = 0; i < needs.size(); ++i) guarded[needs[i]].push_back(&graph.nodes()[i]);

  Rewriter rewriter(graph);
  rewriter.copy_parameters();
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const Node& node = graph.nodes()[i];
    if (needs[i] == kNeededAlways) {
      rewriter.copy(node);
    } else if (needs[i] != kNeededNever && guarded[needs[i]].back() == &node) {
      emit_guarded(graph, needs[i], guarded[needs[i]], rewriter);
    }
  }
  return rewriter.finish();
}

}  // namespace tideflow::compiler
