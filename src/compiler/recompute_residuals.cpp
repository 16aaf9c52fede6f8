// Before: zs, ks = loop { z = ...; k = 1 - z; stack z, k }; loop(zs, ks) { ... }
// After:  zs = loop { z = ...; stack z };                   loop(zs) { k = 1 - z; ... }
//
// One addition or multiplication of values that a gradient loop reads anyway is cheaper made again
// than written to memory and read back.

#include <algorithm>
#include <map>

#include "compiler/loop_flow.h"
#include "compiler/loop_passes.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;

bool is_cheap(const Node& node) {
  return node.is(names::kAdd) || node.is(names::kMultiply) || node.is("subtract") ||
         node.is("negative") || node.is("cast");
}

/// The value of the enclosing graph whose rows are this value of the loop's body, if there is one.
std::optional<Value> stack_outside(const Node& node, const graph::Loop& loop, Value row) {
  for (std::size_t i = loop.carries; i < loop.carries + loop.sliced; ++i) {
    if (loop.body->parameters()[i] == row) return node.inputs[i];
  }
  for (std::size_t i = loop.carries; i < node.outputs.size(); ++i) {
    if (loop.body->results()[i] == row) return node.outputs[i];
  }
  return std::nullopt;
}

class Recomputation {
 public:
  explicit Recomputation(OpenLoop& loop) : loop_(loop) {
    for (const Value row : loop.settings().split(loop.body().parameters()).sliced) {
      rows_.emplace(loop.input_of(row)->outer, row);
    }
  }

  void run() {
    const LoopFlow flow(loop_);
    for (const auto& [stack, row] : rows_) {
      // A product that moves behind the loop needs the stack after all.
      const auto fuses = [](const Node* user) {
        return user->op->kind == graph::OpKind::elementwise;
      };
      if (std::all_of(flow.users(row).begin(), flow.users(row).end(), fuses)) recompute(stack, row);
    }
  }

 private:
  void recompute(Value stack, Value row) {
    const Node* source = produced_by(loop_.outer(), stack, names::kLoop);
    if (source == nullptr) return;
    const graph::Loop first = graph::Loop::of(source->attrs);
    const std::size_t index = stack - source->outputs[0];
    const Node* original = first.body->producer(first.body->results()[index]);
    if (index < first.carries || original == nullptr || !is_cheap(*original)) return;

    Node node = *original;
    for (Value& input : node.inputs) {
      if (const Array* constant = first.body->constant(input)) {
        input = loop_.draft().add_constant(*constant);
        continue;
      }
      const std::optional<Value> operands = stack_outside(*source, first, input);
      if (!operands || !rows_.contains(*operands)) return;
      input = rows_.at(*operands);
    }
    loop_.replace(row, add_like(loop_.draft(), node)[0]);
  }

  OpenLoop& loop_;
  /// The parameter that shows each sliced input.
  std::map<Value, Value> rows_;
};

}  // namespace

Graph recompute_residuals(const Graph& graph) {
  return edit_loops(graph, [](OpenLoop& loop) { Recomputation(loop).run(); });
}

}  // namespace tideflow::compiler
