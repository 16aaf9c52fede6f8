// Which graph a thread builds, and when.

#include <algorithm>
#include <utility>

#include "compat/graph_state.h"
#include "compat/scope_state.h"
#include "runtime/apply.h"

namespace tideflow::v1 {
namespace {

struct GraphChoice {
  /// Made at first use.
  std::optional<Graph> own;
  std::optional<Graph> scoped;
  bool builds_always = false;
  bool builds_implicitly = true;
};

GraphChoice& graph_choice() {
  thread_local GraphChoice choice;
  return choice;
}

const Graph& own_graph() {
  std::optional<Graph>& own = graph_choice().own;
  if (!own) own.emplace();
  return *own;
}

/// The thread's outermost destination is about to change, which an open block would undo.
void require_outermost(std::string_view op) {
  const Destination& here = thread_state().destination;
  const Trace* expected = graph_choice().builds_always ? &own_graph().state() : nullptr;
  if (graph_choice().scoped || here.trace != expected || here.is_fixed) {
    fail<StateError>(op,
                     "call it outside any graph's or session's block, and any function that is "
                     "being traced.");
  }
}

void set_builds_always(bool always) {
  graph_choice().builds_always = always;
  thread_state().destination.trace = always ? &own_graph().state() : nullptr;
}

/// What the tensors and variables among a call's arguments say about where it belongs.
struct Evidence {
  void gather(const Nest& nest) {
    if (const auto* variable = std::get_if<Variable>(&nest.static_value())) {
      if (variable->defined()) note(graph_of(*variable), true);
    } else if (nest.kind() == Nest::Kind::tensor && !nest.tensor().is_literal()) {
      note(graph_of(nest.tensor()), nest.tensor().is_symbolic());
    }
    for (const Nest& item : nest.items()) gather(item);
  }

  void note(const std::optional<Graph>& owner, bool needs_owner) {
    has_eager = has_eager || !owner;
    has_constant = has_constant || (owner && !needs_owner);
    if (owner && needs_owner && !graph) graph = owner;
  }

  std::optional<Graph> graph;
  bool has_eager = false;
  bool has_constant = false;
};

}  // namespace

struct GraphScope::Saved {
  explicit Saved(const Graph& graph) : Saved(graph, graph == get_default_graph()) {}

  Saved(const Graph& graph, bool is_same)
      : entry(OpenGraph::around() == &graph.state() ? nullptr : graph.state().shared_from_this()),
        chosen(graph_choice().scoped, graph),
        name_scope(thread_state().scope, is_same ? thread_state().scope : nullptr),
        variable_scope(present_variable_scope(),
                       is_same ? present_variable_scope() : std::make_shared<VariableScope>()) {}

  GraphEntry entry;
  Override<std::optional<Graph>> chosen;
  Override<graph::Scope> name_scope;
  Override<std::shared_ptr<VariableScope>> variable_scope;
};

GraphScope::GraphScope(const Graph& graph) : outer_(std::make_unique<Saved>(graph)) {}

GraphScope::~GraphScope() = default;

Graph get_default_graph() {
  if (OpenGraph* open = OpenGraph::around()) return static_cast<Graph::State*>(open)->handle();
  return graph_choice().scoped ? *graph_choice().scoped : own_graph();
}

void reset_default_graph() {
  require_outermost("reset_default_graph");
  // Dropped last, when the thread no longer points to it.
  const std::optional<Graph> old = std::exchange(graph_choice().own, Graph());
  set_builds_always(graph_choice().builds_always);
  present_variable_scope() = std::make_shared<VariableScope>();
}

void disable_eager_execution() {
  if (is_building_graph()) return;
  require_outermost("disable_eager_execution");
  graph_choice().builds_implicitly = true;
  set_builds_always(true);
}

void enable_eager_execution() {
  require_outermost("enable_eager_execution");
  graph_choice().builds_implicitly = false;
  set_builds_always(false);
}

bool is_building_graph() { return OpenGraph::being_built() != nullptr; }

bool is_inside_graph() { return OpenGraph::around() != nullptr; }

struct ImplicitGraph::Entry : GraphEntry {
  using GraphEntry::GraphEntry;
};

ImplicitGraph::ImplicitGraph(const Nest& arguments) {
  const Destination& here = thread_state().destination;
  if (here.is_fixed || (here.trace != nullptr && !is_building_graph())) return;
  Evidence evidence;
  evidence.gather(arguments);
  if (!evidence.graph) {
    const bool is_eager = !graph_choice().builds_implicitly || !here.recorders.empty() ||
                          (evidence.has_eager && !evidence.has_constant);
    if (here.trace != nullptr || is_eager) return;
    evidence.graph = get_default_graph();
  }
  entry_ = std::make_unique<Entry>(evidence.graph->state().shared_from_this());
}

ImplicitGraph::~ImplicitGraph() = default;

}  // namespace tideflow::v1
