// A loop node taken apart, so that a pass can move values across its border.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/rewrite.h"
#include "graph/loop.h"

namespace tideflow::compiler {

/// A pass reads `body()`, adds nodes to `draft()` and `outer()`, and says which values replace
/// which. The order of the additions does not matter: `close` sorts them.
class OpenLoop {
 public:
  enum class Role : std::uint8_t { carry, sliced, invariant };

  struct Input {
    Role role;
    Value outer;
  };

  /// The node's inputs are values of `outer`, and its number of steps is known.
  OpenLoop(Graph& outer, const Node& node);

  const graph::Loop& settings() const { return loop_; }
  std::int64_t steps() const { return loop_.steps; }
  const graph::OpDef& op() const { return *node_.op; }
  const graph::Scope& scope() const { return node_.scope; }

  /// The body as it was.
  const Graph& body() const { return *loop_.body; }
  /// A copy of the body, with the same values, to add nodes to.
  Graph& draft() { return draft_; }
  Graph& outer() { return outer_; }

  /// Null unless the value is a parameter.
  const Input* input_of(Value value) const;
  bool has_role(Value value, Role role) const;

  /// A new parameter of the draft that shows `outer`, or its rows.
  Value add_input(Role role, Value outer);
  /// Computes, before the loop, a value of the body that is the same at every step.
  Value outside(Value invariant);

  void replace(Value old_value, Value new_value) { replacements_[old_value] = new_value; }
  /// For a node with an effect, all of whose outputs are replaced. Others go once they are unused.
  void remove(const Node& node) { removed_[&node - body().nodes().data()] = true; }

  /// Stacks one more value, and returns its index among the outputs.
  std::size_t add_output(Value value);
  /// The loop need not stack this output: it is `outer`, or the pass will compute it afterwards.
  void supply_output(std::size_t index, Value outer = 0) { supplied_[index] = outer; }

  /// Adds what is left of the loop to `outer()`, and returns the final carries and the stacks.
  Values close();

  /// Whether `close` would give another loop than the one that was opened.
  bool is_changed() const { return !replacements_.empty() || !supplied_.empty(); }

 private:
  Value resolved(Value value) const;
  Graph sorted_draft(const Values& results) const;

  Graph& outer_;
  const Node& node_;
  graph::Loop loop_;
  Graph draft_;
  Values results_;
  std::vector<bool> removed_;
  std::unordered_map<Value, Input> inputs_;
  std::unordered_map<Value, Value> outside_;
  std::unordered_map<Value, Value> replacements_;
  std::unordered_map<std::size_t, Value> supplied_;
};

/// Returns the values that replace the loop's outputs, or nothing to keep it as it was.
using LoopRule = std::function<std::optional<Values>(OpenLoop&)>;

/// Opens each loop of known sizes that may take a step, at any depth, innermost first.
Graph rewrite_loops(const Graph& graph, const LoopRule& rule);

/// The same for a pass that adds nothing after the loop, and so need not close it.
Graph edit_loops(const Graph& graph, const std::function<void(OpenLoop&)>& edit);

}  // namespace tideflow::compiler
