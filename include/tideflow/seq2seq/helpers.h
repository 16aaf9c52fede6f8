// What a `BasicDecoder` feeds to its cell. A helper is a cheap value that holds the tensors of one
// decoding, so make one where you decode instead of keeping it in a model.
#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include "tideflow/nn/layer.h"
#include "tideflow/ops/random.h"

namespace tideflow::seq2seq {

/// Maps token ids to a cell's inputs: a layer, a table [vocabulary, features] or any function.
class Embedder {
 public:
  Embedder(const Ref<Layer>& layer);
  template <std::derived_from<Layer> L>
  Embedder(L& layer) : Embedder(Ref<Layer>(layer)) {}
  Embedder(const Variable& table);
  Embedder(const Tensor& table);
  template <class F>
    requires(!std::same_as<F, Embedder> && !std::derived_from<F, Layer> &&
             std::is_invocable_r_v<Nest, F&, const Tensor&>)
  Embedder(F function) : function_(std::move(function)) {}

  Nest operator()(const Tensor& ids) const;

 private:
  std::function<Nest(const Tensor&)> function_;
};

/// `sample` and `next_inputs` run inside the loop, so a compiled function calls them only while it
/// traces. Whatever changes between steps belongs in the inputs or the state. `time` is an int32
/// scalar, and `outputs` have passed the output layer.
class Helper : public Counted {
 public:
  struct Start {
    /// bool[batch]: the rows that take no step at all.
    Tensor finished;
    /// For the first step. If they are None, each step takes its row of `known_inputs`.
    Nest inputs;
  };
  struct Next {
    /// bool[batch]: the rows for which this step was the last. A row that has finished stays so.
    Tensor finished;
    /// For the next step; None if those of `Start` were.
    Nest inputs;
    Nest state;
  };

  virtual Start initialize() = 0;
  /// What this step decides on, [batch, ...].
  virtual Tensor sample(const Tensor& time, const Tensor& outputs, const Nest& state) = 0;
  virtual Next next_inputs(const Tensor& time, const Tensor& outputs, const Nest& state,
                           const Tensor& sample_ids) = 0;
  /// The inputs [time, batch, ...] of all steps, if they are known beforehand. The decoder then
  /// takes a step for each, instead of stopping once all rows have finished.
  virtual Nest known_inputs() { return {}; }
};

struct TrainingHelperOptions {
  /// Integers [batch], from 0 to the number of steps. By default a row ends where the inputs' mask
  /// does, if they have one.
  Tensor sequence_length{};
  /// Whether the inputs are [time, batch, ...].
  bool time_major = false;
};

/// Teacher forcing: step t takes step t of `inputs`, any nest of [batch, time, ...]. Its samples
/// are the positions of the highest outputs.
class TrainingHelper : public Helper {
 public:
  explicit TrainingHelper(const Nest& inputs, const TrainingHelperOptions& options = {});

  Start initialize() override;
  Tensor sample(const Tensor& time, const Tensor& outputs, const Nest& state) override;
  Next next_inputs(const Tensor& time, const Tensor& outputs, const Nest& state,
                   const Tensor& sample_ids) override;
  Nest known_inputs() override { return inputs_; }

 private:
  Nest inputs_;
  Tensor lengths_;
};

/// Takes the token with the highest logit, as int32, and feeds it back embedded.
class GreedyEmbeddingHelper : public Helper {
 public:
  /// `start_tokens` are integers [batch]. A row finishes with the scalar `end_token`; decoding
  /// throws ValueError if the logits have no such token.
  GreedyEmbeddingHelper(Embedder embedding, const Tensor& start_tokens, const Tensor& end_token);

  Start initialize() override;
  Tensor sample(const Tensor& time, const Tensor& outputs, const Nest& state) override;
  Next next_inputs(const Tensor& time, const Tensor& outputs, const Nest& state,
                   const Tensor& sample_ids) override;

 protected:
  /// `outputs`, once they are checked to be [batch, vocabulary] and to cover any end token.
  Tensor as_logits(const Tensor& outputs) const;

 private:
  Embedder embedding_;
  Tensor start_tokens_;
  Tensor end_token_;
};

struct SampleOptions {
  /// A positive scalar that divides the logits. Towards 0, sampling becomes greedy.
  Tensor softmax_temperature{};
  /// A seed or a `RandomStream`. By default the current stream.
  RandomSource seed{};
};

/// Draws each token from the softmax of the logits instead.
class SampleEmbeddingHelper : public GreedyEmbeddingHelper {
 public:
  SampleEmbeddingHelper(Embedder embedding, const Tensor& start_tokens, const Tensor& end_token,
                        SampleOptions options = {});

  Tensor sample(const Tensor& time, const Tensor& outputs, const Nest& state) override;

 private:
  SampleOptions options_;
};

/// Their names in TensorFlow Addons.
using Sampler = Helper;
using TrainingSampler = TrainingHelper;
using GreedyEmbeddingSampler = GreedyEmbeddingHelper;
using SampleEmbeddingSampler = SampleEmbeddingHelper;

}  // namespace tideflow::seq2seq
