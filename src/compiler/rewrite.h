// The traversal that passes share: copy a graph in order, replacing nodes on the way.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace tideflow::compiler {

using graph::Graph;
using graph::Node;
using graph::Value;
using graph::Values;

/// Builds a graph from the nodes of `source`, and keeps track of which value became which.
class Rewriter {
 public:
  /// The new graph starts empty, so the caller binds the parameters that it needs.
  explicit Rewriter(const Graph& source) : source_(source), mapped_(source.value_count()) {}

  Graph& out() { return out_; }

  void bind(Value old_value, Value new_value) { mapped_[old_value] = new_value; }
  void bind(const Values& old_values, const Values& new_values);
  void copy_parameters();
  Values mapped(const Values& old_values) const;

  void copy(const Node& node);
  /// The new graph, returning what became of the source's results.
  Graph finish();

 private:
  const Graph& source_;
  Graph out_;
  Values mapped_;
};

/// The producer of `value`, if it is a use of the op `name` whose sizes are all known.
const Node* produced_by(const Graph& graph, Value value, std::string_view name);

/// Adds a node like `node`, whose inputs are already values of `out`.
Values add_like(Graph& out, const Node& node);

/// Sees a node whose inputs are values of `out`, and whose outputs are still the source's. Returns
/// the values of `out` that replace its outputs, or nothing to keep it.
using Rule = std::function<std::optional<Values>(Graph& out, const Node& node)>;

Graph rewrite(const Graph& source, const Rule& rule);
/// The same into a graph that exists, with `arguments` for the parameters. Returns the results.
Values rewrite_into(Graph& out, const Graph& source, const Values& arguments, const Rule& rule);

}  // namespace tideflow::compiler
