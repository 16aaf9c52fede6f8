#include "tideflow/ops/trigonometry.h"

#include "ops/elementwise.h"
#include "ops/saved_ops.h"

namespace tideflow {
namespace {

/// 1 - x², without cancellation near ±1.
Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

const OpDef kAsin = {
    .name = "asin",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), sqrt(one_minus_square(b.input(0))))};
    },
};

const OpDef kAcos = {
    .name = "acos",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), -sqrt(one_minus_square(b.input(0))))};
    },
};

const OpDef kSinh = {
    .name = "sinh",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), cosh(b.input(0)))};
    },
};

const OpDef kCosh = {
    .name = "cosh",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), sinh(b.input(0)))};
    },
};

// This rule and the next use the output, because the x² in sqrt(x² ± 1) could overflow.
const OpDef kAsinh = {
    .name = "asinh",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), cosh(b.output()))};
    },
};

const OpDef kAcosh = {
    .name = "acosh",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), sinh(b.output()))};
    },
};

const OpDef kAtanh = {
    .name = "atanh",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain_over(b.upstream(), one_minus_square(b.input(0)))};
    },
};

}  // namespace

Tensor asin(const Tensor& x) { return apply(kAsin, {x}); }
Tensor acos(const Tensor& x) { return apply(kAcos, {x}); }
Tensor sinh(const Tensor& x) { return apply(kSinh, {x}); }
Tensor cosh(const Tensor& x) { return apply(kCosh, {x}); }
Tensor asinh(const Tensor& x) { return apply(kAsinh, {x}); }
Tensor acosh(const Tensor& x) { return apply(kAcosh, {x}); }
Tensor atanh(const Tensor& x) { return apply(kAtanh, {x}); }

graph::SavedOps trigonometry_ops() {
  return {{&kAsin, 1},  {&kAcos, 1},  {&kSinh, 1}, {&kCosh, 1},
          {&kAsinh, 1}, {&kAcosh, 1}, {&kAtanh, 1}};
}

}  // namespace tideflow
