// Roots, exponentials, logarithms and trigonometry.
#include <numbers>

#include "ops/elementwise.h"
#include "ops/saved_ops.h"

namespace tideflow {
namespace {

const OpDef kReciprocal = {
    .name = "reciprocal",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), -square(b.output()))};
    },
};

const OpDef kSqrt = {
    .name = "sqrt",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), b.output() * 2)};
    },
};

const OpDef kRsqrt = {
    .name = "rsqrt",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), b.output() * -0.5 * square(b.output()))};
    },
};

const OpDef kExp = {
    .name = "exp",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients { return {chain(b.upstream(), b.output())}; },
};

const OpDef kExpm1 = {
    .name = "expm1",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), exp(b.input(0)))};
    },
};

const OpDef kLog = {
    .name = "log",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), b.input(0))};
    },
};

const OpDef kLog1p = {
    .name = "log1p",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), b.input(0) + 1)};
    },
};

const OpDef kSin = {
    .name = "sin",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), cos(b.input(0)))};
    },
};

const OpDef kCos = {
    .name = "cos",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), -sin(b.input(0)))};
    },
};

const OpDef kTan = {
    .name = "tan",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), square(b.output()) + 1)};
    },
};

const OpDef kAtan = {
    .name = "atan",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), square(b.input(0)) + 1)};
    },
};

const OpDef kAtan2 = {
    .name = "atan2",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      const Tensor& y = b.input(0);
      const Tensor& x = b.input(1);
      const Tensor scaled = chain_over(b.upstream(), square(x) + square(y));
      return b.each([&] { return chain(scaled, x); }, [&] { return -chain(scaled, y); });
    },
};

const OpDef kErf = {
    .name = "erf",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), exp(-square(b.input(0))) * (2 * std::numbers::inv_sqrtpi))};
    },
};

}  // namespace

Tensor reciprocal(const Tensor& x) { return apply(kReciprocal, {x}); }
Tensor sqrt(const Tensor& x) { return apply(kSqrt, {x}); }
Tensor rsqrt(const Tensor& x) { return apply(kRsqrt, {x}); }
Tensor exp(const Tensor& x) { return apply(kExp, {x}); }
Tensor expm1(const Tensor& x) { return apply(kExpm1, {x}); }
Tensor log(const Tensor& x) { return apply(kLog, {x}); }
Tensor log1p(const Tensor& x) { return apply(kLog1p, {x}); }
Tensor sin(const Tensor& x) { return apply(kSin, {x}); }
Tensor cos(const Tensor& x) { return apply(kCos, {x}); }
Tensor tan(const Tensor& x) { return apply(kTan, {x}); }
Tensor atan(const Tensor& x) { return apply(kAtan, {x}); }
Tensor atan2(const Tensor& y, const Tensor& x) { return apply_binary(kAtan2, y, x); }
Tensor erf(const Tensor& x) { return apply(kErf, {x}); }

graph::SavedOps elementary_ops() {
  return {{&kReciprocal, 1}, {&kSqrt, 1},  {&kRsqrt, 1}, {&kExp, 1}, {&kExpm1, 1},
          {&kLog, 1},        {&kLog1p, 1}, {&kSin, 1},   {&kCos, 1}, {&kTan, 1},
          {&kAtan, 1},       {&kAtan2, 2}, {&kErf, 1}};
}

}  // namespace tideflow
