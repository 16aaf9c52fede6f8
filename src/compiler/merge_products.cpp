// Before: a @ u + b @ v                     h @ u; h @ v
// After:  concat(a, b) @ concat(u, v)       p = h @ concat(u, v); slice(p, left); slice(p, right)
//
// The weights u and v are invariant, so they are joined once. One wide product fills more of its
// register tiles than several narrow ones, and reads and writes its other operands once.

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "compiler/builder.h"
#include "compiler/loop_costs.h"
#include "compiler/loop_flow.h"
#include "compiler/loop_passes.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

using Products = std::vector<const Node*>;

Values operands_of(const Products& products, std::size_t side) {
  Values operands;
  for (const Node* product : products) operands.push_back(product->inputs[side]);
  return operands;
}

bool can_merge(const OpenLoop& loop, const LoopFlow& flow, const Node& node) {
  return flow.applies_weights(node) &&
         repays_copying_weights(size_of_product(loop.body(), node), loop.steps());
}

/// Rebuilds sums of products: first what can precede the loop, biases included, then the rest.
class SumMerger {
 public:
  SumMerger(OpenLoop& loop, const graph::OpTable& ops)
      : loop_(loop), body_(loop.body()), flow_(loop), ops_(ops) {}

  void run() {
    for (const Node& node : body_.nodes()) {
      if (flow_.ends_sum(node)) merge(node.outputs[0], {loop_.draft(), ops_, node.scope});
    }
  }

 private:
  void merge(Value sum, const Builder& out) {
    Products early;
    Products rest;
    Values biases;
    Values others;
    for (const Value term : flow_.terms_of(sum)) {
      const Node* node = body_.producer(term);
      if (node != nullptr && can_merge(loop_, flow_, *node) && flow_.is_used_once(term) &&
          body_.spec(term) == body_.spec(sum)) {
        (flow_.can_precede(term) ? early : rest).push_back(node);
      } else {
        (flow_.is_invariant(term) ? biases : others).push_back(term);
      }
    }
    if (early.size() + rest.size() < 2) return;
    if (!early.empty() && !repays_separating(size_together(early))) {
      rest.insert(rest.end(), early.begin(), early.end());
      early.clear();
    }

    Values terms = join(early, out);
    const Values staying = join(rest, out);
    const auto place = terms.insert(terms.end(), staying.begin(), staying.end());
    terms.insert(early.empty() ? terms.end() : place, biases.begin(), biases.end());
    terms.insert(terms.end(), others.begin(), others.end());
    loop_.replace(sum, out.sum(terms));
  }

  ProductSize size_together(const Products& products) const {
    ProductSize size = size_of_product(body_, *products[0]);
    size.depth = 0;
    for (const Node* product : products) size.depth += size_of_product(body_, *product).depth;
    return size;
  }

  /// One product for those with transposed weights, and one for the others.
  Values join(Products products, const Builder& out) {
    std::stable_sort(products.begin(), products.end(),
                     [](const Node* a, const Node* b) { return a->inputs[0] < b->inputs[0]; });
    Values terms;
    for (const bool transposed : {false, true}) {
      Products group;
      std::copy_if(products.begin(), products.end(), std::back_inserter(group),
                   [&](const Node* node) { return node->attrs.flag("transpose_b") == transposed; });
      if (group.empty()) continue;
      const auto [left, is_new] = concats_.try_emplace(operands_of(group, 0));
      if (is_new) left->second = out.concat(left->first, -1);
      const Value weights = out.concat(operands_of(group, 1), transposed ? 1 : 0);
      terms.push_back(out.matmul(left->second, weights, false, transposed));
    }
    return terms;
  }

  OpenLoop& loop_;
  const Graph& body_;
  LoopFlow flow_;
  const graph::OpTable& ops_;
  /// Sums over the same operands share their concat, which makes their products siblings.
  std::map<Values, Value> concats_;
};

/// Values of the body that lie side by side in one of the draft.
struct Bundle {
  Values members;
  Value merged;
};

class SiblingMerger {
 public:
  SiblingMerger(OpenLoop& loop, const graph::OpTable& ops)
      : loop_(loop), body_(loop.body()), flow_(loop), ops_(ops) {}

  void run() {
    for (const auto& [key, group] : siblings()) {
      if (group.size() < 2) continue;
      const auto [left, transposed] = key;
      const Builder out{loop_.draft(), ops_, group[0]->scope};
      const Value weights = out.concat(operands_of(group, 1), transposed ? 0 : 1);
      Values members;
      for (const Node* product : group) members.push_back(product->outputs[0]);
      Bundle bundle{members, out.matmul(left, weights, false, transposed)};
      while (take_in_additions(bundle, out)) continue;
      bundles_[bundle.members] = bundle.merged;

      std::int64_t begin = 0;
      for (const Value member : bundle.members) {
        const std::int64_t columns = out.shape(member)[-1];
        loop_.replace(member, out.slice(bundle.merged, -1, begin, columns));
        begin += columns;
      }
    }
  }

 private:
  std::map<std::pair<Value, bool>, Products> siblings() const {
    std::map<std::pair<Value, bool>, Products> groups;
    for (const Node& node : body_.nodes()) {
      if (!can_merge(loop_, flow_, node)) continue;
      // What follows the loop needs a stack of its own, not slices of a shared one.
      if (flow_.can_follow(node.outputs[0]) && repays_moving(size_of_product(body_, node)))
        continue;
      groups[{node.inputs[0], node.attrs.flag("transpose_b")}].push_back(&node);
    }
    return groups;
  }

  /// If each member only has a bias or the member of another bundle added to it, makes that one
  /// addition, which can ride on the product.
  bool take_in_additions(Bundle& bundle, const Builder& out) const {
    Values sums;
    Values addends;
    for (const Value member : bundle.members) {
      if (!flow_.is_used_once(member) || flow_.is_result(member)) return false;
      const Node& user = *flow_.users(member)[0];
      if (!user.is(graph::names::kAdd) || body_.spec(user.outputs[0]) != body_.spec(member)) {
        return false;
      }
      sums.push_back(user.outputs[0]);
      addends.push_back(user.inputs[user.inputs[0] == member ? 1 : 0]);
    }

    if (const auto other = bundles_.find(addends); other != bundles_.end()) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        if (out.shape(addends[i]) != out.shape(sums[i])) return false;
      }
      bundle = {sums, out.sum({bundle.merged, other->second})};
      return true;
    }
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const Shape bias = out.shape(addends[i]);
      const std::int64_t columns = out.shape(sums[i])[-1];
      if (!flow_.is_invariant(addends[i]) || bias.size() != columns || bias.rank() == 0 ||
          bias[-1] != columns) {
        return false;
      }
      addends[i] = out.reshape(addends[i], {columns});
    }
    bundle = {sums, out.sum({bundle.merged, out.concat(addends, 0)})};
    return true;
  }

  OpenLoop& loop_;
  const Graph& body_;
  LoopFlow flow_;
  const graph::OpTable& ops_;
  std::map<Values, Value> bundles_;
};

}  // namespace

Graph merge_products(const Graph& graph, const graph::OpTable& ops) {
  const Graph summed = edit_loops(graph, [&](OpenLoop& loop) { SumMerger(loop, ops).run(); });
  return edit_loops(summed, [&](OpenLoop& loop) { SiblingMerger(loop, ops).run(); });
}

}  // namespace tideflow::compiler
