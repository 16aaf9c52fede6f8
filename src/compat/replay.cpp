#include "compat/replay.h"

#include <algorithm>

#include "compat/late.h"
#include "graph/branch.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/control/branches.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {
namespace {

/// A branch does if it is traced again.
bool suits_any_rank(const graph::Node& node) {
  bool suits = true;
  for_each_within(node, [&](const graph::Node& part) {
    suits = suits && (part.op->kind == graph::OpKind::elementwise || part.op == &graph::kConstant ||
                      part.is("identity") || part.is("stop_gradient") ||
                      (&part == &node && part.is(graph::names::kBranch)));
  });
  return suits;
}

}  // namespace

Needs::Needs(const Snapshot& graph, const graph::Values& fetches, const graph::Values& given)
    : fetch_for(graph.ir.value_count(), kNone) {
  const auto claim = [](int& fetch, int by) { fetch = fetch == kNone ? by : std::min(fetch, by); };
  for (std::size_t i = 0; i < fetches.size(); ++i)
    claim(fetch_for[fetches[i]], static_cast<int>(i));

  std::vector<int> fetch_for_node(graph.ir.nodes().size(), kNone);
  for (std::size_t index = fetch_for_node.size(); index-- > 0;) {
    const graph::Node& node = graph.ir.nodes()[index];
    int& fetch = fetch_for_node[index];
    for (const graph::Value output : node.outputs) {
      if (fetch_for[output] == kNone || std::ranges::count(given, output) > 0) continue;
      claim(fetch, fetch_for[output]);
    }
    if (fetch == kNone) continue;
    nodes.push_back(index);
    for (const graph::Value input : node.inputs) claim(fetch_for[input], fetch);
    for (const std::size_t earlier : graph.after[index]) claim(fetch_for_node[earlier], fetch);
  }
  std::ranges::reverse(nodes);
}

Replay::Replay(const Snapshot& graph, const NodeIndices& nodes)
    : graph_(graph),
      is_watched_(graph.ir.value_count()),
      is_stopped_(graph.ir.value_count()),
      values_(graph.ir.value_count()) {
  int differentiations = 0;
  bool has_stops = false;
  for (const std::size_t index : nodes) {
    const graph::Node& node = graph.ir.nodes()[index];
    const LateCode* code = late_code_of(node);
    if (code == nullptr || code->watched_inputs + code->watched_variables.size() == 0) continue;
    ++differentiations;
    has_stops = has_stops || code->stopped_inputs > 0;
    for (const Variable& variable : code->watched_variables) tape_.watch(variable);
    for (std::size_t i = 0; i < code->watched_inputs; ++i) is_watched_[node.inputs[i]] = true;
    for (std::size_t i = 0; i < code->stopped_inputs; ++i) {
      is_stopped_[node.inputs[node.inputs.size() - 1 - i]] = true;
    }
  }
  if (has_stops && differentiations > 1) {
    throw ValueError(
        "Gradients that were taken with `stop_gradients` cannot be in one run with other "
        "gradients. Run them apart, or use stop_gradient on the tensors.");
  }
}

void Replay::give(graph::Value value, const Tensor& tensor) {
  values_[value] = is_stopped_[value] ? stop_gradient(tensor) : tensor;
  if (!is_watched_[value]) return;
  // Another value may be the same tensor, and must not add to this one's gradient.
  values_[value] = identity(values_[value]);
  tape_.watch(values_[value]);
}

void Replay::run_ordinary(const graph::Node& node) {
  const auto changed = std::ranges::find_if(node.inputs, [&](graph::Value x) {
    return values_[x].rank() != graph_.ir.spec(x).shape.rank();
  });
  if (changed != node.inputs.end() && !suits_any_rank(node)) {
    const Override scope(thread_state().scope, node.scope);
    fail<ShapeError>(node.op->name,
                     "it was built for {}, but {} is now {}. Give a shape to the placeholder that "
                     "this comes from, with None for each size that varies.",
                     graph_.ir.spec(*changed), graph_.describe(*changed), values_[*changed].spec());
  }
  if (changed == node.inputs.end() || !node.is(graph::names::kBranch)) {
    return replay_node(node, values_);
  }
  const Tensors operands = select(values_, {node.inputs.begin() + 1, node.inputs.end()});
  std::vector<BranchBody> arms;
  for (const graph::Branch::Arm& arm : graph::Branch::of(node.attrs).arms) {
    arms.emplace_back([&, body = arm.body] { return replay(*body, operands); });
  }
  const Tensors results = switch_case(values_[node.inputs[0]], arms).flatten();
  for (std::size_t i = 0; i < results.size(); ++i) values_[node.outputs[i]] = results[i];
}

void Replay::run(std::size_t index) {
  const graph::Node& node = graph_.ir.nodes()[index];
  const Tensors given = select(values_, node.outputs);
  if (const LateCode* code = late_code_of(node)) {
    const Override scope(thread_state().scope, node.scope);
    const Tensors outputs = code->body(select(values_, node.inputs), tape_);
    if (outputs.size() != node.outputs.size()) {
      fail<ShapeError>(code->name, "the number of its results depends on what is fed.");
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) values_[node.outputs[i]] = outputs[i];
  } else {
    run_ordinary(node);
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    const graph::Value output = node.outputs[i];
    if (given[i].defined()) {
      values_[output] = given[i];
    } else {
      give(output, Tensor(values_[output]));
    }
  }
}

}  // namespace tideflow::v1
