// Sums, products, quotients and their kin.
#include "ops/elementwise.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/creation.h"

namespace tideflow {

const OpDef kAdd = {
    .name = graph::names::kAdd,
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) -> Gradients { return {b.upstream(), b.upstream()}; },
};

const OpDef kSubtract = {
    .name = "subtract",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient =
        [](const Backward& b) {
          return b.each([&] { return b.upstream(); }, [&] { return -b.upstream(); });
        },
};

namespace {

const OpDef kMultiply = {
    .name = graph::names::kMultiply,
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient =
        [](const Backward& b) {
          return b.each([&] { return chain(b.upstream(), b.input(1)); },
                        [&] { return chain(b.upstream(), b.input(0)); });
        },
};

const OpDef kMultiplyNoNan = {
    .name = "multiply_no_nan",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient =
        [](const Backward& b) {
          return b.each([&] { return multiply_no_nan(b.upstream(), b.input(1)); },
                        [&] { return chain(b.upstream(), b.input(0)); });
        },
};

// The gradients of x / y, given that of x.
Gradients of_quotient(const Backward& b, const Tensor& of_dividend) {
  return b.each([&] { return of_dividend; }, [&] { return -chain(of_dividend, b.output()); });
}

const OpDef kDivide = {
    .name = graph::names::kDivide,
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient =
        [](const Backward& b) { return of_quotient(b, chain_over(b.upstream(), b.input(1))); },
};

const OpDef kDivideNoNan = {
    .name = "divide_no_nan",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient =
        [](const Backward& b) { return of_quotient(b, divide_no_nan(b.upstream(), b.input(1))); },
};

const OpDef kFloordiv = {
    .name = "floordiv",
    .kind = OpKind::elementwise,
    .effect = Effect::validates,
    .infer = same_numeric_type,
};

const OpDef kFloormod = {
    .name = "floormod",
    .kind = OpKind::elementwise,
    .effect = Effect::validates,
    .infer = same_numeric_type,
    .gradient =
        [](const Backward& b) {
          return b.each([&] { return b.upstream(); },
                        [&] { return -chain(b.upstream(), floordiv(b.input(0), b.input(1))); });
        },
};

const OpDef kPow = {
    .name = "pow",
    .kind = OpKind::elementwise,
    .effect = Effect::validates,
    .infer = same_numeric_type,
    .gradient =
        [](const Backward& b) {
          const Tensor& x = b.input(0);
          const Tensor& y = b.input(1);
          // x⁰ is flat even at 0, and a base that is not positive gives the exponent no gradient.
          return b.each([&] { return chain(b.upstream(), multiply_no_nan(pow(x, y - 1), y)); },
                        [&] {
                          const Tensor log_x = log(where(x > 0, x, 1));
                          return chain(b.upstream(), multiply_no_nan(b.output(), log_x));
                        });
        },
};

// The upstream gradient goes to the first input where `is_first` holds, and else to the second.
Gradients of_choice(const Backward& b, const Tensor& is_first) {
  return b.each([&] { return where(is_first, b.upstream(), 0); },
                [&] { return where(is_first, 0, b.upstream()); });
}

const OpDef kMaximum = {
    .name = "maximum",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) { return of_choice(b, b.input(0) >= b.input(1)); },
};

const OpDef kMinimum = {
    .name = "minimum",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) { return of_choice(b, b.input(0) <= b.input(1)); },
};

const OpDef kNegative = {
    .name = "negative",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) -> Gradients { return {-b.upstream()}; },
};

const OpDef kAbs = {
    .name = "abs",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), sign(b.input(0)))};
    },
};

const OpDef kSign = {
    .name = "sign",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) -> Gradients { return {zeros_like(b.input(0))}; },
};

const OpDef kSquare = {
    .name = "square",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), b.input(0) * 2)};
    },
};

const OpDef kFloor = {.name = "floor", .kind = OpKind::elementwise, .infer = same_floating_type};
const OpDef kCeil = {.name = "ceil", .kind = OpKind::elementwise, .infer = same_floating_type};
const OpDef kRound = {.name = "round", .kind = OpKind::elementwise, .infer = same_floating_type};

Tensor rounded(const OpDef& op, const Tensor& x) {
  return is_integer(x.dtype()) ? x : apply(op, {x});
}

}  // namespace

Tensor add(const Tensor& x, const Tensor& y) { return apply_binary(kAdd, x, y); }
Tensor subtract(const Tensor& x, const Tensor& y) { return apply_binary(kSubtract, x, y); }
Tensor multiply(const Tensor& x, const Tensor& y) { return apply_binary(kMultiply, x, y); }
Tensor floordiv(const Tensor& x, const Tensor& y) { return apply_binary(kFloordiv, x, y); }
Tensor floormod(const Tensor& x, const Tensor& y) { return apply_binary(kFloormod, x, y); }
Tensor maximum(const Tensor& x, const Tensor& y) { return apply_binary(kMaximum, x, y); }
Tensor minimum(const Tensor& x, const Tensor& y) { return apply_binary(kMinimum, x, y); }

Tensor negative(const Tensor& x) { return apply(kNegative, {x}); }
Tensor abs(const Tensor& x) { return apply(kAbs, {x}); }
Tensor sign(const Tensor& x) { return apply(kSign, {x}); }
Tensor square(const Tensor& x) { return apply(kSquare, {x}); }
Tensor floor(const Tensor& x) { return rounded(kFloor, x); }
Tensor ceil(const Tensor& x) { return rounded(kCeil, x); }
Tensor round(const Tensor& x) { return rounded(kRound, x); }

Tensor multiply_no_nan(const Tensor& x, const Tensor& y) {
  return apply_binary(kMultiplyNoNan, x, y);
}

Tensor divide_no_nan(const Tensor& x, const Tensor& y) { return apply_binary(kDivideNoNan, x, y); }

Tensor divide(const Tensor& x, const Tensor& y) {
  return composed("divide", [&] {
    Tensors operands = adapt_literals({x, y});
    require_numeric(operands[0].spec());
    require_same_dtype(operands[0].spec(), operands[1].spec());
    if (const DType dtype = operands[0].dtype(); is_integer(dtype)) {
      for (Tensor& operand : operands) operand = cast(operand, dtype == uint8 ? float32 : float64);
    }
    return apply(kDivide, std::move(operands));
  });
}

Tensor pow(const Tensor& x, const Tensor& y) {
  // The commonest power by far, and a square costs a fortieth of the general case.
  if (is_floating(x.dtype()) && is_literal_number(y, 2)) return square(x);
  return apply_binary(kPow, x, y);
}

Tensor squared_difference(const Tensor& x, const Tensor& y) {
  return composed("squared_difference", [&] { return square(x - y); });
}

Tensor add_n(const Tensors& terms) {
  return composed("add_n", [&] {
    if (terms.empty()) throw ValueError("needs at least one tensor.");
    const Tensors adapted = adapt_literals(terms);
    Tensor sum = adapted.front();
    require_numeric(sum.spec());
    for (const Tensor& term : std::span(adapted).subspan(1)) {
      if (!term.shape().is_compatible_with(sum.shape())) {
        throw ShapeError(fmt::format("{} and {} have different shapes. Use `add` to broadcast.",
                                     sum.spec(), term.spec()));
      }
      sum += term;
    }
    return sum;
  });
}

Tensor clip_by_value(const Tensor& x, const Tensor& low, const Tensor& high) {
  return composed("clip_by_value", [&] {
    Tensor clipped = maximum(minimum(x, high), low);
    if (!clipped.shape().is_compatible_with(x.shape())) {
      throw ShapeError(fmt::format("bounds shaped {} and {} must broadcast to the shape of {}.",
                                   low.shape(), high.shape(), x.spec()));
    }
    return clipped;
  });
}

graph::SavedOps arithmetic_ops() {
  return {{&kAdd, 2},    {&kSubtract, 2},    {&kMultiply, 2}, {&kMultiplyNoNan, 2},
          {&kDivide, 2}, {&kDivideNoNan, 2}, {&kFloordiv, 2}, {&kFloormod, 2},
          {&kPow, 2},    {&kMaximum, 2},     {&kMinimum, 2},  {&kNegative, 1},
          {&kAbs, 1},    {&kSign, 1},        {&kSquare, 1},   {&kFloor, 1},
          {&kCeil, 1},   {&kRound, 1}};
}

}  // namespace tideflow
