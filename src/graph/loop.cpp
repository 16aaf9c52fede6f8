#include "graph/loop.h"

#include <algorithm>

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {
namespace {

/// Whichever of the two knows each size.
TensorSpec best_known(const TensorSpec& a, const TensorSpec& b) {
  Ints sizes = a.shape.sizes();
  for (int axis = 0; axis < b.shape.rank(); ++axis) {
    if (sizes[axis] == kUnknown) sizes[axis] = b.shape[axis];
  }
  return {std::move(sizes), a.dtype};
}

bool fits(const TensorSpec& a, const TensorSpec& b) {
  return a.dtype == b.dtype && a.shape.is_compatible_with(b.shape);
}

}  // namespace

Loop Loop::of(const Attrs& attrs) {
  const Region& body = attrs.region("body");
  const auto residuals = static_cast<std::size_t>(attrs.integer("residuals"));
  return {.body = body,
          .carries = static_cast<std::size_t>(attrs.integer("carries")),
          .sliced = static_cast<std::size_t>(attrs.integer("sliced")),
          .steps = attrs.ints("steps")[0],
          .reversed = attrs.flag("reversed"),
          .conditional = attrs.flag("conditional"),
          .varying = attrs.ints("varying"),
          .first_residual = residuals > 0 ? body->results().size() - residuals : kNoResiduals};
}

Attrs Loop::attrs() const {
  const std::size_t results = body->results().size();
  return {{"steps", Ints{steps}},
          {"carries", static_cast<std::int64_t>(carries)},
          {"sliced", static_cast<std::int64_t>(sliced)},
          {"residuals", static_cast<std::int64_t>(results - std::min(results, first_residual))},
          {"reversed", reversed},
          {"conditional", conditional},
          {"varying", varying},
          {"body", body}};
}

bool Loop::varies(std::size_t carry) const {
  return std::count(varying.begin(), varying.end(), static_cast<std::int64_t>(carry)) > 0;
}

Specs infer_loop(const Signature& use) {
  const Loop loop = Loop::of(use.attrs);
  const Graph& body = *loop.body;
  std::int64_t steps = loop.steps == kDynamic ? kUnknown : loop.steps;
  if (loop.steps != kDynamic && loop.steps < 0) {
    throw ValueError(fmt::format("the number of steps cannot be negative, but is {}.", steps));
  }

  Specs outputs;
  for (std::size_t i = 0; i < use.inputs.size(); ++i) {
    const TensorSpec& parameter = body.spec(body.parameters()[i]);
    const bool is_sliced = i >= loop.carries && i < loop.carries + loop.sliced;
    const TensorSpec expected = is_sliced ? stack_of(parameter, steps) : parameter;
    if (!fits(expected, use.input(i))) {
      throw ShapeError(fmt::format(
          "{} {}, but got {}.",
          is_sliced ? "every input needs a row for each step. Expected" : "the body was traced for",
          expected, use.input(i)));
    }
    if (i >= loop.carries) continue;
    if (const TensorSpec& next = body.spec(body.results()[i]);
        !loop.varies(i) && !fits(parameter, next)) {
      throw ShapeError(fmt::format("a carry of {} cannot become {}.", parameter, next));
    }
    outputs.push_back(loop.varies(i) ? parameter : best_known(use.input(i), parameter));
  }
  if (loop.conditional) steps = kUnknown;
  for (std::size_t i = loop.carries; i < body.results().size(); ++i) {
    outputs.push_back(stack_of(body.spec(body.results()[i]), steps));
  }
  return outputs;
}

TensorSpec row_of(const TensorSpec& spec) {
  return {Ints(spec.shape.begin() + 1, spec.shape.end()), spec.dtype};
}

TensorSpec stack_of(const TensorSpec& spec, std::int64_t rows) {
  Ints sizes = spec.shape.sizes();
  sizes.insert(sizes.begin(), rows);
  return {std::move(sizes), spec.dtype};
}

}  // namespace tideflow::graph
