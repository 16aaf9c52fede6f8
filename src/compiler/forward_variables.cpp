// Before: a = read(v); assign(v, f(a)); b = read(v); assign(v, g(b))
// After:  a = read(v); assign(v, g(f(a)))
//
// Each variable is read once and assigned once, as late as possible, between two barriers. That
// leaves the arithmetic of an update in one piece, for fusion.

#include <unordered_map>

#include "compiler/effects.h"
#include "compiler/passes.h"
#include "compiler/rewrite.h"
#include "graph/primitives.h"
#include "graph/resources.h"

namespace tideflow::compiler {
namespace {

class Forwarder {
 public:
  explicit Forwarder(const Graph& graph) : graph_(graph), rewriter_(graph) {}

  Graph run() {
    rewriter_.copy_parameters();
    for (const Node& node : graph_.nodes()) visit(node);
    flush();
    return rewriter_.finish();
  }

 private:
  struct Known {
    /// In the new graph.
    Value value = 0;
    /// Null if the value was read.
    const Node* assigned_by = nullptr;
  };

  void visit(const Node& node) {
    if (is_barrier(graph_, node)) {
      flush();
      rewriter_.copy(node);
      if (node.op == &graph::kAssignVariable) known_.erase(&graph::variable_of(node.attrs));
      if (clobbers_variables(node)) known_.clear();
    } else if (node.op == &graph::kReadVariable) {
      read(node);
    } else if (node.op == &graph::kAssignVariable) {
      known_[&graph::variable_of(node.attrs)] = {rewriter_.mapped(node.inputs)[0], &node};
      pending_.push_back(&node);
    } else {
      rewriter_.copy(node);
    }
  }

  void read(const Node& node) {
    const auto [entry, is_first] = known_.try_emplace(&graph::variable_of(node.attrs));
    if (is_first) entry->second.value = add_like(rewriter_.out(), node)[0];
    rewriter_.bind(node.outputs[0], entry->second.value);
  }

  void flush() {
    for (const Node* node : pending_) {
      if (known_.at(&graph::variable_of(node->attrs)).assigned_by == node) rewriter_.copy(*node);
    }
    pending_.clear();
  }

  const Graph& graph_;
  Rewriter rewriter_;
  std::unordered_map<const graph::Resource*, Known> known_;
  std::vector<const Node*> pending_;
};

}  // namespace

Graph forward_variables(const Graph& graph) { return Forwarder(graph).run(); }

}  // namespace tideflow::compiler
