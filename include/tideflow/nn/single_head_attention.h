// Attention with one head and no projections.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"

namespace tideflow {

/// Takes a list: the query [batch, queries, features], the value [batch, positions, ...] and
/// perhaps a key [batch, positions, features], for which the value otherwise serves. It returns the
/// weighted values, with the query's mask. A masked position gets weight exactly 0, and a query
/// that is padding or may attend to nothing gives 0.
///
/// By name it takes "mask", a list for the query and the value, and the flags "use_causal_mask" and
/// "return_attention_scores", which adds the weights [batch, queries, positions] to the result.
class SingleHeadAttention : public Layer {
 public:
  bool takes_mask() const override { return true; }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  template <class Options>
  explicit SingleHeadAttention(const Options& options)
      : Layer(options), dropout_(options.dropout), seed_(options.seed) {
    check_dropout();
  }

  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  /// [batch, queries, positions]
  virtual Tensor scores(const Tensor& query, const Tensor& key) const = 0;

 private:
  void check_dropout() const;

  double dropout_;
  std::optional<std::int64_t> seed_;
};

enum class ScoreMode : std::uint8_t { dot, concat };
Nest to_option(ScoreMode value);
void read_option(const Nest& option, ScoreMode& value);

struct AttentionOptions {
  Fields fields();

  /// Whether there is a scalar weight "scale".
  bool use_scale = false;
  /// `scale * dot(query, key)`, or `concat_score_weight * sum(tanh(scale * (query + key)))`.
  ScoreMode score_mode = ScoreMode::dot;
  /// Of the attention weights, in [0, 1).
  double dropout = 0;
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Luong's attention.
class Attention : public StockLayer<AttentionOptions, SingleHeadAttention> {
 public:
  explicit Attention(AttentionOptions options = {}) : StockLayer(std::move(options)) {}

  /// Undefined until the layer is built, or if it has no such weight.
  const Variable& scale() const { return scale_; }
  const Variable& concat_score_weight() const { return concat_score_weight_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Tensor scores(const Tensor& query, const Tensor& key) const override;

 private:
  Variable scale_;
  Variable concat_score_weight_;
};

struct AdditiveAttentionOptions {
  Fields fields();

  /// Whether there is a weight "scale" [features].
  bool use_scale = true;
  /// Of the attention weights, in [0, 1).
  double dropout = 0;
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Bahdanau's attention, whose scores are `sum(scale * tanh(query + key))`.
class AdditiveAttention : public StockLayer<AdditiveAttentionOptions, SingleHeadAttention> {
 public:
  explicit AdditiveAttention(AdditiveAttentionOptions options = {})
      : StockLayer(std::move(options)) {}

  /// Undefined until the layer is built, and without `use_scale`.
  const Variable& scale() const { return scale_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Tensor scores(const Tensor& query, const Tensor& key) const override;

 private:
  Variable scale_;
};

}  // namespace tideflow
