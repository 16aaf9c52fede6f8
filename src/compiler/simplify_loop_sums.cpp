// Before: total + scatter_add(zeros, i, u)      update_slice(zeros, a) + update_slice(zeros, b)
// After:  scatter_add(total, i, u)              concat(a, b)
//
// These are the gradients of reading parts of a tensor. As written, each costs the whole tensor at
// every step.

#include <algorithm>
#include <map>

#include "compiler/builder.h"
#include "compiler/loop_flow.h"
#include "compiler/loop_passes.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;

/// The node that makes `term`, if it is an `op` that writes into zeros of the sum's own shape.
const Node* write_into_zeros(const Graph& body, Value term, Value sum, std::string_view op) {
  const Node* node = body.producer(term);
  const bool matches = node != nullptr && node->is(op) && body.spec(term) == body.spec(sum) &&
                       is_zeros(body, node->inputs[0]);
  return matches ? node : nullptr;
}

/// Replaces the blocks among `terms` that lie side by side along the whole of `axis`.
bool join_blocks(const Graph& body, const Builder& out, Value sum, Values& terms, int axis) {
  const Shape whole = body.spec(sum).shape;
  std::multimap<std::int64_t, const Node*> blocks;
  for (const Value term : terms) {
    const Node* block = write_into_zeros(body, term, sum, "update_slice");
    if (block == nullptr || !body.is_static(*block) ||
        block->attrs.ints("step") != Ints(whole.rank(), 1))
      continue;
    Ints sizes = block->attrs.ints("size");
    sizes[axis] = whole[axis];
    if (sizes == whole.sizes()) blocks.emplace(block->attrs.ints("begin")[axis], block);
  }

  Values parts;
  Values joined;
  std::int64_t end = 0;
  for (const auto& [begin, block] : blocks) {
    if (begin != end) continue;
    parts.push_back(block->inputs[1]);
    joined.push_back(block->outputs[0]);
    end += block->attrs.ints("size")[axis];
  }
  if (parts.size() < 2 || end != whole[axis]) return false;
  for (const Value term : joined) terms.erase(std::find(terms.begin(), terms.end(), term));
  terms.push_back(out.concat(parts, axis));
  return true;
}

/// The node that makes `term`, if adding to its part of the sum is cheaper than adding all of it.
const Node* small_write(const Graph& body, const LoopFlow& flow, Value term, Value sum) {
  if (term >= body.value_count() || !flow.is_used_once(term)) return nullptr;
  if (const Node* scatter = write_into_zeros(body, term, sum, names::kScatter)) {
    return scatter->attrs.text("combine") == "add" ? scatter : nullptr;
  }
  const Node* block = write_into_zeros(body, term, sum, "update_slice");
  const bool is_small = block != nullptr &&
                        (!body.is_static(*block) || 4 * body.spec(block->inputs[1]).shape.size() <=
                                                        body.spec(sum).shape.size());
  return is_small ? block : nullptr;
}

Value add_in_place(const Builder& out, Value total, Node write) {
  write.inputs[0] = total;
  if (!write.is(names::kScatter)) {
    Values source = write.inputs;
    source.erase(source.begin() + 1);
    const Value part = out.graph.add(out.ops.slice, source, write.attrs, write.scope)[0];
    write.inputs[1] = out.graph.add(out.ops.add, {part, write.inputs[1]}, {}, write.scope)[0];
  }
  return add_like(out.graph, write)[0];
}

void simplify_sum(OpenLoop& loop, const LoopFlow& flow, const Builder& out, Value sum) {
  const Graph& body = loop.body();
  Values terms = flow.terms_of(sum);
  bool is_joined = false;
  for (int axis = 0; axis < body.spec(sum).shape.rank(); ++axis) {
    if (join_blocks(out.graph, out, sum, terms, axis)) is_joined = true;
  }
  std::vector<const Node*> writes;
  Values whole;
  for (const Value term : terms) {
    const Node* write = small_write(body, flow, term, sum);
    write != nullptr ? writes.push_back(write) : whole.push_back(term);
  }
  if (!is_joined && writes.empty()) return;

  Value total = whole.empty() ? writes[0]->inputs[0] : out.sum(whole);
  total = out.broadcast_to(total, body.spec(sum).shape);
  for (const Node* write : writes) total = add_in_place(out, total, *write);
  loop.replace(sum, total);
}

}  // namespace

Graph simplify_loop_sums(const Graph& graph, const graph::OpTable& ops) {
  return edit_loops(graph, [&](OpenLoop& loop) {
    const LoopFlow flow(loop);
    for (const Node& node : loop.body().nodes()) {
      if (flow.ends_sum(node))
        simplify_sum(loop, flow, {loop.draft(), ops, node.scope}, node.outputs[0]);
    }
  });
}

}  // namespace tideflow::compiler
