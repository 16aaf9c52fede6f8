#include "control/user_loop.h"

#include <algorithm>
#include <limits>

#include "control/array_state.h"
#include "control/carries.h"
#include "control/counted_loop.h"
#include "control/leaf_parts.h"
#include "core/interrupt.h"
#include "graph/branch.h"
#include "ops/definition.h"
#include "ops/rows.h"
#include "runtime/deferred.h"
#include "runtime/open_graph.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

Nest checked_outputs(const UserLoop& loop, const Nest& model, const Nest& outputs) {
  const Pairing pairing = {loop.op, "output", {}, "is at one step", "at another"};
  return zip_leaves(model, outputs, pairing, [&](const Nest&, const Nest& leaf, auto& name) {
    if (!TensorArray::is_array(leaf)) return leaf;
    fail<ValueError>(loop.op, "{} is a TensorArray, which cannot be stacked. Carry it.", name);
  });
}

/// Traces a loop. That takes another try if the body is first to shape an array or to mask a
/// tensor.
class LoopTracer {
 public:
  LoopTracer(const UserLoop& loop, const Nest& state)
      : loop_(loop), carries_(loop), state_(state.with_tensors(state.flatten())) {
    OpenGraph* graph = OpenGraph::around();
    const std::function<void()> rewind = graph != nullptr ? graph->bookmark() : [] {};
    do {
      rewind();
      guesses_ = {};
      guesses_.around([&] { trace(); });
    } while (learn_from_body());
    guesses_.require_none();
  }

  const Nest& outputs() const { return outputs_; }

  Recurred emit() && {
    draft_.steps = loop_.steps.value_or(std::numeric_limits<std::int64_t>::max());
    if (draft_.conditional) draft_.carries[0] = loop_.proceeds(state_);
    const LoopDraft draft = without_invariants(draft_);
    std::optional<Tensors> counted;
    if (draft.conditional && draft_.sliced.empty()) {
      counted = emit_counted_loop(draft, loop_.steps.has_value());
    }
    const Tensors results = counted ? *counted : emit_loop(draft);
    auto next = results.begin() + (draft.conditional ? 1 : 0);
    const Nest last = carries_.map(state_, state_, [&](std::size_t, const Nest& leaf, auto&&...) {
      const auto first = std::exchange(next, next + std::ssize(parts_of(leaf)));
      return with_parts(leaf, {first, next});
    });
    return {last, outputs_.with_tensors({next, results.end()})};
  }

 private:
  void trace() {
    draft_ = {.sliced = loop_.inputs.flatten(),
              .reversed = loop_.reversed,
              .conditional = loop_.proceeds != nullptr};
    Trace trace;
    if (draft_.conditional) {
      draft_.carries.emplace_back(true);
      trace.add_parameter({{}, boolean});
    }
    const Nest given =
        carries_.map(state_, state_, [&](std::size_t i, const Nest& leaf, auto&&...) {
          Tensors parameters;
          for (const Tensor& part : parts_of(leaf)) {
            const std::optional<Shape> open = carries_.open_shape(i, leaf, parameters.size());
            if (open) draft_.varying.push_back(std::ssize(draft_.carries));
            draft_.carries.push_back(part);
            parameters.push_back(trace.add_parameter({open.value_or(part.shape()), part.dtype()}));
          }
          return with_parts(leaf, parameters);
        });
    const Recurred stepped =
        loop_.step(given, loop_.inputs.with_tensors(add_row_parameters(trace, draft_.sliced)));
    next_ = carries_.checked(given, stepped.state);
    outputs_ = loop_.stacks_state ? next_ : with_numbers_as_tensors(stepped.outputs);
    checked_outputs(loop_, outputs_, outputs_);

    Tensors results;
    first_parts_.clear();
    if (draft_.conditional) results.push_back(loop_.proceeds(next_));
    carries_.map(given, next_, [&](std::size_t, const Nest& before, const Nest& after, auto&) {
      Tensors parts = parts_of(after);
      parts.resize(parts_of(before).size(), parts[0]);  // They differ only in a try that is redone.
      first_parts_.push_back(results.size());
      results.insert(results.end(), parts.begin(), parts.end());
      return after;
    });
    for (const Tensor& output : outputs_.flatten()) results.push_back(output);
    draft_.body = trace.finish(results);
  }

  /// Gives each first carry what the body shows that it lacks. Returns whether any lacked
  /// something.
  bool learn_from_body() {
    bool has_learnt = false;
    state_ = carries_.map(state_, next_, [&](std::size_t i, auto& before, auto& after, auto&) {
      if (!knows_more(after, before)) return before;
      has_learnt = true;
      return raised_to(before, after, [&] { return returned_row_dims(first_parts_[i]); });
    });
    return has_learnt;
  }

  /// Sizes that only the body knows come from a loop of no steps that stacks the carry, and that is
  /// gone once shapes are known.
  Dims returned_row_dims(std::size_t carry) const {
    const graph::Value rows = draft_.body.graph.results()[carry];
    const Shape element = graph::row_of(draft_.body.graph.spec(rows)).shape;
    if (element.is_known()) return element;
    LoopDraft probe{.body = {draft_.body.graph, draft_.carries}};
    probe.body.graph.set_results({rows});
    Tensors& inputs = probe.body.captures;
    for (const Tensor& x : draft_.sliced) inputs.push_back(zeros(row_dims(x), x.dtype()));
    inputs.insert(inputs.end(), draft_.body.captures.begin(), draft_.body.captures.end());
    Dims sizes = row_dims(emit_loop(probe)[0]);
    sizes.erase(sizes.begin());
    return sizes;
  }

  const UserLoop& loop_;
  Carries carries_;
  Nest state_;
  ElementGuesses guesses_;
  /// What the last trace gave.
  LoopDraft draft_;
  Nest next_;
  /// By leaf: which carry of the draft its first part is.
  std::vector<std::size_t> first_parts_;
  Nest outputs_;
};

Nest stack_outputs(const UserLoop& loop, const std::vector<Nest>& steps) {
  std::vector<Tensors> columns(steps[0].flatten().size());
  for (const Nest& step : steps) {
    const Tensors row = checked_outputs(loop, steps[0], step).flatten();
    for (std::size_t i = 0; i < row.size(); ++i) columns[i].push_back(row[i]);
  }
  Tensors stacked;
  for (const Tensors& column : columns) {
    stacked.push_back(composed(loop.op, [&] { return stack(column); }));
  }
  return steps[0].with_tensors(stacked);
}

/// With no step taken, only a trace can tell what the outputs would have been.
Nest empty_outputs(const UserLoop& loop, const Nest& state) {
  const Trace unused;
  const auto no_rows = [](const Tensor& row) {
    return Tensor(graph::absent_value(graph::stack_of(row.spec(), 0)));
  };
  try {
    return LoopTracer(loop, state).outputs().map(no_rows);
  } catch (const std::exception&) {
    // The step needs data. TensorFlow, too, then takes the outputs to be like the inputs.
    if (!loop.stacks_state && !loop.outputs_resemble_inputs) throw;
    return loop.stacks_state ? state.map(no_rows) : loop.inputs;
  }
}

Recurred run_eagerly(const UserLoop& loop, Nest state) {
  const Carries carries(loop);
  std::vector<Tensors> columns;
  for (const Tensor& input : loop.inputs.flatten()) {
    if (is_deferred(input)) refuse_deferred(input);
    columns.push_back(unstack(input));
  }
  const std::int64_t steps = loop.steps.value_or(std::numeric_limits<std::int64_t>::max()).value();

  std::vector<Nest> outputs;
  for (std::int64_t step = 0; step < steps; ++step) {
    if (loop.proceeds && !loop.proceeds(state).item<bool>()) break;
    poll_interrupt();
    Tensors rows;
    for (const Tensors& column : columns)
      rows.push_back(column[loop.reversed ? steps - 1 - step : step]);
    const Recurred stepped = loop.step(state, loop.inputs.with_tensors(rows));
    state = carries.checked(state, stepped.state);
    if (!loop.has_outputs) continue;
    outputs.push_back(loop.stacks_state ? state : with_numbers_as_tensors(stepped.outputs));
  }
  if (!loop.has_outputs) return {state};
  if (loop.reversed) std::reverse(outputs.begin(), outputs.end());
  return {state, outputs.empty() ? empty_outputs(loop, state) : stack_outputs(loop, outputs)};
}

}  // namespace

Recurred run_loop(const UserLoop& loop) {
  const Nest state = Carries(loop).initial();
  const GraphEntry entry(graph_to_join_for(Nest::list({state, loop.inputs})));
  if (executing_eagerly()) return run_eagerly(loop, state);
  const Nest both = OpenGraph::keeping_effects([&] {
    const Recurred all = LoopTracer(loop, state).emit();
    return Nest::list({all.state, all.outputs});
  });
  return {both.at(0), both.at(1)};
}

}  // namespace tideflow
