#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct EmbeddingOptions {
  Fields fields();

  /// The number of ids. At least 1.
  std::int64_t input_dim = 0;
  /// At least 1.
  std::int64_t output_dim = 0;
  Initializer embeddings_initializer = initializers::random_uniform();
  Regularizer embeddings_regularizer{};
  Constraint embeddings_constraint{};
  /// Whether id 0 is padding, which the output's mask then marks.
  bool mask_zero = false;
  /// A list of one table [input_dim, output_dim], with which the layer is built at once. As in
  /// Keras, it is no part of the config.
  std::optional<Tensors> weights{};
  /// Keras 2's. It only gives a warning, since sequences may have any length.
  std::optional<std::int64_t> input_length{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Maps ids [...] to their rows of a table, [..., output_dim]. Floats are cut to integers. An id
/// outside [0, input_dim) throws IndexError.
///
/// The table's gradient holds only the rows that were used, and plain `SGD` updates only those.
class Embedding : public StockLayer<EmbeddingOptions> {
 public:
  explicit Embedding(const Options& options);

  /// [input_dim, output_dim]. Undefined until the layer is built.
  const Variable& embeddings() const { return embeddings_; }

  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Variable embeddings_;
};

}  // namespace tideflow
