#include "ops/definition.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace {

Specs infer_scan(const Signature& s) {
  require_numeric(s.input(0));
  normalize_axis(s.attrs.integer("axis"), s.shape(0).rank());
  return {s.input(0)};
}

/// The recurrence that runs against the direction of the op being differentiated.
Tensor opposite_recurrence(const Backward& b, const Tensor& terms);

/// (factors, terms) {axis, reverse}: y[0] = 0, and y[i + 1] = y[i] * factors[i] + terms[i].
/// It differentiates a running product without dividing, and is its own gradient.
const OpDef kLinearRecurrence = {
    .name = "linear_recurrence",
    .infer =
        [](const Signature& s) {
          require_floating(s.input(0));
          require_same_dtype(s.input(0), s.input(1));
          if (!s.shape(0).is_compatible_with(s.shape(1))) {
            throw ShapeError(fmt::format("{} and {} differ in shape.", s.input(0), s.input(1)));
          }
          return infer_scan(s);
        },
    .gradient = [](const Backward& b) -> Gradients {
      const Tensor of_terms = opposite_recurrence(b, b.upstream());
      return {b.output() * of_terms, of_terms};
    },
};

Tensor opposite_recurrence(const Backward& b, const Tensor& terms) {
  return apply(kLinearRecurrence, {b.input(0), terms},
               {{"axis", b.attrs().integer("axis")}, {"reverse", !b.attrs().flag("reverse")}});
}

const OpDef kCumsum = {
    .name = "cumsum",
    .infer = infer_scan,
    .gradient = [](const Backward& b) -> Gradients {
      return {cumsum(
          b.upstream(), b.attrs().integer("axis"),
          {.exclusive = b.attrs().flag("exclusive"), .reverse = !b.attrs().flag("reverse")})};
    },
};

const OpDef kCumprod = {
    .name = "cumprod",
    .infer = infer_scan,
    .gradient = [](const Backward& b) -> Gradients {
      if (b.attrs().flag("exclusive")) return {b.output() * opposite_recurrence(b, b.upstream())};
      const Tensor before = cumprod(b.input(0), b.attrs().integer("axis"),
                                    {.exclusive = true, .reverse = b.attrs().flag("reverse")});
      return {before * (b.upstream() + opposite_recurrence(b, b.upstream() * b.input(0)))};
    },
};

Tensor cumulate(const OpDef& op, const Tensor& x, std::int64_t axis,
                const CumulativeOptions& options) {
  return apply(op, {x},
               {{"axis", axis}, {"exclusive", options.exclusive}, {"reverse", options.reverse}});
}

}  // namespace

Tensor cumsum(const Tensor& x, std::int64_t axis, const CumulativeOptions& options) {
  return cumulate(kCumsum, x, axis, options);
}

Tensor cumprod(const Tensor& x, std::int64_t axis, const CumulativeOptions& options) {
  return cumulate(kCumprod, x, axis, options);
}

graph::SavedOps cumulative_ops() {
  return {{&kLinearRecurrence, 2}, {&kCumsum, 1}, {&kCumprod, 1}};
}

}  // namespace tideflow
