#include "tideflow/seq2seq/helpers.h"

#include "runtime/apply.h"
#include "seq2seq/checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::seq2seq {
namespace {

/// For `inputs` [time, batch, ...]: up to the last step that `mask` [batch, time] keeps.
Tensor implied_lengths(const Tensor& inputs, const Tensor& mask) {
  const Dim time = dim(inputs, 0);
  if (!mask.defined()) return fill({dim(inputs, 1)}, to_tensor(time));
  const Tensor kept = as_bool(mask, {dim(inputs, 1), time}, "the inputs' mask", "[batch, time]");
  return reduce_max(where(kept, range(time) + 1, 0), 1);
}

}  // namespace

Embedder::Embedder(const Ref<Layer>& layer)
    : function_([layer](const Tensor& ids) { return (*layer)(Nest(ids)); }) {
  if (!layer) throw ValueError("An embedding cannot be a null layer.");
}

Embedder::Embedder(const Variable& table)
    : function_([table](const Tensor& ids) { return gather(table, ids); }) {}

Embedder::Embedder(const Tensor& table)
    : function_([table](const Tensor& ids) { return gather(table, ids); }) {}

Nest Embedder::operator()(const Tensor& ids) const {
  // A token that was decoded is never padding, even if it is 0.
  return function_(ids).map([](const Tensor& x) { return with_mask(x, {}); });
}

TrainingHelper::TrainingHelper(const Nest& inputs, const TrainingHelperOptions& options) {
  composed("TrainingHelper", [&] {
    inputs_ = inputs.map([&](const Tensor& x) {
      if (x.rank() < 2) {
        throw ShapeError(fmt::format("inputs need a batch and a time axis, unlike {}.", x.spec()));
      }
      return options.time_major ? x : move_axis(x, 1, 0);
    });
    const Tensors all = inputs_.flatten();
    if (all.empty()) throw ValueError(fmt::format("{} holds no inputs.", to_string(inputs)));
    const Dim batch = dim(all.front(), 1);
    lengths_ = options.sequence_length.defined()
                   ? checked_lengths(options.sequence_length, batch, dim(all.front(), 0),
                                     "sequence_length")
                   : implied_lengths(all.front(), mask_of(inputs.flatten().front()));
  });
}

Helper::Start TrainingHelper::initialize() { return {lengths_ <= 0, Nest()}; }

Tensor TrainingHelper::sample(const Tensor& /*time*/, const Tensor& outputs,
                              const Nest& /*state*/) {
  return argmax(outputs, -1, int32);
}

Helper::Next TrainingHelper::next_inputs(const Tensor& time, const Tensor& /*outputs*/,
                                         const Nest& state, const Tensor& /*sample_ids*/) {
  return {lengths_ <= time + 1, Nest(), state};
}

GreedyEmbeddingHelper::GreedyEmbeddingHelper(Embedder embedding, const Tensor& start_tokens,
                                             const Tensor& end_token)
    : embedding_(std::move(embedding)),
      start_tokens_(checked_start_tokens("EmbeddingHelper", start_tokens)),
      end_token_(checked_end_token("EmbeddingHelper", end_token)) {}

Helper::Start GreedyEmbeddingHelper::initialize() {
  return {zeros_like(start_tokens_, boolean), embedding_(start_tokens_)};
}

Tensor GreedyEmbeddingHelper::as_logits(const Tensor& outputs) const {
  Tensor logits = with_sizes(outputs, {-1, -1}, "the logits", "[batch, vocabulary]");
  // A negative token is how people ask for no end.
  const bool is_endless = !end_token_.is_symbolic() && end_token_.item<int>() < 0;
  if (!is_endless) check_end_token(end_token_, dim(logits, 1));
  return logits;
}

Tensor GreedyEmbeddingHelper::sample(const Tensor& /*time*/, const Tensor& outputs,
                                     const Nest& /*state*/) {
  return composed("GreedyEmbeddingHelper", [&] { return argmax(as_logits(outputs), -1, int32); });
}

Helper::Next GreedyEmbeddingHelper::next_inputs(const Tensor& /*time*/, const Tensor& /*outputs*/,
                                                const Nest& state, const Tensor& sample_ids) {
  return {sample_ids == cast(end_token_, sample_ids.dtype()), embedding_(sample_ids), state};
}

SampleEmbeddingHelper::SampleEmbeddingHelper(Embedder embedding, const Tensor& start_tokens,
                                             const Tensor& end_token, SampleOptions options)
    : GreedyEmbeddingHelper(std::move(embedding), start_tokens, end_token),
      options_(std::move(options)) {
  const Tensor& temperature = options_.softmax_temperature;
  if (!temperature.defined()) return;
  composed("SampleEmbeddingHelper", [&] {
    with_sizes(temperature, {}, "softmax_temperature", "[]");
    if (temperature.is_symbolic() || temperature.item<double>() > 0) return;
    throw ValueError(fmt::format("softmax_temperature must be positive, but is {}.",
                                 temperature.item<double>()));
  });
}

Tensor SampleEmbeddingHelper::sample(const Tensor& /*time*/, const Tensor& outputs,
                                     const Nest& /*state*/) {
  return composed("SampleEmbeddingHelper", [&] {
    Tensor logits = as_logits(outputs);
    if (const Tensor& temperature = options_.softmax_temperature; temperature.defined()) {
      logits /= cast(temperature.adapted_to(logits.dtype()), logits.dtype());
    }
    return squeeze(random::categorical(logits, 1, int32, options_.seed), {1});
  });
}

}  // namespace tideflow::seq2seq
