#include "tideflow/control/loops.h"

#include "control/leaves.h"
#include "control/user_loop.h"
#include "ops/definition.h"
#include "ops/rows.h"
#include "ops/sizes.h"
#include "tideflow/control/tensor_array.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// The number of rows that the inputs share, which must be `steps` if that is given.
std::optional<Dim> common_length(std::string_view op, const Nest& inputs,
                                 std::optional<Dim> steps) {
  if (steps && steps->is_known() && steps->value() < 0) {
    fail<ValueError>(op, "steps cannot be negative, but is {}.", steps->value());
  }
  for (const Tensor& input : inputs.flatten()) {
    if (input.rank() == 0) fail<ShapeError>(op, "cannot step through the scalar {}.", input.spec());
    const bool is_known = steps && steps->is_known();
    if (is_known && !may_equal(steps->value(), input.shape()[0])) {
      fail<ShapeError>(op, "every input needs a row for each of the {} steps, but one is {}.",
                       steps->value(), input.spec());
    }
    if (!steps) steps = dim(input, 0);
  }
  return steps;
}

/// A loop over the rows of `inputs`.
UserLoop over_rows(std::string_view op, const Nest& initial, const Nest& inputs,
                   const std::optional<Dim>& steps = {}) {
  UserLoop loop{.op = op, .initial = initial, .inputs = with_numbers_as_tensors(inputs)};
  loop.steps = common_length(op, loop.inputs, steps);
  return loop;
}

UserLoop over_elements(std::string_view op, const Nest& initial, const Nest& elements) {
  UserLoop loop = over_rows(op, initial, elements);
  if (!loop.steps) fail<ValueError>(op, "there is no tensor in {}.", to_string(elements));
  return loop;
}

/// The loop of a scan or a fold. Without an initializer, the row that comes first takes its place.
UserLoop accumulating(std::string_view op, const Accumulate& accumulate, const Nest& elements,
                      const Nest& initializer, bool reverse) {
  UserLoop loop = over_elements(op, initializer, elements);
  loop.step = [&](const Nest& total, const Nest& row) { return Recurred{accumulate(total, row)}; };
  loop.reversed = reverse;
  if (!initializer.is_none()) return loop;
  composed(op, [&] {
    check_true(to_tensor(loop.steps.value_or(0), int64) > 0,
               "without an initializer there must be at least one element.");
  });
  loop.initial = loop.inputs.map([&](const Tensor& x) { return x[reverse ? -1 : 0]; });
  loop.inputs = loop.inputs.map(
      [&](const Tensor& x) { return x[reverse ? Slice{.stop = -1} : Slice{.start = 1}]; });
  loop.steps = common_length(op, loop.inputs, std::nullopt);
  return loop;
}

Nest fold(UserLoop loop) {
  loop.has_outputs = false;
  return run_loop(loop).state;
}

}  // namespace

Nest detail::while_loop(const std::function<Tensor(const Nest&)>& condition,
                        const std::function<Nest(const Nest&)>& body, const Nest& initial,
                        const WhileOptions& options) {
  UserLoop loop{
      .op = "while_loop",
      .initial = initial,
      .step = [&](const Nest& state, const Nest& /*none*/) { return Recurred{body(state)}; },
      .proceeds = [&](const Nest& state) { return as_predicate(condition(state), "while_loop"); },
      .has_outputs = false,
      .shape_invariants = options.shape_invariants,
      .carry_names = options.carry_names};
  if (options.maximum_iterations) loop.steps = max_dim(*options.maximum_iterations, 0);
  return run_loop(loop).state;
}

Recurred recur(const std::function<Recurred(const Nest&, const Nest&)>& step, const Nest& initial,
               const Nest& inputs, const RecurOptions& options) {
  UserLoop loop = over_rows("recur", initial, inputs, options.steps);
  if (!loop.steps && !options.until) fail<ValueError>("recur", "needs inputs, steps or until.");
  if (options.until && options.reverse) fail<ValueError>("recur", "until cannot go with reverse.");
  loop.step = step;
  loop.reversed = options.reverse;
  if (options.until) {
    loop.proceeds = [&](const Nest& state) {
      return logical_not(as_predicate(options.until(state), "recur"));
    };
  }
  return run_loop(loop);
}

Nest scan(const Accumulate& accumulate, const Nest& elements, const ScanOptions& options) {
  UserLoop loop = accumulating("scan", accumulate, elements, options.initializer, options.reverse);
  loop.stacks_state = true;
  Nest totals = run_loop(loop).outputs;
  if (!options.initializer.is_none()) return totals;
  const Tensors firsts = loop.initial.flatten();
  auto next = firsts.begin();
  return totals.map([&](const Tensor& rest) {
    const Tensor first = expand_dims(*next++, 0);
    return options.reverse ? concat({rest, first}, 0) : concat({first, rest}, 0);
  });
}

Nest foldl(const Accumulate& accumulate, const Nest& elements, const Nest& initializer) {
  return fold(accumulating("foldl", accumulate, elements, initializer, false));
}

Nest foldr(const Accumulate& accumulate, const Nest& elements, const Nest& initializer) {
  return fold(accumulating("foldr", accumulate, elements, initializer, true));
}

Nest map_fn(const std::function<Nest(const Nest&)>& transform, const Nest& elements) {
  UserLoop loop = over_elements("map_fn", {}, elements);
  loop.outputs_resemble_inputs = true;
  loop.step = [&](const Nest& none, const Nest& row) { return Recurred{none, transform(row)}; };
  return run_loop(loop).outputs;
}

}  // namespace tideflow
