#include "tideflow/nn/embedding.h"

#include "runtime/apply.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"

namespace tideflow {
namespace {

Tensor as_ids(const Tensor& x) { return x.dtype() == int32 ? x : cast(x, int64); }

}  // namespace

Embedding::Embedding(EmbeddingOptions options)
    : Layer({options.name, options.dtype, options.trainable}), options_(std::move(options)) {
  if (options_.input_dim < 1 || options_.output_dim < 1) {
    fail<ValueError>("Embedding", "input_dim and output_dim must be at least 1, but are {} and {}.",
                     options_.input_dim, options_.output_dim);
  }
  set_supports_masking(options_.mask_zero);
}

void Embedding::on_build(const InputSpecs& /*inputs*/) {
  embeddings_ = add_weight("embeddings", {options_.input_dim, options_.output_dim},
                           {options_.embeddings_initializer});
}

Nest Embedding::call(const Nest& inputs, const CallArguments& arguments) {
  return gather(embeddings_, as_ids(only_input(inputs, arguments)));
}

Nest Embedding::compute_mask(const Nest& inputs, const Nest& /*mask*/) const {
  if (!options_.mask_zero) return {};
  return not_equal(as_ids(inputs.tensor()), 0);
}

}  // namespace tideflow
