#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/axis_sizes.h"
#include "tideflow/nn/projection.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct MultiHeadAttentionOptions {
  Fields fields();

  /// Both are at least 1.
  std::int64_t num_heads = 0;
  std::int64_t key_dim = 0;
  /// By default `key_dim`.
  std::optional<std::int64_t> value_dim{};
  /// The share of attention weights that training drops, in [0, 1).
  double dropout = 0;
  bool use_bias = true;
  /// The sizes of the output after batch and time. By default the query's features.
  AxisSizes output_shape{};
  /// If it is given, it must name the time axis: 1 or -2.
  std::optional<Ints> attention_axes{};
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  /// For the output of each of the four projections.
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  /// An op-level seed for dropout: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// A query attends to a position only if every mask that there is allows it.
struct AttentionArguments {
  /// [batch, positions, features]. By default the value.
  Tensor key{};
  /// [batch, queries] or [batch, positions], false at padding. By default the `mask_of` each.
  Tensor query_mask{};
  Tensor value_mask{};
  Tensor key_mask{};
  /// [queries, positions], [batch, queries, positions] or [batch, heads, queries, positions], where
  /// a size of 1 broadcasts.
  Tensor attention_mask{};
  /// Query i attends only to positions up to i.
  bool use_causal_mask = false;
  std::optional<bool> training{};
};

struct ScoredAttention {
  Tensor output;
  /// The weights before dropout, [batch, heads, queries, positions].
  Tensor scores;
};

/// Maps queries [batch, queries, features] and values [batch, positions, features] to
/// [batch, queries, output_shape...], which has the query's mask.
///
/// A masked position gets weight exactly 0. For a query that may attend to nothing, such as
/// padding, the output is 0, without even the bias.
///
/// As a plain layer it takes the query, and by name "value", the members of `AttentionArguments`
/// and "return_attention_scores". Without a value the query attends to itself. `build` takes the
/// query's spec for that, or a list of the query's, the value's and perhaps the key's.
class MultiHeadAttention : public StockLayer<MultiHeadAttentionOptions> {
 public:
  explicit MultiHeadAttention(const Options& options);

  using Layer::operator();
  Tensor operator()(const Tensor& query, const Tensor& value,
                    const AttentionArguments& arguments = {});
  ScoredAttention with_scores(const Tensor& query, const Tensor& value,
                              const AttentionArguments& arguments = {});

  /// Their kernels are [features, heads, key_dim or value_dim].
  Projection& query_dense() const { return query_dense_; }
  Projection& key_dense() const { return key_dense_; }
  Projection& value_dense() const { return value_dense_; }
  /// Its kernel is [heads, value_dim, output_shape...].
  Projection& output_dense() const { return output_dense_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Projection& add_projection(const std::string& key, int input_axes, Ints output_shape);
  ScoredAttention attend(const Tensor& query, const Tensor& value,
                         const AttentionArguments& arguments);

  Projection& query_dense_;
  Projection& key_dense_;
  Projection& value_dense_;
  Projection& output_dense_;
};

}  // namespace tideflow
