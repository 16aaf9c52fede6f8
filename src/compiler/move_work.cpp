// Before: loop(h, total, xs) { next h = tanh(x @ w + h @ u); next total += h^T @ x; stack h @ v }
// After:  ps = xs @ w
//         loop(h, ps) { next h = tanh(p + h @ u); stack h }
//         total + rows(hs)^T @ rows(xs); hs @ v

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "compiler/loop_passes.h"
#include "compiler/move_choice.h"
#include "compiler/step_axis.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;

/// Builds the chosen work around the loop.
class Mover {
 public:
  Mover(OpenLoop& loop, const LoopFlow& flow, std::vector<bool> moved, const graph::OpTable& ops)
      : loop_(loop), flow_(flow), body_(loop.body()), moved_(std::move(moved)), ops_(ops) {}

  Values run() {
    feed_early_work();
    const std::map<std::size_t, std::size_t> outputs_for_late_work = stack_for_late_work();
    const std::vector<LoopFlow::Accumulator> sums = take_out_terms();
    const Values& results = body_.results();
    for (std::size_t i = loop_.settings().carries; i < results.size(); ++i) {
      if (moved_[results[i]]) loop_.supply_output(i);
    }

    Values outputs = loop_.close();
    for (const auto& [value, index] : outputs_for_late_work) stacks_[value] = outputs[index];
    outputs.resize(results.size());
    for (std::size_t i = loop_.settings().carries; i < results.size(); ++i) {
      if (moved_[results[i]]) outputs[i] = stack(results[i]);
    }
    for (const auto& [carry, terms] : sums) {
      const Builder out{loop_.outer(), ops_, loop_.scope()};
      const Value initial = loop_.input_of(body_.parameters()[carry])->outer;
      const Value in_loop = is_emptied_[carry] ? initial : outputs[carry];
      Values totals;
      if (!is_zeros(out.graph, in_loop)) totals.push_back(in_loop);
      for (const Value term : terms) totals.push_back(sum(term));
      outputs[carry] = out.broadcast_to(out.sum(totals), out.shape(initial));
    }
    return outputs;
  }

 private:
  bool is_moved(const Node& node) const { return !node.outputs.empty() && moved_[node.outputs[0]]; }

  void feed_early_work() {
    for (Value value = 0; value < moved_.size(); ++value) {
      if (!moved_[value]) continue;
      const std::vector<const Node*>& users = flow_.users(value);
      const auto stays = [&](const Node* user) {
        return !is_moved(*user) && !flow_.accumulates(*user);
      };
      if (!flow_.can_follow(value) || std::any_of(users.begin(), users.end(), stays)) {
        loop_.replace(value, loop_.add_input(OpenLoop::Role::sliced, stack(value)));
      }
    }
  }

  /// For each value of the loop that moved work needs, the output that stacks it.
  std::map<std::size_t, std::size_t> stack_for_late_work() {
    std::map<std::size_t, std::size_t> outputs;
    const Values& results = body_.results();
    for (const Node& node : body_.nodes()) {
      if (!is_moved(node)) continue;
      for (Value input : node.inputs) {
        input = flow_.behind_views(input);
        if (moved_[input] || flow_.is_invariant(input) || outputs.contains(input) ||
            loop_.has_role(input, OpenLoop::Role::sliced)) {
          continue;
        }
        const auto shows_input = [&](Value result) {
          return !moved_[result] && flow_.behind_views(result) == input;
        };
        std::size_t index = loop_.settings().carries;
        while (index < results.size() && !shows_input(results[index])) ++index;
        outputs[input] = index < results.size() ? index : loop_.add_output(input);
      }
    }
    return outputs;
  }

  /// The moved terms of each accumulator, which the loop no longer adds.
  std::vector<LoopFlow::Accumulator> take_out_terms() {
    std::vector<LoopFlow::Accumulator> taken;
    is_emptied_.resize(loop_.settings().carries);
    for (const auto& [carry, terms] : flow_.accumulators()) {
      Values kept = {body_.parameters()[carry]};
      Values gone;
      for (const Value term : terms) (moved_[term] ? gone : kept).push_back(term);
      if (gone.empty()) continue;
      loop_.replace(body_.results()[carry], Builder{loop_.draft(), ops_}.sum(kept));
      is_emptied_[carry] = kept.size() == 1;
      taken.push_back({carry, std::move(gone)});
    }
    return taken;
  }

  /// The value for all steps.
  Value stack(Value value) {
    const Builder out{loop_.outer(), ops_, loop_.scope()};
    const Shape shape = graph::stack_of(body_.spec(value), loop_.steps()).shape;
    if (flow_.is_invariant(value)) return out.broadcast_to(loop_.outside(value), shape);
    if (loop_.has_role(value, OpenLoop::Role::sliced)) return loop_.input_of(value)->outer;
    if (!stacks_.contains(value)) {
      const Node& node = *body_.producer(value);
      Values inputs;
      for (const Value input : node.inputs) {
        inputs.push_back(flow_.is_invariant(input) ? loop_.outside(input) : stack(input));
      }
      const Values outputs =
          add_step_axis({out.graph, ops_, node.scope}, body_, node, inputs, loop_.steps());
      for (std::size_t i = 0; i < outputs.size(); ++i) stacks_[node.outputs[i]] = outputs[i];
    }
    return out.reshape(stacks_[value], shape);
  }

  bool has_sum(Value value) const {
    return moved_[value] && flow_.gives_sum(*body_.producer(value));
  }

  /// The value summed over all steps. An invariant stays as it is.
  Value sum(Value value) {
    if (!sums_.contains(value)) {
      const Value total = compute_sum(value);
      sums_[value] = total;
    }
    return sums_[value];
  }

  Value compute_sum(Value value) {
    const Shape& shape = body_.spec(value).shape;
    if (flow_.is_invariant(value)) return loop_.outside(value);
    if (!has_sum(value))
      return Builder{loop_.outer(), ops_, loop_.scope()}.sum_to(stack(value), shape);

    Node node = *body_.producer(value);
    const Builder out{loop_.outer(), ops_, node.scope};
    if (node.is(names::kMatmul)) {
      const Value left = stack(node.inputs[0]);
      return fold_steps_into_depth(out, node, left, stack(node.inputs[1]));
    }
    if (node.is(names::kSumTo) && !has_sum(node.inputs[0])) {
      return out.sum_to(stack(node.inputs[0]), shape);
    }
    for (Value& input : node.inputs) input = sum(input);
    return add_like(out.graph, node)[0];
  }

  OpenLoop& loop_;
  const LoopFlow& flow_;
  const Graph& body_;
  std::vector<bool> moved_;
  const graph::OpTable& ops_;
  std::vector<bool> is_emptied_;
  std::unordered_map<Value, Value> stacks_;
  std::unordered_map<Value, Value> sums_;
};

}  // namespace

Graph move_work(const Graph& graph, const graph::OpTable& ops) {
  return rewrite_loops(graph, [&](OpenLoop& loop) -> std::optional<Values> {
    const LoopFlow flow(loop);
    const std::vector<bool> moved = choose_moves(loop, flow);
    if (std::count(moved.begin(), moved.end(), true) == 0) return std::nullopt;
    return Mover(loop, flow, moved, ops).run();
  });
}

}  // namespace tideflow::compiler
