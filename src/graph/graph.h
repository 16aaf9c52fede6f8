// The IR: a list of nodes in program order, in which every value is defined once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attrs.h"
#include "graph/op.h"

namespace tideflow::graph {

/// A parameter of a graph or an output of one of its nodes. Values count up from zero, so a vector
/// serves as a map from them.
using Value = std::uint32_t;
using Values = std::vector<Value>;

/// The path of name scopes under which a node was made, such as "model/dense". Null at the top.
using Scope = std::shared_ptr<const std::string>;

inline std::string_view path_of(const Scope& scope) { return scope ? *scope : std::string_view(); }

struct Node {
  const OpDef* op = nullptr;
  /// The operands, then one scalar for each dynamic size in `attrs`.
  Values inputs;
  Attrs attrs;
  Scope scope;
  Values outputs;

  bool is(std::string_view name) const { return op->name == name; }
  std::size_t operand_count() const { return inputs.size() - attrs.dynamic_count(); }
};

class Graph {
 public:
  Value add_parameter(TensorSpec spec);
  /// Appends a node, whose outputs the op's shape rule decides, and returns them.
  Values add(const OpDef& op, Values inputs, Attrs attrs = {}, Scope scope = {});
  Value add_constant(Array value);
  void set_results(Values results) { results_ = std::move(results); }

  const Values& parameters() const { return parameters_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const Values& results() const { return results_; }

  std::size_t value_count() const { return values_.size(); }
  const TensorSpec& spec(Value value) const { return values_[value].spec; }
  /// Null for a parameter. Adding a node invalidates the pointer.
  const Node* producer(Value value) const;
  /// The data of a constant, and null for any other value. Adding a node invalidates the pointer.
  const Array* constant(Value value) const;
  /// Whether every size of the node is known, so that its kernel can be bound before it runs.
  bool is_static(const Node& node) const;

 private:
  struct Definition {
    TensorSpec spec;
    std::int64_t node;  // -1 for a parameter
  };

  std::vector<Definition> values_;
  Values parameters_;
  std::vector<Node> nodes_;
  Values results_;
};

/// One line per node, with regions indented below it.
std::string to_string(const Graph& graph);

}  // namespace tideflow::graph
