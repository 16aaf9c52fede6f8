#include "control/loop_tracing.h"

#include <algorithm>
#include <limits>

#include "control/array_state.h"
#include "control/counted_loop.h"
#include "control/leaves.h"
#include "core/interrupt.h"
#include "graph/branch.h"
#include "ops/definition.h"
#include "ops/rows.h"
#include "runtime/tensor_impl.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

const OpDef kKeepsShape = {
    .name = kKeepsShapeName,
    .kind = OpKind::view,
    .infer = [](const Signature& use) -> Specs {
      Ints sizes = use.attrs.ints("shape");
      std::replace(sizes.begin(), sizes.end(), kDynamic, kUnknown);
      if (!use.shape(0).is_compatible_with(sizes)) {
        throw ShapeError(fmt::format(
            "{} must keep the shape {}, but the body returns {}. In while_loop, shape_invariants "
            "can let sizes change.",
            use.attrs.text("carry"), Shape(sizes), use.input(0)));
      }
      std::transform(sizes.begin(), sizes.end(), use.shape(0).begin(), sizes.begin(), merge_sizes);
      return {{std::move(sizes), use.dtype(0)}};
    },
    .gradient = [](const Backward& b) -> Gradients { return {b.upstream()}; },
};

Tensor keeping_shape(const Tensor& x, const Dims& shape, const std::string& carry) {
  bool is_sure = x.rank() == shape.size();
  for (int axis = 0; is_sure && axis < x.rank(); ++axis) {
    const Dim& size = shape[axis];
    is_sure = size.is_known() && (size.value() == kUnknown || size.value() == x.shape()[axis]);
  }
  return is_sure ? x : apply(kKeepsShape, {x}, {{"shape", shape}, {"carry", carry}});
}

bool is_shapeless_array(const Nest& leaf) {
  return TensorArray::is_array(leaf) && !TensorArray::from_nest(leaf).state().is_shaped;
}

/// Holds each step's carries to those that the loop began with.
class Carries {
 public:
  explicit Carries(const UserLoop& loop)
      : loop_(loop), pairing_{loop.op, "carry", loop.carry_names, "is", "the body returns"} {}

  /// What `rule` makes of each leaf of `state`, given its number and its name.
  template <class Rule>
  Nest map(const Nest& state, const Nest& other, const Rule& rule) const {
    std::size_t index = 0;
    return zip_leaves(state, other, pairing_,
                      [&](const Nest& first, const Nest& second, const std::string& name) -> Nest {
                        return rule(index++, first, second, name);
                      });
  }

  Nest initial() const {
    const Nest given = with_numbers_as_tensors(loop_.initial);
    std::size_t count = 0;
    Nest state = map(given, given, [&](std::size_t i, const Nest& leaf, const Nest&, auto& name) {
      count = i + 1;
      if (TensorArray::is_array(leaf)) return leaf;
      const std::optional<Shape> allowed = invariant(i);
      if (allowed && !allowed->is_compatible_with(leaf.tensor().shape())) {
        fail<ShapeError>(loop_.op, "{} is {}, which its shape invariant {} does not allow.", name,
                         leaf.tensor().spec(), *allowed);
      }
      return Nest(without_literal(leaf.tensor()));
    });
    if (!loop_.shape_invariants.empty() && loop_.shape_invariants.size() != count) {
      fail<ValueError>(loop_.op, "there are {} shape invariants for {} carries.",
                       loop_.shape_invariants.size(), count);
    }
    return state;
  }

  /// The shape of a tensor, or of a dense array's rows, that may change its unknown sizes.
  std::optional<Shape> open_shape(std::size_t index, const Nest& leaf) const {
    if (!TensorArray::is_array(leaf)) {
      return invariant(index).value_or(Shape()).is_known() ? std::nullopt : invariant(index);
    }
    const TensorArray array = TensorArray::from_nest(leaf);
    if (!array.dynamic_size()) return std::nullopt;
    return graph::stack_of(graph::row_of(array.state().rows.spec()), kUnknown).shape;
  }

  /// What the body returned, in the structure of what it was given.
  Nest checked(const Nest& given, const Nest& returned) const {
    return map(given, with_numbers_as_tensors(returned),
               [&](std::size_t i, const Nest& before, const Nest& after, auto& name) -> Nest {
                 if (TensorArray::is_array(before)) return checked_array(i, before, after, name);
                 return checked_tensor(before.tensor(), after.tensor(), open_shape(i, before),
                                       name);
               });
  }

 private:
  std::optional<Shape> invariant(std::size_t index) const {
    return index < loop_.shape_invariants.size() ? loop_.shape_invariants[index] : std::nullopt;
  }

  void require_dtype(DType before, DType after, const std::string& name) const {
    if (before == after) return;
    fail<DTypeError>(loop_.op, "{}. A carry keeps its dtype, so cast one of them.",
                     pairing_.describe(name, fmt::format("{}", before), fmt::format("{}", after)));
  }

  Tensor checked_tensor(const Tensor& before, const Tensor& returned,
                        const std::optional<Shape>& open, const std::string& name) const {
    const Tensor after = composed(fmt::format("{}: {}", loop_.op, name), [&] {
      return without_literal(returned.adapted_to(before.dtype()));
    });
    require_dtype(before.dtype(), after.dtype(), name);
    if (after.id() == before.id() || ElementGuesses::any()) return after;
    return composed(loop_.op, [&] {
      return keeping_shape(after, open ? Dims(open->sizes()) : dims(before), name);
    });
  }

  Nest checked_array(std::size_t index, const Nest& given, const Nest& returned,
                     const std::string& name) const {
    const TensorArray before = TensorArray::from_nest(given);
    const TensorArray after = TensorArray::from_nest(returned);
    require_dtype(before.dtype(), after.dtype(), name);
    if (executing_eagerly()) return returned;
    if (!before.state().is_shaped) return returned.with_tensors(returned.flatten());
    const Tensor rows = after.state().as_shaped(before.state().element_dims()).rows;
    return with_rows(after,
                     checked_tensor(before.state().rows, rows, open_shape(index, given), name))
        .to_nest();
  }

  const UserLoop& loop_;
  Pairing pairing_;
};

Nest checked_outputs(const UserLoop& loop, const Nest& model, const Nest& outputs) {
  const Pairing pairing = {loop.op, "output", {}, "is at one step", "at another"};
  return zip_leaves(model, outputs, pairing, [&](const Nest&, const Nest& leaf, auto& name) {
    if (!TensorArray::is_array(leaf)) return leaf;
    fail<ValueError>(loop.op, "{} is a TensorArray, which cannot be stacked. Carry it.", name);
  });
}

/// Traces a loop. If its body writes to an array whose shape is not known, that takes two tries.
class LoopTracer {
 public:
  LoopTracer(const UserLoop& loop, const Nest& state)
      : loop_(loop), carries_(loop), state_(state.with_tensors(state.flatten())) {
    do {
      guesses_ = {};
      guesses_.around([&] { trace(); });
    } while (learn_shapes());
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
    const std::span<const Tensor> all = results;
    return {state_.with_tensors(all.first(draft.carries.size()).subspan(first_carry())),
            outputs_.with_tensors(all.subspan(draft.carries.size()))};
  }

 private:
  std::size_t first_carry() const { return loop_.proceeds ? 1 : 0; }

  void trace() {
    draft_ = {.carries = state_.flatten(),
              .sliced = loop_.inputs.flatten(),
              .reversed = loop_.reversed,
              .conditional = loop_.proceeds != nullptr};
    if (draft_.conditional) draft_.carries.insert(draft_.carries.begin(), Tensor(true));

    Trace trace;
    if (draft_.conditional) trace.add_parameter({{}, boolean});
    const Nest given =
        carries_.map(state_, state_, [&](std::size_t i, const Nest& leaf, auto&&...) {
          TensorSpec spec = leaf.flatten()[0].spec();
          if (const std::optional<Shape> open = carries_.open_shape(i, leaf)) {
            spec.shape = *open;
            draft_.varying.push_back(static_cast<std::int64_t>(first_carry() + i));
          }
          return leaf.with_tensors(Tensors{trace.add_parameter(spec)});
        });
    const Recurred stepped =
        loop_.step(given, loop_.inputs.with_tensors(add_row_parameters(trace, draft_.sliced)));
    next_ = carries_.checked(given, stepped.state);
    outputs_ = loop_.stacks_state ? next_ : with_numbers_as_tensors(stepped.outputs);
    checked_outputs(loop_, outputs_, outputs_);

    Tensors results = next_.flatten();
    if (draft_.conditional) results.insert(results.begin(), loop_.proceeds(next_));
    for (const Tensor& output : outputs_.flatten()) results.push_back(output);
    draft_.body = trace.finish(results);
  }

  /// Gives the arrays that the body was first to write their zeros. Returns whether there were any.
  bool learn_shapes() {
    bool has_learnt = false;
    state_ = carries_.map(state_, next_, [&](std::size_t i, auto& before, auto& after, auto&) {
      if (!is_shapeless_array(before) || is_shapeless_array(after)) return before;
      has_learnt = true;
      const TensorArray array = TensorArray::from_nest(before);
      return with_rows(array, array.state().as_shaped(element_dims(first_carry() + i)).rows)
          .to_nest();
    });
    return has_learnt;
  }

  /// Of an array that the body returns. Sizes that only the body knows come from a loop of no steps
  /// that stacks it, which is gone once shapes are known.
  Dims element_dims(std::size_t carry) const {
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
  return LoopTracer(loop, state).outputs().map([](const Tensor& row) {
    return Tensor(graph::absent_value(graph::stack_of(row.spec(), 0)));
  });
}

Recurred run_eagerly(const UserLoop& loop, Nest state) {
  const Carries carries(loop);
  std::vector<Tensors> columns;
  for (const Tensor& input : loop.inputs.flatten()) columns.push_back(unstack(input));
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
  return executing_eagerly() ? run_eagerly(loop, state) : LoopTracer(loop, state).emit();
}

}  // namespace tideflow
