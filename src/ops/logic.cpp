// Comparisons, logic, `where` and `cast`.
#include "ops/elementwise.h"
#include "ops/saved_ops.h"

namespace tideflow {
namespace {

Specs test_of_any(const Signature& signature) {
  for (const TensorSpec* input : signature.inputs) require_same_dtype(signature.input(0), *input);
  return {{broadcast_inputs(signature), boolean}};
}

Specs test_of_numbers(const Signature& signature) {
  require_numeric(signature.input(0));
  return test_of_any(signature);
}

Specs test_of_floats(const Signature& signature) {
  require_floating(signature.input(0));
  return test_of_any(signature);
}

Specs test_of_bools(const Signature& signature) {
  for (const TensorSpec* input : signature.inputs) {
    if (input->dtype == boolean) continue;
    throw DTypeError(fmt::format("needs bool, but got {}. Compare or cast it first.", *input));
  }
  return test_of_any(signature);
}

constexpr OpDef predicate(std::string_view name, Specs (*infer)(const Signature&)) {
  return {.name = name, .kind = OpKind::elementwise, .infer = infer};
}

constexpr OpDef kIsNan = predicate("is_nan", test_of_floats);
constexpr OpDef kIsInf = predicate("is_inf", test_of_floats);
constexpr OpDef kIsFinite = predicate("is_finite", test_of_floats);
constexpr OpDef kEqual = predicate("equal", test_of_any);
constexpr OpDef kNotEqual = predicate("not_equal", test_of_any);
constexpr OpDef kLess = predicate("less", test_of_numbers);
constexpr OpDef kLessEqual = predicate("less_equal", test_of_numbers);
constexpr OpDef kGreater = predicate("greater", test_of_numbers);
constexpr OpDef kGreaterEqual = predicate("greater_equal", test_of_numbers);
constexpr OpDef kLogicalAnd = predicate("logical_and", test_of_bools);
constexpr OpDef kLogicalOr = predicate("logical_or", test_of_bools);
constexpr OpDef kLogicalXor = predicate("logical_xor", test_of_bools);
constexpr OpDef kLogicalNot = predicate("logical_not", test_of_bools);

const OpDef kWhere = {
    .name = "where",
    .kind = OpKind::elementwise,
    .infer = [](const Signature& s) -> Specs {
      if (s.dtype(0) != boolean) {
        throw DTypeError(fmt::format(
            "the condition must be bool, but got {}. Compare or cast it first.", s.input(0)));
      }
      require_same_dtype(s.input(1), s.input(2));
      return {{broadcast_inputs(s), s.dtype(1)}};
    },
    .gradient =
        [](const Backward& b) {
          return b.each([] { return Tensor(); }, [&] { return where(b.input(0), b.upstream(), 0); },
                        [&] { return where(b.input(0), 0, b.upstream()); });
        },
};

const OpDef kCast = {
    .name = "cast",
    .kind = OpKind::elementwise,
    .infer = [](const Signature& s) -> Specs {
      const DType dtype = s.attrs.dtype("dtype");
      if (s.dtype(0) == DType::string || dtype == DType::string) {
        throw DTypeError(fmt::format("cannot cast {} to {}: only numbers and bool can be cast.",
                                     s.input(0), dtype));
      }
      return {{s.shape(0), dtype}};
    },
    .gradient = [](const Backward& b) -> Gradients {
      if (!is_floating(b.input(0).dtype()) || !is_floating(b.output().dtype())) return {};
      return {cast(b.upstream(), b.input(0).dtype())};
    },
};

}  // namespace

Tensor is_nan(const Tensor& x) { return apply(kIsNan, {x}); }
Tensor is_inf(const Tensor& x) { return apply(kIsInf, {x}); }
Tensor is_finite(const Tensor& x) { return apply(kIsFinite, {x}); }

Tensor equal(const Tensor& x, const Tensor& y) { return apply_binary(kEqual, x, y); }
Tensor not_equal(const Tensor& x, const Tensor& y) { return apply_binary(kNotEqual, x, y); }
Tensor less(const Tensor& x, const Tensor& y) { return apply_binary(kLess, x, y); }
Tensor less_equal(const Tensor& x, const Tensor& y) { return apply_binary(kLessEqual, x, y); }
Tensor greater(const Tensor& x, const Tensor& y) { return apply_binary(kGreater, x, y); }
Tensor greater_equal(const Tensor& x, const Tensor& y) { return apply_binary(kGreaterEqual, x, y); }

Tensor logical_and(const Tensor& x, const Tensor& y) { return apply(kLogicalAnd, {x, y}); }
Tensor logical_or(const Tensor& x, const Tensor& y) { return apply(kLogicalOr, {x, y}); }
Tensor logical_xor(const Tensor& x, const Tensor& y) { return apply(kLogicalXor, {x, y}); }
Tensor logical_not(const Tensor& x) { return apply(kLogicalNot, {x}); }

Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  const Tensors branches = composed("where", [&] { return adapt_literals({x, y}); });
  return apply(kWhere, {condition, branches[0], branches[1]});
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.is_literal() && is_numeric(x.dtype())) {
    // Going through float32 would lose digits that were typed.
    const DType exact = is_floating(x.dtype()) ? float64 : int64;
    return apply(kCast, {x.adapted_to(exact)}, {{"dtype", dtype}});
  }
  return x.dtype() == dtype ? x : apply(kCast, {x}, {{"dtype", dtype}});
}

graph::SavedOps logic_ops() {
  return {{&kIsNan, 1},        {&kIsInf, 1},      {&kIsFinite, 1},  {&kEqual, 2},
          {&kNotEqual, 2},     {&kLess, 2},       {&kLessEqual, 2}, {&kGreater, 2},
          {&kGreaterEqual, 2}, {&kLogicalAnd, 2}, {&kLogicalOr, 2}, {&kLogicalXor, 2},
          {&kLogicalNot, 1},   {&kWhere, 3},      {&kCast, 1}};
}

}  // namespace tideflow
