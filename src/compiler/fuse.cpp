// Before: p = matmul(x, w); s = add(p, b); y = relu(s)
// After:  y = fused(x, w, b) { matmul, add, relu }
//
// Nodes gather into groups in program order, and a group runs where its last member stood. It stays
// open to new members until a node outside it uses one of its values, so no cycle can form. A
// weight gradient is first used by the optimizer, so its product ends up carrying the whole update.
// A later node can still move up into a closed group, if all its inputs are ready by then.
//
// A concat of equal parts joins the groups that compute them, which then write straight into it.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/effects.h"
#include "compiler/passes.h"
#include "compiler/rewrite.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

using graph::OpKind;

// A larger group would have more live tiles than fit in the first-level cache.
constexpr std::size_t kMostMembers = 96;
// Moving up saves a call, but may keep in memory what a later group would have computed in passing.
constexpr std::int64_t kLargestToMoveUp = 8192;
// Narrower parts of a concat would leave most of each vector empty.
constexpr std::int64_t kNarrowestPart = 8;

struct Group {
  /// Of every member's output, or of a concat's parts.
  Shape shape;
  /// In program order, except that a product comes first.
  std::vector<const Node*> members;
  /// Where it runs.
  const Node* last = nullptr;
  bool is_open = true;

  bool has_product() const { return members.front()->op->kind == OpKind::product; }
};

bool joins_equal_parts(const Graph& graph, const Node& node) {
  if (!node.is(graph::names::kConcat) || !graph.is_static(node)) return false;
  const Shape& shape = graph.spec(node.inputs[0]).shape;
  return node.attrs.integer("axis") == shape.rank() - 1 && shape[-1] >= kNarrowestPart &&
         node.inputs.size() > 1 && node.inputs.size() <= kMostMembers &&
         std::all_of(node.inputs.begin(), node.inputs.end(),
                     [&](Value part) { return graph.spec(part).shape == shape; });
}

bool can_fuse(const Graph& graph, const Node& node) {
  const auto is_string = [&](Value value) { return graph.spec(value).dtype == DType::string; };
  return (node.op->kind == OpKind::elementwise || node.op->kind == OpKind::product ||
          node.is(graph::names::kBroadcastTo) || node.is(graph::names::kSlice) ||
          joins_equal_parts(graph, node)) &&
         !is_barrier(graph, node) && graph.spec(node.outputs[0]).shape.size() > 0 &&
         !is_string(node.outputs[0]) &&
         std::none_of(node.inputs.begin(), node.inputs.end(), is_string);
}

class Grouping {
 public:
  explicit Grouping(const Graph& graph)
      : graph_(graph), group_of_(graph.value_count()), escapes_(graph.value_count()) {
    for (const Node& node : graph.nodes()) place(node);
    for (const Node& node : graph.nodes()) {
      for (const Value input : node.inputs) {
        if (group_of_[input] != group_of(node)) escapes_[input] = true;
      }
    }
    for (const Value result : graph.results()) escapes_[result] = true;
  }

  std::shared_ptr<Group> group_of(const Node& node) const {
    return node.outputs.empty() ? nullptr : group_of_[node.outputs[0]];
  }
  /// Whether something outside its group uses the value.
  bool escapes(Value value) const { return escapes_[value]; }

 private:
  void place(const Node& node) {
    if (can_fuse(graph_, node)) find_group_for(node);
    for (const Value input : node.inputs) {
      if (group_of_[input] && group_of_[input] != group_of(node)) group_of_[input]->is_open = false;
    }
  }

  void find_group_for(const Node& node) {
    const bool is_concat = node.is(graph::names::kConcat);
    // The others read their inputs out of order, so those must be complete in memory.
    const bool follows_inputs = node.op->kind == OpKind::elementwise || is_concat;
    const Shape& shape = graph_.spec(is_concat ? node.inputs[0] : node.outputs[0]).shape;
    std::shared_ptr<Group>& group = group_of_[node.outputs[0]];
    if (follows_inputs && shape.size() <= kLargestToMoveUp) group = closed_group_for(node, shape);
    if (group) return group->members.push_back(&node);
    group = std::make_shared<Group>(Group{shape, {&node}, &node});
    if (!follows_inputs) return;
    for (const Value input : node.inputs) try_to_absorb(group, input);
  }

  /// The group that makes the last of the node's inputs, if the node can move up into it.
  std::shared_ptr<Group> closed_group_for(const Node& node, const Shape& shape) const {
    std::shared_ptr<Group> group;
    const Node* latest = nullptr;
    for (const Value input : node.inputs) {
      const std::shared_ptr<Group>& source = group_of_[input];
      if (source && source->is_open) return nullptr;
      const Node* place = source ? source->last : graph_.producer(input);
      if (place == nullptr || place->op == &graph::kConstant) continue;
      if (latest != nullptr && place < latest) continue;
      latest = place;
      group = source;
    }
    // A product whose own result is needed does better to write it directly.
    const bool fits = group && group->shape == shape && !group->has_product() &&
                      group->members.size() < kMostMembers;
    return fits ? group : nullptr;
  }

  void try_to_absorb(const std::shared_ptr<Group>& group, Value input) {
    const std::shared_ptr<Group> other = group_of_[input];
    if (!other || other == group || !other->is_open || other->shape != group->shape ||
        (group->has_product() && other->has_product()) ||
        group->members.size() + other->members.size() > kMostMembers) {
      return;
    }
    for (const Node* member : other->members) group_of_[member->outputs[0]] = group;
    group->members.insert(group->members.end(), other->members.begin(), other->members.end());
    std::sort(group->members.begin(), group->members.end(), [](const Node* a, const Node* b) {
      return std::pair(a->op->kind != OpKind::product, a) <
             std::pair(b->op->kind != OpKind::product, b);
    });
  }

  const Graph& graph_;
  std::vector<std::shared_ptr<Group>> group_of_;
  std::vector<bool> escapes_;
};

void emit_fused(const Graph& graph, const Grouping& grouping, const Group& group,
                Rewriter& rewriter) {
  Graph body;
  Values inputs;
  const auto add_input = [&](Value value) {
    inputs.push_back(value);
    return body.add_parameter(graph.spec(value));
  };

  std::unordered_map<Value, Value> in_body;
  Values outputs;
  Values results;
  for (const Node* member : group.members) {
    Node node = *member;
    for (Value& input : node.inputs) {
      if (node.op->kind == OpKind::product) {
        input = add_input(input);  // Parameters of its own, which no output may overwrite.
      } else {
        if (!in_body.contains(input)) in_body[input] = add_input(input);
        input = in_body[input];
      }
    }
    node.scope = nullptr;
    const Value output = member->outputs[0];
    in_body[output] = add_like(body, node)[0];
    if (grouping.escapes(output)) {
      outputs.push_back(output);
      results.push_back(in_body[output]);
    }
  }
  body.set_results(std::move(results));

  const graph::Region region = std::make_shared<const Graph>(std::move(body));
  rewriter.bind(outputs, rewriter.out().add(graph::kFused, rewriter.mapped(inputs),
                                            {{"body", region}}, group.members.front()->scope));
}

}  // namespace

Graph fuse(const Graph& graph) {
  const Grouping grouping(graph);
  Rewriter rewriter(graph);
  rewriter.copy_parameters();
  // Constants come first, because a node that uses one may move up.
  const auto is_constant = [](const Node& node) { return node.op == &graph::kConstant; };
  for (const Node& node : graph.nodes()) {
    if (is_constant(node)) rewriter.copy(node);
  }
  for (const Node& node : graph.nodes()) {
    if (is_constant(node)) continue;
    const std::shared_ptr<Group> group = grouping.group_of(node);
    if (!group || group->members.size() == 1) {
      rewriter.copy(node);
    } else if (group->last == &node) {
      emit_fused(graph, grouping, *group, rewriter);
    }
  }
  return rewriter.finish();
}

}  // namespace tideflow::compiler
