#include "tideflow/nn/dense.h"

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"

namespace tideflow {

Dense::Dense(DenseOptions options) : AffineLayer(options), options_(std::move(options)) {
  if (options_.units < 1) {
    fail<ValueError>("Dense", "units must be at least 1, but is {}.", options_.units);
  }
  set_supports_masking(true);
}

void Dense::on_build(const InputSpecs& inputs) {
  const TensorSpec& input = inputs.only();
  if (input.shape.rank() < 2) {
    fail<ShapeError>("Dense",
                     "it takes [batch, ..., features], but was given {}. Add a batch axis.", input);
  }
  add_kernel_and_bias({input.shape[-1], options_.units});
}

Nest Dense::call(const Nest& inputs, const CallArguments& arguments) {
  return activate(matmul(cast(only_input(inputs, arguments), dtype()), kernel()));
}

}  // namespace tideflow
