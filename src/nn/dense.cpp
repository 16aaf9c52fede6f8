#include "tideflow/nn/dense.h"

#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"

namespace tideflow {

Fields DenseOptions::fields() {
  return {required("units", units),
          {"activation", activation},
          {"use_bias", use_bias},
          {"kernel_initializer", kernel_initializer},
          {"bias_initializer", bias_initializer},
          {"kernel_regularizer", kernel_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"activity_regularizer", activity_regularizer},
          {"kernel_constraint", kernel_constraint},
          {"bias_constraint", bias_constraint},
          Field::only("lora_rank"),
          Field::only("lora_alpha"),
          Field::only("quantization_config")};
}

Dense::Dense(DenseOptions options) : StockLayer(std::move(options)) {
  require_count("Dense", "units", this->options().units);
  set_supports_masking(true);
}

void Dense::on_build(const InputSpecs& inputs) {
  const TensorSpec& input = inputs.only();
  if (input.shape.rank() < 2) {
    fail<ShapeError>("Dense",
                     "it takes [batch, ..., features], but was given {}. Add a batch axis.", input);
  }
  add_kernel_and_bias({input.shape[-1], options().units});
}

Nest Dense::call(const Nest& inputs, const CallArguments& arguments) {
  return activate(matmul(cast(only_input(inputs, arguments), dtype()), kernel()));
}

}  // namespace tideflow
