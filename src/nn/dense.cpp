#include "tideflow/nn/dense.h"

#include "runtime/apply.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"

namespace tideflow {

Dense::Dense(DenseOptions options)
    : Layer({options.name, options.dtype, options.trainable}), options_(std::move(options)) {
  if (options_.units < 1) {
    fail<ValueError>("Dense", "units must be at least 1, but is {}.", options_.units);
  }
}

void Dense::on_build(const InputSpecs& inputs) {
  const TensorSpec& input = inputs.only();
  if (input.shape.rank() < 2) {
    fail<ShapeError>("Dense",
                     "it takes [batch, ..., features], but was given {}. Add a batch axis.", input);
  }
  kernel_ = add_weight("kernel", {input.shape[-1], options_.units}, {options_.kernel_initializer});
  if (options_.use_bias) bias_ = add_weight("bias", {options_.units}, {options_.bias_initializer});
}

Nest Dense::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor y = matmul(cast(only_input(inputs, arguments), dtype()), kernel_);
  return options_.activation(options_.use_bias ? bias_add(y, bias_) : y);
}

}  // namespace tideflow
