#include "tideflow/ops/special.h"

#include <numbers>

#include "ops/elementwise.h"
#include "ops/saved_ops.h"

namespace tideflow {
namespace {

const OpDef kErfc = {
    .name = "erfc",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), exp(-square(b.input(0))) * (-2 * std::numbers::inv_sqrtpi))};
    },
};

}  // namespace

Tensor erfc(const Tensor& x) { return apply(kErfc, {x}); }

Tensor xlogy(const Tensor& x, const Tensor& y) {
  return composed("xlogy", [&] {
    const Tensors operands = adapt_literals({x, y});
    const Tensor product = operands[0] * log(operands[1]);
    return where(operands[0] == 0, 0, product);
  });
}

graph::SavedOps special_ops() { return {{&kErfc, 1}}; }

}  // namespace tideflow
