// Before: loop(h, w) { u = transpose(w); next h = matmul(h, u) }
// After:  u = transpose(w); loop(h, u) { next h = matmul(h, u) }

#include <algorithm>

#include "compiler/builder.h"
#include "compiler/effects.h"
#include "compiler/loop_passes.h"
#include "compiler/open_loop.h"
#include "graph/primitives.h"
#include "graph/resources.h"

namespace tideflow::compiler {
namespace {

bool is_assigned_in(const Graph& body, const graph::VariableResource& variable) {
  return std::any_of(body.nodes().begin(), body.nodes().end(),
                     [&](const Node& node) { return may_assign(node, variable); });
}

/// A fill costs less than loading its result, and other passes need to see zeros. Only a product
/// gains from an operand that is ready, because it can then be packed once.
bool is_better_inside(const Graph& body, const Node& node) {
  if (node.op == &graph::kConstant) return true;
  return node.is(graph::names::kBroadcastTo) &&
         std::none_of(body.nodes().begin(), body.nodes().end(), [&](const Node& user) {
           return user.op->kind == graph::OpKind::product &&
                  std::count(user.inputs.begin(), user.inputs.end(), node.outputs[0]) > 0;
         });
}

void hoist_from(OpenLoop& loop, const graph::OpTable& ops) {
  const Graph& body = loop.body();
  std::vector<bool> is_invariant(body.value_count());
  for (const Value parameter : body.parameters()) {
    is_invariant[parameter] = loop.has_role(parameter, OpenLoop::Role::invariant);
  }

  // An error may come sooner only if it was sure to come, and before anything could be seen.
  bool may_throw_early = !loop.settings().conditional;
  const auto can_leave = [&](const Node& node) {
    if (node.op == &graph::kReadVariable) {
      return !is_assigned_in(body, graph::variable_of(node.attrs));
    }
    return is_sealed(body, node) && !is_observable(node) &&
           (may_throw_early || !can_throw(body, node)) &&
           std::all_of(node.inputs.begin(), node.inputs.end(),
                       [&](Value input) { return is_invariant[input]; });
  };

  for (const Node& node : body.nodes()) {
    if (is_observable(node)) may_throw_early = false;
    if (!can_leave(node)) continue;
    for (const Value output : node.outputs) is_invariant[output] = true;
    if (is_better_inside(body, node)) continue;
    for (const Value output : node.outputs) {
      loop.replace(output, loop.add_input(OpenLoop::Role::invariant, loop.outside(output)));
    }
  }

  if (loop.settings().conditional) return;
  const Builder out{loop.outer(), ops, loop.scope()};
  for (std::size_t i = loop.settings().carries; i < body.results().size(); ++i) {
    const Value result = body.results()[i];
    if (!is_invariant[result]) continue;
    const Value row = loop.outside(result);
    const Shape shape = graph::stack_of(out.graph.spec(row), loop.steps()).shape;
    loop.supply_output(i, out.broadcast_to(row, shape));
  }
}

}  // namespace

Graph hoist_invariants(const Graph& graph, const graph::OpTable& ops) {
  return edit_loops(graph, [&](OpenLoop& loop) { hoist_from(loop, ops); });
}

}  // namespace tideflow::compiler
