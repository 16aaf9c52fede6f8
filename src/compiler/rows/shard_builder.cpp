#include "compiler/rows/shard_builder.h"

#include <memory>
#include <utility>

#include "graph/branch.h"
#include "graph/loop.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

TensorSpec piece_spec(const TensorSpec& whole, const Share& share, int shard) {
  if (!share.is_rows()) return whole;
  Ints sizes = whole.shape.sizes();
  sizes[share.axis] = sizes[share.axis] / share.cut.rows * share.cut.size(shard);
  return {std::move(sizes), whole.dtype};
}

/// With the axis of the batch as two, [outer, the rest], so that a shard's rows are one block.
Value unfold(const Builder& out, Value value, const Share& share) {
  Ints sizes = out.shape(value).sizes();
  sizes[share.axis] /= share.outer;
  sizes.insert(sizes.begin() + share.axis, share.outer);
  return out.reshape(value, sizes);
}

Value fold(const Builder& out, Value value, const Share& share) {
  Ints sizes = out.shape(value).sizes();
  sizes.erase(sizes.begin() + share.axis);
  sizes[share.axis] *= share.outer;
  return out.reshape(value, sizes);
}

}  // namespace

bool is_fill(const Graph& graph, Value value) {
  const Node* node = produced_by(graph, value, graph::names::kBroadcastTo);
  return node != nullptr && graph.constant(node->inputs[0]) != nullptr &&
         graph.spec(node->inputs[0]).shape.size() == 1;
}

Value ShardBuilder::take(Value whole, const Share& share, int shard) const {
  if (share.is_whole() || (share.is_addend() && shard == 0)) return whole;
  const TensorSpec spec = piece_spec(out_.graph.spec(whole), share, shard);
  if (share.is_addend()) return out_.zeros(spec);
  if (is_fill(out_.graph, whole)) {
    return out_.broadcast_to(out_.graph.producer(whole)->inputs[0], spec.shape);
  }
  if (share.outer > 1) {
    return fold(out_,
                take(unfold(out_, whole, share), {share.kind, share.cut, share.axis + 1}, shard),
                share);
  }
  const std::int64_t per_row = out_.shape(whole)[share.axis] / share.cut.rows;
  return out_.slice(whole, share.axis, per_row * share.cut.begin(shard), spec.shape[share.axis]);
}

Value ShardBuilder::join(Values pieces, const Share& share) const {
  if (share.is_whole()) return pieces[0];
  if (share.is_addend()) return out_.sum(pieces);
  if (share.outer == 1) return out_.concat(pieces, share.axis);
  for (Value& piece : pieces) piece = unfold(out_, piece, share);
  return fold(out_, out_.concat(pieces, share.axis + 1), share);
}

Values ShardBuilder::add(const Graph& source, const Node& node, const NodeSplit& split,
                         Values inputs, int shard) const {
  graph::Attrs attrs = node.attrs;
  if (node.is(graph::names::kLoop)) {
    graph::Loop loop = graph::Loop::of(attrs);
    if (split.regions.empty()) {
      loop.steps = loop.steps / split.cut.rows * split.cut.size(shard);
    } else {
      loop.body = shard_of(*loop.body, split.regions[0], shard);
    }
    attrs = loop.attrs();
  } else if (node.is(graph::names::kBranch)) {
    graph::Branch branch = graph::Branch::of(attrs);
    for (std::size_t i = 0; i < branch.arms.size(); ++i) {
      branch.arms[i].body = shard_of(*branch.arms[i].body, split.regions[i], shard);
    }
    attrs = branch.attrs();
  } else if (const Share& rows = split.outputs[0]; rows.is_rows()) {
    const Shape shape = piece_spec(source.spec(node.outputs[0]), rows, shard).shape;
    for (const auto& [name, value] : node.attrs.entries()) {
      if (name == "shape") attrs.set(name, shape.sizes());
      if (name != "size" || node.is("wrap_indices")) continue;
      Ints block = std::get<Ints>(value);
      block[rows.axis] = shape[rows.axis];
      attrs.set(name, std::move(block));
    }
  }
  return out_.graph.add(*node.op, std::move(inputs), std::move(attrs), node.scope);
}

graph::Region ShardBuilder::shard_of(const Graph& body, const GraphSplit& split, int shard) const {
  Rewriter rewriter(body);
  const ShardBuilder builder(rewriter.out(), out_.ops);
  const auto with_shares = [&](const Values& values, const Shares& shares) {
    Values pieces = rewriter.mapped(values);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (split.values[values[i]].is_whole()) pieces[i] = builder.take(pieces[i], shares[i], shard);
    }
    return pieces;
  };
  for (const Value parameter : body.parameters()) {
    const TensorSpec spec = piece_spec(body.spec(parameter), split.values[parameter], shard);
    rewriter.bind(parameter, rewriter.out().add_parameter(spec));
  }
  for (std::size_t index = 0; index < body.nodes().size(); ++index) {
    const Node& node = body.nodes()[index];
    if (const std::optional<NodeSplit>& planned = split.nodes[index]) {
      Values inputs = with_shares(node.inputs, planned->inputs);
      rewriter.bind(node.outputs, builder.add(body, node, *planned, std::move(inputs), shard));
    } else {
      rewriter.copy(node);
    }
  }
  rewriter.out().set_results(with_shares(body.results(), split.results));
  return std::make_shared<const Graph>(std::move(rewriter.out()));
}

}  // namespace tideflow::compiler
