#include "control/counted_loop.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>

#include "compiler/regions.h"
#include "control/carries.h"
#include "control/counters.h"
#include "ops/blocks.h"
#include "ops/rows.h"
#include "ops/sizes.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

using graph::Node;
using graph::Value;

/// How many steps the condition allows, if that can be told beforehand.
std::optional<Dim> steps_allowed(const LoopDraft& draft, const Counters& counters) {
  const Node* test = draft.body.graph.producer(draft.body.graph.results()[0]);
  if (test == nullptr) return std::nullopt;
  const bool is_less = test->is("less") || test->is("less_equal");
  const bool is_strict = test->is("less") || test->is("greater");
  if (!is_less && !is_strict && !test->is("greater_equal")) return std::nullopt;

  const std::size_t side = counters.find(test->inputs[0]) != nullptr ? 0 : 1;
  const Counters::Count* count = counters.find(test->inputs[side]);
  const Tensor bound = draft.outside(test->inputs[1 - side]);
  if (count == nullptr || !count->is_plain() || !bound.defined()) return std::nullopt;
  const std::int64_t stride = counters.stride(count->carry);
  if ((stride > 0) != (is_less == (side == 0))) return std::nullopt;

  // The body decides on each step but the first. Counting down is counting the negatives up.
  const std::int64_t sign = stride > 0 ? 1 : -1;
  const Dim tested = (Dim(draft.carries[count->carry]) + count->offset) * sign;
  const Dim end = max_dim(bound, -std::numeric_limits<std::int64_t>::max()) * sign;
  // No loop will take this many steps, and the difference then cannot overflow.
  constexpr std::int64_t kFar = std::int64_t{1} << 61;
  const Dim reach = min_dim(max_dim(end, tested - 1), min_dim(tested, 2 * kFar) + kFar) - tested;
  const Dim later = max_dim((reach - (is_strict ? 1 : 0)) / std::abs(stride) + 1, 0);
  return (later + 1) * Dim(cast(draft.carries[0], int64));
}

bool is_always_true(const LoopDraft& draft) {
  const auto is_true = [](const Tensor& x) {
    return x.defined() && !x.is_symbolic() && x.item<bool>();
  };
  return is_true(draft.carries[0]) && is_true(draft.outside(draft.body.graph.results()[0]));
}

bool shows_effect(const Node& node) {
  return compiler::any_within(node, [](const Node& inner) {
    return inner.op == &graph::kAssignVariable ||
           (inner.op == &graph::kHostCall &&
            graph::host_function_of(inner.attrs).access() != graph::VariableAccess::draws);
  });
}

class CountedLoop {
 public:
  CountedLoop(const LoopDraft& draft, const Counters& counters, Dim steps)
      : draft_(draft),
        body_(draft.body.graph),
        counters_(counters),
        steps_(std::move(steps)),
        has_effects_(std::ranges::any_of(body_.nodes(), shows_effect)) {
    for (const Node& node : body_.nodes()) try_to_slice(node);
    for (std::size_t carry = 1; carry < draft.carries.size(); ++carry) try_to_stack(carry);
  }

  Tensors emit() const {
    Tensors outputs = emit_loop(without_invariants(counted_draft()));
    auto stacked = outputs.end() - std::ssize(writes_);
    for (const auto& [carry, write] : writes_) outputs[carry] = written(carry, write, *stacked++);
    outputs.resize(body_.results().size());
    for (std::size_t carry = 1; carry < draft_.carries.size(); ++carry) {
      const std::int64_t stride = counters_.stride(carry);
      if (stride == 0) continue;
      const Tensor& first = draft_.carries[carry];
      outputs[carry] = to_tensor(Dim(first) + steps_ * stride, first.dtype());
    }
    return outputs;
  }

 private:
  struct Write {
    const Node* scatter;
    Positions positions;
    /// Of an array that grows.
    bool makes_room;
  };

  /// Where a gather or a scatter goes in `table`, step by step. A loop that visits a small part of
  /// it, or may do, is better off doing that in place.
  std::optional<Positions> positions_of(const Node& node, const Tensor& table) const {
    const Counters::Count* count = counters_.find(node.inputs[1]);
    if (count == nullptr || draft_.carries[count->carry].is_symbolic() ||
        body_.spec(node.inputs[1]).shape.rank() > 1 || node.attrs.integer("batch_dims") != 0 ||
        node.attrs.flag("coordinates") || node.attrs.flag("drop_negative")) {
      return std::nullopt;
    }
    Positions positions = {Dim(draft_.carries[count->carry]) + count->offset, steps_,
                           counters_.stride(count->carry)};
    const Dim last =
        positions.stride > 0 ? positions.first : positions.first + (steps_ - 1) * positions.stride;
    const bool may_wrap = !last.is_known() || last.value() < 0;
    const std::int64_t size = table.shape()[node.attrs.integer("axis")];
    const bool is_small_part = steps_.is_known() && steps_.value() < size / 4;
    if ((count->wraps && may_wrap) || is_small_part) return std::nullopt;
    // All positions are checked at once, so an error would come before or after the wrong effects.
    const Dim highest = max_dim(positions.first, positions.first + (steps_ - 1) * positions.stride);
    const bool is_inside = !may_wrap && highest.is_known() && highest.value() < size;
    if (has_effects_ && !is_inside) return std::nullopt;
    return positions;
  }

  /// The block of `table` at the positions. Throws, when it runs, if they lie outside `size`.
  Block block_at(const Node& node, const Tensor& table, const Positions& positions,
                 const Dim& size) const {
    const std::int64_t axis = node.attrs.integer("axis");
    std::string action = counters_.find(node.inputs[1])->action;
    if (action.empty()) action = fmt::format("use axis {} of {}", axis, table.spec());
    Block block = Block::whole(dims(table));
    block.begin[axis] = check_range(positions, size, action);
    block.size[axis] = steps_;
    block.step[axis] = positions.stride;
    return block;
  }

  void try_to_slice(const Node& node) {
    if (!node.is(graph::names::kGather)) return;
    const Tensor table = draft_.outside(node.inputs[0]);
    if (!table.defined()) return;
    const std::optional<Positions> positions = positions_of(node, table);
    if (!positions) return;
    const std::int64_t axis = node.attrs.integer("axis");
    const Block block = block_at(node, table, *positions, dim(table, axis));
    reads_.emplace(&node, move_axis(take_block(table, block), axis, 0));
  }

  /// By value: whether it depends on `source`. Nothing if an effect does.
  std::optional<std::vector<bool>> dependents_of(Value source) const {
    std::vector<bool> depends(body_.value_count());
    depends[source] = true;
    for (const Node& node : body_.nodes()) {
      if (std::none_of(node.inputs.begin(), node.inputs.end(),
                       [&](Value v) { return depends[v]; })) {
        continue;
      }
      if (!node.op->is_pure()) return std::nullopt;
      for (const Value output : node.outputs) depends[output] = true;
    }
    return depends;
  }

  void try_to_stack(std::size_t carry) {
    const auto behind = [&](Value value, std::string_view op) {
      const Node* node = body_.producer(value);
      return node != nullptr && node->is(op) ? node->inputs[0] : value;
    };
    const Value array = body_.parameters()[carry];
    const Node* scatter = body_.producer(behind(body_.results()[carry], kKeepsShapeName));
    if (scatter == nullptr || !scatter->is(graph::names::kScatter) ||
        scatter->attrs.text("combine") != "update" || scatter->attrs.integer("axis") != 0 ||
        body_.spec(scatter->inputs[1]).shape.rank() != 0 ||
        behind(scatter->inputs[0], graph::names::kResize) != array) {
      return;
    }
    const std::optional<Positions> positions = positions_of(*scatter, draft_.carries[carry]);
    const std::optional<std::vector<bool>> depends = dependents_of(array);
    if (!positions || !depends || (*depends)[scatter->inputs[2]]) return;
    const auto is_dependent = [&](Value value) { return (*depends)[value]; };
    if (std::count_if(body_.results().begin(), body_.results().end(), is_dependent) > 1) return;
    writes_.emplace(carry, Write{scatter, *positions, scatter->inputs[0] != array});
  }

  /// The condition and the written arrays remain as carries, which the body only passes on.
  LoopDraft counted_draft() const {
    LoopDraft counted{.carries = draft_.carries, .steps = steps_, .varying = draft_.varying};
    Tensors values(body_.value_count());
    for (const Value parameter : body_.parameters()) values[parameter] = draft_.outside(parameter);
    for (const auto& [node, rows] : reads_) counted.sliced.push_back(rows);

    Trace trace;
    for (std::size_t i = 0; i < draft_.carries.size(); ++i) {
      values[body_.parameters()[i]] = trace.add_parameter(body_.spec(body_.parameters()[i]));
    }
    const Tensors rows = add_row_parameters(trace, counted.sliced);
    auto next_row = rows.begin();
    for (const Node& node : body_.nodes()) {
      if (!reads_.contains(&node)) {
        replay_node(node, values);
        continue;
      }
      const bool keeps_axis = body_.spec(node.inputs[1]).shape.rank() == 1;
      const Tensor& row = *next_row++;
      values[node.outputs[0]] = keeps_axis ? expand_dims(row, node.attrs.integer("axis")) : row;
    }

    Tensors results = select(values, body_.results());
    results[0] = values[body_.parameters()[0]];
    for (const auto& [carry, write] : writes_) {
      results[carry] = values[body_.parameters()[carry]];
      results.push_back(values[write.scatter->inputs[2]]);
    }
    counted.body = trace.finish(results);
    return counted;
  }

  Tensor written(std::size_t carry, const Write& write, const Tensor& stacked) const {
    Tensor array = draft_.carries[carry];
    if (write.makes_room) {
      const auto& [first, count, stride] = write.positions;
      const Dim end = max_dim(first, first + (count - 1) * stride) + 1;
      array = resize_rows(array, max_dim(dim(array, 0), if_equal(count, 0, 0, end)));
    }
    return put_block(array, block_at(*write.scatter, array, write.positions, dim(array, 0)),
                     stacked);
  }

  const LoopDraft& draft_;
  const graph::Graph& body_;
  const Counters& counters_;
  Dim steps_;
  bool has_effects_;
  /// By gather, in program order: all that it reads.
  std::map<const Node*, Tensor> reads_;
  /// By carry.
  std::map<std::size_t, Write> writes_;
};

}  // namespace

std::optional<Tensors> emit_counted_loop(const LoopDraft& draft, bool is_limited) {
  const Counters counters(draft);
  std::optional<Dim> steps = steps_allowed(draft, counters);
  if (steps && is_limited) steps = min_dim(*steps, draft.steps);
  if (is_limited && is_always_true(draft)) steps = draft.steps;
  if (!steps) return std::nullopt;
  return CountedLoop(draft, counters, *steps).emit();
}

}  // namespace tideflow
