#include "ops/elementwise.h"
#include "ops/saved_ops.h"

namespace tideflow {
namespace {

Specs same_type(const Signature& signature) {
  for (const TensorSpec* input : signature.inputs) require_same_dtype(signature.input(0), *input);
  return {{broadcast_inputs(signature), signature.dtype(0)}};
}

// x / y, but 0 where x is 0.
const OpDef kXdivy = {
    .name = "xdivy",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient =
        [](const Backward& b) {
          // Where x is 0 so is the output, which then keeps the second derivative clean too.
          return b.each([&] { return chain_over(b.upstream(), b.input(1)); },
                        [&] { return -chain_over(chain(b.output(), b.upstream()), b.input(1)); });
        },
};

}  // namespace

Shape broadcast_inputs(const Signature& signature) {
  Shape shape = signature.shape(0);
  for (const TensorSpec* input : signature.inputs.subspan(1)) {
    if (input->shape.rank() > 0 && input->shape != shape) {
      shape = broadcast_shapes(shape, input->shape);
    }
  }
  return shape;
}

Specs same_floating_type(const Signature& signature) {
  require_floating(signature.input(0));
  return same_type(signature);
}

Specs same_numeric_type(const Signature& signature) {
  require_numeric(signature.input(0));
  return same_type(signature);
}

Tensor chain_over(const Tensor& upstream, const Tensor& divisor) {
  return apply(kXdivy, {upstream, divisor});
}

Tensor apply_binary(const OpDef& op, const Tensor& x, const Tensor& y) {
  return apply(op, composed(op.name, [&] { return adapt_literals({x, y}); }));
}

graph::SavedOps elementwise_ops() { return {{&kXdivy, 2}}; }

}  // namespace tideflow
