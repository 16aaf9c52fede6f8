#include "compiler/liveness.h"

#include <algorithm>

#include "compiler/effects.h"
#include "compiler/regions.h"
#include "graph/branch.h"
#include "graph/loop.h"

namespace tideflow::compiler {
namespace {

bool is_seen_through(const graph::Node& node) {
  return node.is(graph::names::kLoop) || node.is(graph::names::kBranch);
}

}  // namespace

Liveness::Liveness(const graph::Graph& graph) {
  Marks& top = add_marks(graph, nullptr, nullptr);
  for (const graph::Value result : graph.results()) mark(top, result);
  while (!pending_.empty()) {
    const auto [marks, value] = pending_.back();
    pending_.pop_back();
    if (const graph::Node* node = marks->graph->producer(value)) {
      follow_output(*marks, *node, value - node->outputs.front());
    } else {
      follow_parameter(*marks, value);
    }
  }
}

Liveness::Marks& Liveness::add_marks(const graph::Graph& graph, const graph::Node* owner,
                                     Marks* outer) {
  Marks& marks = all_.emplace_back(Marks{.graph = &graph, .owner = owner, .outer = outer});
  marks.values.resize(graph.value_count());
  marks.nodes.resize(graph.nodes().size());
  for (const graph::Node& node : graph.nodes()) {
    if (is_seen_through(node)) {
      for (const graph::Graph* region : regions_of(node)) {
        Marks& inner = add_marks(*region, &node, &marks);
        marks.regions[&node].push_back(&inner);
      }
    }
    if (is_observable(node)) mark_node(marks, node);
  }
  return marks;
}

void Liveness::mark(Marks& marks, graph::Value value) {
  if (marks.values[value]) return;
  marks.values[value] = true;
  pending_.emplace_back(&marks, value);
}

void Liveness::mark_node(Marks& marks, const graph::Node& node) {
  if (marks.is_live(node)) return;
  marks.nodes[&node - marks.graph->nodes().data()] = true;
  if (node.is(graph::names::kBranch)) return mark(marks, node.inputs[0]);
  const bool is_loop = node.is(graph::names::kLoop);
  for (std::size_t i = is_loop ? node.operand_count() : 0; i < node.inputs.size(); ++i) {
    mark(marks, node.inputs[i]);
  }
  if (is_loop && graph::Loop::of(node.attrs).conditional) follow_output(marks, node, 0);
}

void Liveness::follow_parameter(Marks& marks, graph::Value parameter) {
  if (marks.owner == nullptr) return;
  const graph::Values& parameters = marks.graph->parameters();
  const std::size_t index =
      std::lower_bound(parameters.begin(), parameters.end(), parameter) - parameters.begin();
  const bool is_loop = marks.owner->is(graph::names::kLoop);
  mark(*marks.outer, marks.owner->inputs[is_loop ? index : index + 1]);
  if (is_loop && index < graph::Loop::of(marks.owner->attrs).carries) {
    mark(marks, marks.graph->results()[index]);
  }
}

void Liveness::follow_output(Marks& marks, const graph::Node& node, std::size_t output) {
  mark_node(marks, node);
  if (node.is(graph::names::kLoop)) {
    Marks& body = *marks.regions.at(&node).front();
    // A carry's first value is also its last if there are no steps.
    const bool is_carry = output < graph::Loop::of(node.attrs).carries;
    mark(body, (is_carry ? body.graph->parameters() : body.graph->results())[output]);
  } else if (node.is(graph::names::kBranch)) {
    const graph::Branch branch = graph::Branch::of(node.attrs);
    for (std::size_t i = 0; i < branch.arms.size(); ++i) {
      const std::optional<std::size_t> result = branch.arms[i].result_for(output);
      if (result) mark(*marks.regions.at(&node)[i], branch.arms[i].body->results()[*result]);
    }
  }
}

}  // namespace tideflow::compiler
