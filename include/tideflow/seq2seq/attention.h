// Attention over a memory, such as an encoder's outputs. A mechanism holds weights and never a
// memory, so one serves any number of batches, traces and threads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/dense.h"

namespace tideflow::seq2seq {

/// Which positions of a memory are real. At most one may be given. With neither, the mask that
/// the memory has from its layers decides, if it has one.
struct MemoryPadding {
  /// Integers [batch].
  Tensor lengths{};
  /// bool[batch, time].
  Tensor mask{};
};

/// What is computed once per sequence. As a nest it is a dict of these names.
struct AttentionMemory {
  /// [batch, time, units].
  Tensor keys;
  /// [batch, time, depth], with zeros in the padding.
  Tensor values;
  /// bool[batch, time], or undefined if there is no padding.
  Tensor mask{};

  Nest to_nest() const;
  static AttentionMemory from_nest(const Nest& nest);
};

struct Attended {
  /// [rows, depth]: the values, weighted by the alignments.
  Tensor context;
  /// [rows, time]. They sum to 1, and are exactly 0 in the padding. If all is padding, all are 0.
  Tensor alignments;
};

/// Scores the positions of a memory against a query. A subclass defines `score`.
/// As a layer it maps [query, prepared memory] to [context, alignments].
class AttentionMechanism : public Layer {
 public:
  /// The keys are the memory projected to `units`, at least 1, by "memory_layer".
  explicit AttentionMechanism(std::int64_t units, const LayerOptions& options = {});

  std::int64_t units() const { return memory_layer_.options().units; }
  Dense& memory_layer() const { return memory_layer_; }

  /// Takes floats [batch, time, depth]. What the padding holds has no effect, even if it is NaN.
  AttentionMemory prepare(const Tensor& memory, const MemoryPadding& padding = {});
  /// `query` is [rows, features]. There may be several rows for each entry of the memory's batch,
  /// side by side as `tile_batch` lays them out. They share that entry without a copy.
  Attended attend(const Tensor& query, const AttentionMemory& memory);

  /// Maps [batch, queries, features] and [batch, time, units] to logits [batch, queries, time].
  virtual Tensor score(const Tensor& queries, const Tensor& keys) = 0;
  Config config() const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "attention"; }

 private:
  Dense& memory_layer_;
};

struct LuongAttentionOptions {
  /// The size of the queries.
  std::int64_t units = 0;
  /// Multiplies the scores by the weight "attention_g", a scalar that starts at 1.
  bool scale = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Multiplicative attention: a score is the dot product of the query and a key.
class LuongAttention : public AttentionMechanism {
 public:
  explicit LuongAttention(const LuongAttentionOptions& options);

  Tensor score(const Tensor& queries, const Tensor& keys) override;
  Config config() const override;

 protected:
  void on_build(const InputSpecs& inputs) override;

 private:
  bool scale_;
  Variable gain_;
};

struct BahdanauAttentionOptions {
  std::int64_t units = 0;
  /// Scales v to the length "attention_g", which starts at sqrt(1 / units), and adds the bias
  /// "attention_b" under the tanh.
  bool normalize = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Additive attention: a score is `v · tanh(key + query_layer(query))`, where v is "attention_v".
class BahdanauAttention : public AttentionMechanism {
 public:
  explicit BahdanauAttention(const BahdanauAttentionOptions& options);

  Dense& query_layer() const { return query_layer_; }
  Tensor score(const Tensor& queries, const Tensor& keys) override;
  Config config() const override;

 protected:
  void on_build(const InputSpecs& inputs) override;

 private:
  bool normalize_;
  Dense& query_layer_;
  Variable direction_;
  Variable gain_;
  Variable bias_;
};

}  // namespace tideflow::seq2seq
