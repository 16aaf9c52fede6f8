#include "compiler/regions.h"

#include <algorithm>
#include <memory>

#include "compiler/rewrite.h"
#include "graph/loop.h"

namespace tideflow::compiler {

std::vector<const Graph*> regions_of(const Node& node) {
  std::vector<const Graph*> regions;
  if (node.op->effect != graph::Effect::nested) return regions;
  for (const graph::Attrs::Entry& entry : node.attrs.entries()) {
    if (const auto* region = std::get_if<graph::Region>(&entry.value)) {
      regions.push_back(region->get());
    }
  }
  return regions;
}

bool any_within(const Node& node, const std::function<bool(const Node&)>& test) {
  if (test(node)) return true;
  for (const Graph* region : regions_of(node)) {
    for (const Node& inner : region->nodes()) {
      if (any_within(inner, test)) return true;
    }
  }
  return false;
}

void for_each_node(const Node& node, const std::function<void(const Node&)>& visit) {
  visit(node);
  for (const Graph* region : regions_of(node)) for_each_node(*region, visit);
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes()) for_each_node(node, visit);
}

bool has_loops(const Graph& graph) {
  const auto is_loop = [](const Node& node) { return node.is(graph::names::kLoop); };
  return std::any_of(graph.nodes().begin(), graph.nodes().end(),
                     [&](const Node& node) { return any_within(node, is_loop); });
}

Graph rewrite_everywhere(const Graph& graph, const Rule& rule) {
  return rewrite(
      map_regions(graph, [&](const Graph& inner) { return rewrite_everywhere(inner, rule); }),
      rule);
}

graph::Attrs map_regions(graph::Attrs attrs, const Pass& pass) {
  for (const graph::Attrs::Entry& entry : attrs.entries()) {
    if (const auto* region = std::get_if<graph::Region>(&entry.value)) {
      attrs.set(entry.name, std::make_shared<const Graph>(pass(**region)));
    }
  }
  return attrs;
}

Graph map_regions(const Graph& graph, const Pass& pass) {
  return rewrite(graph, [&](Graph& out, const Node& node) -> std::optional<Values> {
    if (node.op->effect != graph::Effect::nested) return std::nullopt;
    return out.add(*node.op, node.inputs, map_regions(node.attrs, pass), node.scope);
  });
}

Values inline_graph(Graph& out, const Graph& body, const Values& arguments) {
  return rewrite_into(out, body, arguments, [](Graph&, const Node&) { return std::nullopt; });
}

bool is_planned_late(const Graph& graph, const Node& node) {
  if (!node.is(graph::names::kLoop)) return false;
  const graph::Loop loop = graph::Loop::of(node.attrs);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!graph.spec(node.inputs[i]).shape.is_known() && !loop.varies(i)) return true;
  }
  return loop.steps == graph::kDynamic;
}

}  // namespace tideflow::compiler
