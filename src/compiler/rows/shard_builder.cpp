#include "compiler/rows/shard_builder.h"

#include <memory>
#include <utility>

#include "graph/branch.h"
#include "graph/loop.h"

namespace tideflow::compiler {
namespace {

TensorSpec piece_spec(const TensorSpec& whole, const Share& share, int shard) {
  if (!share.is_rows()) return whole;
  Ints sizes = whole.shape.sizes();
  sizes[share.axis] = sizes[share.axis] / share.cut.rows * share.cut.size(shard);
  return {std::move(sizes), whole.dtype};
}

}  // namespace

Value ShardBuilder::reshape(Value value, Ints shape) {
  return out_.add(ops_.reshape, {value}, {{"shape", std::move(shape)}})[0];
}

Value ShardBuilder::unfold(Value value, const Share& share) {
  Ints sizes = out_.spec(value).shape.sizes();
  sizes[share.axis] /= share.outer;
  sizes.insert(sizes.begin() + share.axis, share.outer);
  return reshape(value, std::move(sizes));
}

Value ShardBuilder::fold(Value value, const Share& share) {
  Ints sizes = out_.spec(value).shape.sizes();
  sizes.erase(sizes.begin() + share.axis);
  sizes[share.axis] *= share.outer;
  return reshape(value, std::move(sizes));
}

Value ShardBuilder::take(Value whole, const Share& share, int shard) {
  const TensorSpec spec = out_.spec(whole);
  if (share.is_whole() || (share.is_addend() && shard == 0)) return whole;
  if (share.is_addend()) {
    const Value zero = out_.add_constant(graph::absent_value({{}, spec.dtype}));
    return out_.add(ops_.broadcast_to, {zero}, {{"shape", spec.shape.sizes()}})[0];
  }
  if (share.outer > 1) {
    return fold(take(unfold(whole, share), {share.kind, share.cut, share.axis + 1}, shard), share);
  }
  Ints begin(spec.shape.rank());
  begin[share.axis] = spec.shape[share.axis] / share.cut.rows * share.cut.begin(shard);
  return out_.add(ops_.slice, {whole},
                  {{"begin", std::move(begin)},
                   {"size", piece_spec(spec, share, shard).shape.sizes()},
                   {"step", Ints(spec.shape.rank(), 1)}})[0];
}

Value ShardBuilder::join(const Values& pieces, const Share& share) {
  if (share.is_whole()) return pieces[0];
  if (share.is_addend()) {
    Value total = pieces[0];
    for (std::size_t i = 1; i < pieces.size(); ++i)
      total = out_.add(ops_.add, {total, pieces[i]})[0];
    return total;
  }
  if (share.outer == 1)
    return out_.add(ops_.concat, pieces, {{"axis", std::int64_t{share.axis}}})[0];
  Values blocks;
  for (const Value piece : pieces) blocks.push_back(unfold(piece, share));
  return fold(join(blocks, {share.kind, share.cut, share.axis + 1}), share);
}

Values ShardBuilder::add(const Graph& source, const Node& node, const NodeSplit& split,
                         Values inputs, int shard) {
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
  return out_.add(*node.op, std::move(inputs), std::move(attrs), node.scope);
}

graph::Region ShardBuilder::shard_of(const Graph& body, const GraphSplit& split, int shard) const {
  Rewriter rewriter(body);
  ShardBuilder builder(rewriter.out(), ops_);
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
