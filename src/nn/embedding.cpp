#include "tideflow/nn/embedding.h"

#include "runtime/apply.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"

namespace tideflow {
namespace {

Tensor as_ids(const Tensor& x) { return x.dtype() == int32 ? x : cast(x, int64); }

/// Without those that only the constructor needs.
EmbeddingOptions lasting_embedding_options(EmbeddingOptions options) {
  options.weights.reset();
  options.input_length.reset();
  return options;
}

}  // namespace

Fields EmbeddingOptions::fields() {
  return {required("input_dim", input_dim),
          required("output_dim", output_dim),
          {"embeddings_initializer", embeddings_initializer},
          {"embeddings_regularizer", embeddings_regularizer},
          {"embeddings_constraint", embeddings_constraint},
          {"mask_zero", mask_zero},
          {"weights", weights},
          Field::only("lora_rank"),
          Field::only("lora_alpha"),
          Field::only("quantization_config"),
          {"input_length", input_length}};
}

Embedding::Embedding(const Options& options) : StockLayer(lasting_embedding_options(options)) {
  if (options.input_dim < 1 || options.output_dim < 1) {
    fail<ValueError>("Embedding", "input_dim and output_dim must be at least 1, but are {} and {}.",
                     options.input_dim, options.output_dim);
  }
  if (options.input_length) warn("Embedding takes sequences of any length. Remove `input_length`.");
  set_supports_masking(options.mask_zero);
  if (!options.weights) return;
  build_own_weights(TensorSpec{{kUnknown}, int32});
  set_weights(*options.weights);
}

void Embedding::on_build(const InputSpecs& /*inputs*/) {
  const Options& given = options();
  embeddings_ = add_weight(
      "embeddings", {given.input_dim, given.output_dim},
      {given.embeddings_initializer, given.embeddings_regularizer, given.embeddings_constraint});
}

Nest Embedding::call(const Nest& inputs, const CallArguments& arguments) {
  return gather(embeddings_, as_ids(only_input(inputs, arguments)));
}

Nest Embedding::compute_mask(const Nest& inputs, const Nest& /*mask*/) const {
  if (!options().mask_zero) return {};
  return not_equal(as_ids(inputs.tensor()), 0);
}

}  // namespace tideflow
