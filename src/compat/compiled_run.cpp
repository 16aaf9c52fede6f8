#include "compat/compiled_run.h"

#include <algorithm>
#include <unordered_set>

#include "compat/replay.h"
#include "compat/session_state.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"

namespace tideflow::v1 {
namespace {

void require_feeds(const Snapshot& graph, const Needs& needs, const graph::Values& fetches,
                   const graph::Values& fed) {
  for (const graph::Value placeholder : graph.ir.parameters()) {
    const int fetch = needs.fetch_for[placeholder];
    if (fetch == Needs::kNone || std::ranges::count(fed, placeholder) > 0) continue;
    const TensorSpec& spec = graph.ir.spec(placeholder);
    throw ValueError(fmt::format(
        "You must feed a value for the placeholder {}, which is {}. The fetch {} needs it.",
        graph.describe(placeholder),
        graph.values[placeholder].has_open_rank ? std::string(name_of(spec.dtype))
                                                : to_string(spec),
        graph.describe(fetches[fetch])));
  }
  for (const graph::Value value : fed) {
    if (!graph.values[value].is_built_in) continue;
    throw ValueError(fmt::format(
        "Cannot feed {}: it is a constant that was used while the graph was built, as a size or "
        "by its value. Make it a placeholder_with_default.",
        graph.describe(value)));
  }
}

/// Moves ahead the reads that wait for nothing, so that all of them see the values from before the
/// run. Those of a variable that the run initialises stay behind its initialiser.
NodeIndices with_reads_first(const Graph::State& state, const Snapshot& graph, NodeIndices nodes) {
  const std::unordered_set<std::size_t> needed(nodes.begin(), nodes.end());
  std::ranges::stable_partition(nodes, [&](std::size_t index) {
    const graph::Node& node = graph.ir.nodes()[index];
    if (node.op != &graph::kReadVariable || !graph.after[index].empty()) return false;
    const Operation initializer = state.notes(variable_from(node.attrs))->initializer;
    return std::ranges::none_of(state.producers_of({initializer}),
                                [&](std::size_t producer) { return needed.contains(producer); });
  });
  return nodes;
}

void note_effects(const Graph::State& state, CompiledRun& run) {
  std::unordered_set<const Variable::State*> seen;
  bool has_changed_state = false;
  for (const graph::Node& outer : run.program->graph().nodes()) {
    const bool is_call = outer.op == &graph::kHostCall;
    if (is_call && graph::host_function_of(outer.attrs).name() == kPyFunc) {
      run.can_start_over = !has_changed_state;
    } else if (!outer.op->is_pure() && outer.op != &graph::kReadVariable &&
               outer.op->effect != graph::Effect::asserts) {
      has_changed_state = true;
    }
    for_each_within(outer, [&](const graph::Node& node) {
      if (node.op == &graph::kHostCall) {
        run.host_calls.insert(graph::host_function_of(node.attrs).name());
      }
      const bool is_sure_to_assign = node.op == &graph::kAssignVariable && &node == &outer;
      if (node.op != &graph::kReadVariable && !is_sure_to_assign) return;
      const Variable variable = variable_from(node.attrs);
      if (variable.state()->graph.lock().get() != &state) return;
      if (!seen.insert(variable.state().get()).second) return;
      (is_sure_to_assign ? run.initializes : run.reads).push_back(variable);
    });
  }
}

}  // namespace

CompiledRun::CompiledRun(const Graph::State& graph, const graph::Values& fetches,
                         const graph::Values& fed, const std::vector<int>& fed_ranks) {
  const Snapshot snapshot = graph.snapshot();
  const Needs needs(snapshot, fetches, fed);
  require_feeds(snapshot, needs, fetches, fed);

  Trace trace;
  Tensors arguments;
  for (std::size_t i = 0; i < fed.size(); ++i) {
    TensorSpec spec = snapshot.ir.spec(fed[i]);
    if (snapshot.values[fed[i]].has_open_rank) spec.shape = Ints(fed_ranks[i], kUnknown);
    arguments.push_back(trace.add_parameter(spec));
  }
  Replay replay(snapshot, needs.nodes);
  for (std::size_t i = 0; i < fed.size(); ++i) replay.give(fed[i], arguments[i]);
  for (const std::size_t node : with_reads_first(graph, snapshot, needs.nodes)) replay.run(node);

  Tensors results;
  for (const graph::Value fetch : fetches) results.push_back(replay.at(fetch));
  program = std::make_unique<const Program>(trace.finish(results));
  note_effects(graph, *this);
}

}  // namespace tideflow::v1
