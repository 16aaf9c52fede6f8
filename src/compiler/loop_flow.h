// How values flow through a loop's body: what depends on the carries, and what feeds them.
#pragma once

#include <cstddef>
#include <vector>

#include "compiler/open_loop.h"

namespace tideflow::compiler {

class LoopFlow {
 public:
  /// A carry that the body only adds to.
  struct Accumulator {
    std::size_t carry;
    Values terms;
  };

  explicit LoopFlow(const OpenLoop& loop);

  /// A node appears once for each of its inputs that is the value.
  const std::vector<const Node*>& users(Value value) const { return users_[value]; }
  bool is_result(Value value) const { return result_uses_[value] > 0; }
  bool is_used_once(Value value) const { return users_[value].size() + result_uses_[value] == 1; }

  /// The leaves of the tree of additions that ends in `value` and that nothing else looks into.
  /// They may broadcast.
  Values terms_of(Value value) const;
  /// Whether the node is the last addition of such a tree.
  bool ends_sum(const Node& node) const;

  const std::vector<Accumulator>& accumulators() const { return accumulators_; }
  /// Whether the node is one of the additions to an accumulator.
  bool accumulates(const Node& node) const;

  bool is_invariant(Value value) const { return is_invariant_[value]; }
  /// Whether the node multiplies rows that change by a matrix that does not.
  bool applies_weights(const Node& node) const;

  /// Whether the value can be computed for all steps before the loop.
  bool can_precede(Value value) const { return can_precede_[value]; }
  /// Whether everything that uses the value can be computed for all steps after the loop.
  bool can_follow(Value value) const { return can_follow_[value]; }
  /// Whether only its sum over the steps matters.
  bool is_only_summed(Value value) const { return is_only_summed_[value]; }

  /// Whether the node can be run once, on stacks.
  bool can_stack(const Node& node) const;
  /// Whether the node is a product that can take the steps into its depth.
  bool folds_steps(const Node& node) const;
  /// Whether the node, once moved, gives the sum over the steps and not their stack.
  bool gives_sum(const Node& node) const { return folds_steps(node) || passes_sums(node); }

  /// The value that this one is a reshape of, and so shares its stack with.
  Value behind_views(Value value) const;

 private:
  /// Whether only the sum of its output matters, and that follows from the sums of its inputs.
  bool passes_sums(const Node& node) const;
  bool is_inner_sum(Value value, const TensorSpec& total) const;
  void find_accumulators(const graph::Loop& loop);
  void look_forward(const OpenLoop& loop);
  void look_backward(const graph::Loop& loop);

  const Graph& body_;
  /// Work can leave only a loop whose steps are sure to run.
  bool is_counted_;
  bool has_effects_;
  std::vector<std::vector<const Node*>> users_;
  std::vector<std::size_t> result_uses_;
  std::vector<Accumulator> accumulators_;
  std::vector<bool> is_accumulated_;
  std::vector<bool> is_invariant_;
  std::vector<bool> can_precede_;
  std::vector<bool> can_follow_;
  std::vector<bool> is_only_summed_;
};

}  // namespace tideflow::compiler
