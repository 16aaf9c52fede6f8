#include "compiler/rows/propagation.h"

#include <utility>

#include "compiler/rows/op_splits.h"
#include "graph/branch.h"
#include "graph/loop.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

using graph::Loop;

/// Which values depend on the first `count` parameters.
std::vector<bool> dependents_of_first(const Graph& graph, std::size_t count) {
  std::vector<bool> depends(graph.value_count());
  for (std::size_t i = 0; i < count; ++i) depends[graph.parameters()[i]] = true;
  for (const Node& node : graph.nodes()) {
    if (std::any_of(node.inputs.begin(), node.inputs.end(), [&](Value v) { return depends[v]; })) {
      for (const Value output : node.outputs) depends[output] = true;
    }
  }
  return depends;
}

/// Splits every node that has an input which is not whole. False if one cannot be.
bool push_shares(const Graph& graph, GraphSplit& split) {
  for (std::size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    const Ports present{split.of(node.inputs), split.of(node.outputs)};
    const std::optional<NodeSplit>& known = split.nodes[index];
    if (known ? grants(known->inputs, present.inputs) : are_whole(present.inputs)) continue;
    std::optional<NodeSplit> found = split_node(graph, node, present);
    if (!found) return false;
    split.adopt(graph, index, std::move(*found));
  }
  return true;
}

/// Makes `share` the one of the two that is not whole. False if they conflict.
bool unite(Share& share, const Share& other) {
  if (share.is_whole()) share = other;
  return other.is_whole() || share == other;
}

/// `request` is for the parameters and the results. What depends on the first `yielding`
/// parameters takes the rows that any use asks for. The rest, such as zeros, may serve two
/// purposes.
std::optional<GraphSplit> split_region(const Graph& body, const Ports& request,
                                       std::size_t yielding) {
  GraphSplit split(body);
  const Values& parameters = body.parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i)
    split.values[parameters[i]] = request.inputs[i];
  const std::vector<bool> yields = dependents_of_first(body, yielding);
  for (Shares before; std::exchange(before, split.values) != split.values;) {
    if (!push_shares(body, split)) return std::nullopt;
    Demands demands(yields);
    for (std::size_t i = 0; i < request.outputs.size(); ++i) {
      if (request.outputs[i].is_rows()) demands.add(body.results()[i], request.outputs[i]);
    }
    demands.pull(body, split, [&](const Node& node, const Ports& wanted) {
      return split_node(body, node, wanted);
    });
    for (const Value value : parameters) {
      split.values[value] = demands.settle(value, split.values[value]);
    }
  }
  split.results = request.outputs;
  for (std::size_t i = 0; i < split.results.size(); ++i) {
    if (!unite(split.results[i], split.values[body.results()[i]])) return std::nullopt;
  }
  return split;
}

/// Whether the body does nothing with a carry but add to it.
bool only_accumulates(const Graph& body, std::size_t carry) {
  const auto uses = [&](Value value) {
    auto count = std::count(body.results().begin(), body.results().end(), value);
    for (const Node& node : body.nodes()) {
      count += std::count(node.inputs.begin(), node.inputs.end(), value);
    }
    return count;
  };
  const Value total = body.parameters()[carry];
  const Value next = body.results()[carry];
  const Node* sum = body.producer(next);
  return sum != nullptr && sum->is(graph::names::kAdd) && uses(total) == 1 && uses(next) == 1 &&
         (sum->inputs[0] == total || sum->inputs[1] == total);
}

/// Deals out the steps of a loop in which none needs the one before.
std::optional<NodeSplit> split_steps(const Node& node, const Loop& loop, const Share& steps) {
  NodeSplit split{{Shares(node.inputs.size()), Shares(node.outputs.size(), steps)}, steps.cut};
  std::fill_n(split.inputs.begin(), loop.carries + loop.sliced, steps);
  for (std::size_t i = 0; i < loop.carries; ++i) {
    if (!only_accumulates(*loop.body, i)) return std::nullopt;
    split.inputs[i] = split.outputs[i] = Share::addend(steps.cut);
  }
  return split;
}

std::optional<NodeSplit> split_loop(const Node& node, Ports ports, const Cut& cut) {
  const Loop loop = Loop::of(node.attrs);
  const std::size_t changing = loop.carries + loop.sliced;
  const auto for_each_stack = [&](const auto& visit) {
    for (std::size_t i = loop.carries; i < changing; ++i) visit(ports.inputs[i]);
    for (std::size_t i = loop.carries; i < ports.outputs.size(); ++i) visit(ports.outputs[i]);
  };
  std::optional<Share> steps;
  for_each_stack([&](Share& share) {
    if (share.is_rows() && share.axis == 0) steps = share;
    share = share.on_axis(share.axis - 1);
  });
  if (steps) return split_steps(node, loop, *steps);

  std::optional<GraphSplit> body;
  for (bool is_settled = false; !is_settled;) {
    for (std::size_t i = 0; i < loop.carries; ++i) {
      if (!unite(ports.inputs[i], ports.outputs[i])) return std::nullopt;
      ports.outputs[i] = ports.inputs[i];
    }
    body = split_region(*loop.body, ports, changing);
    // A slice may be needed whole as well, as when a step divides by the sum of its mask.
    if (!body && loop.sliced > 0) body = split_region(*loop.body, ports, loop.carries);
    if (!body) return std::nullopt;
    const Shares parameters = body->of(loop.body->parameters());
    is_settled = true;
    for (std::size_t i = 0; i < loop.carries; ++i) {
      is_settled = is_settled && parameters[i] == body->results[i];
      ports.inputs[i] = parameters[i];
      ports.outputs[i] = body->results[i];
    }
  }
  ports = {body->of(loop.body->parameters()), body->results};
  if (loop.conditional && !ports.inputs[0].is_whole()) return std::nullopt;
  for_each_stack([](Share& share) { share = share.on_axis(share.axis + 1); });
  return NodeSplit{std::move(ports), cut, {std::move(*body)}};
}

std::optional<NodeSplit> split_branch(const Node& node, const Ports& request, const Cut& cut) {
  if (!request.inputs[0].is_whole()) return std::nullopt;
  const graph::Branch branch = graph::Branch::of(node.attrs);
  NodeSplit split{request, cut};
  for (Ports before; before.inputs != split.inputs || before.outputs != split.outputs;) {
    before = split;
    split.regions.clear();
    for (const graph::Branch::Arm& arm : branch.arms) {
      Ports ports{{split.inputs.begin() + 1, split.inputs.end()}, {}};
      for (const std::int64_t output : arm.outputs) ports.outputs.push_back(split.outputs[output]);
      std::optional<GraphSplit> body = split_region(*arm.body, ports, 0);
      if (!body) return std::nullopt;
      const Shares parameters = body->of(arm.body->parameters());
      std::copy(parameters.begin(), parameters.end(), split.inputs.begin() + 1);
      for (std::size_t i = 0; i < arm.outputs.size(); ++i) {
        split.outputs[arm.outputs[i]] = body->results[i];
      }
      split.regions.push_back(std::move(*body));
    }
  }
  return split;
}

/// Nothing unless all the shares that it names have one cut.
std::optional<Cut> cut_of(const Ports& request) {
  std::optional<Cut> cut;
  for (const Shares* shares : {&request.inputs, &request.outputs}) {
    for (const Share& share : *shares) {
      if (share.is_whole()) continue;
      if (cut && *cut != share.cut) return std::nullopt;
      cut = share.cut;
    }
  }
  return cut;
}

}  // namespace

std::optional<NodeSplit> split_node(const Graph& graph, const Node& node, const Ports& request) {
  const std::optional<Cut> cut = cut_of(request);
  if (!cut) return std::nullopt;
  std::optional<NodeSplit> split;
  if (node.is(graph::names::kLoop)) {
    split = split_loop(node, request, *cut);
  } else if (node.is(graph::names::kBranch)) {
    split = split_branch(node, request, *cut);
  } else {
    split = split_op(graph, node, request);
  }
  if (split && grants(split->inputs, request.inputs) && grants(split->outputs, request.outputs)) {
    return split;
  }
  return std::nullopt;
}

void Demands::add(Value value, const Share& share) {
  if (!share.is_rows() || !unite(rows_[value], share)) is_contested_[value] = true;
}

Share Demands::settle(Value value, const Share& present) const {
  return present.is_whole() && (yields_[value] || !is_contested_[value]) ? rows_[value] : present;
}

void Demands::pull(const Graph& graph, GraphSplit& split, const NodeSplitter& splitter) {
  for (std::size_t index = graph.nodes().size(); index-- > 0;) {
    const Node& node = graph.nodes()[index];
    Ports wanted{split.of(node.inputs), {}};
    for (const Value output : node.outputs) {
      wanted.outputs.push_back(settle(output, split.values[output]));
    }
    if (wanted.outputs != split.of(node.outputs)) {
      if (auto found = splitter(node, wanted)) split.adopt(graph, index, std::move(*found));
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      add(node.inputs[i], split.nodes[index] ? split.nodes[index]->inputs[i] : Share());
    }
  }
}

}  // namespace tideflow::compiler
