#include "tideflow/nn/single_head_attention.h"

#include "nn/masking.h"
#include "nn/named_arguments.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"

namespace tideflow {
namespace {

void require_query_and_value(const Nest& list, std::string_view what, std::string_view layer) {
  const std::size_t count = list.items().size();
  if (list.kind() == Nest::Kind::list && (count == 2 || count == 3)) return;
  fail<ValueError>(layer, "{} must be a list for [query, value] or [query, value, key], not {}.",
                   what, to_string(list));
}

/// The mask of the query or the value, with a last axis of size 1. Undefined if there is none.
Tensor attention_padding(const Nest& masks, std::size_t index, const Tensor& x,
                         std::string_view layer) {
  if (masks.is_none() || masks.at(index).is_none()) return {};
  return mask_over(masks.at(index), x, layer);
}

/// [batch, queries, positions, features]
Tensor sums_of_pairs(const Tensor& query, const Tensor& key) {
  return expand_dims(query, -2) + expand_dims(key, -3);
}

}  // namespace

void SingleHeadAttention::check_dropout() const { require_rate("Attention", "dropout", dropout_); }

Nest SingleHeadAttention::compute_mask(const Nest& /*inputs*/, const Nest& mask) const {
  return mask.is_none() ? Nest() : mask.at(0);
}

Nest SingleHeadAttention::call(const Nest& inputs, const CallArguments& arguments) {
  const std::string layer = class_name();
  CallArguments others = arguments;
  const Nest masks = take_argument(others, "mask");
  const bool is_causal = take_flag_argument(layer, others, "use_causal_mask");
  const bool wants_weights = take_flag_argument(layer, others, "return_attention_scores");
  reject_named(others);
  require_query_and_value(inputs, "the inputs", layer);
  if (!masks.is_none()) require_query_and_value(masks, "the mask", layer);

  return composed(layer, [&]() -> Nest {
    const Tensor queries = attention_padding(masks, 0, inputs.at(0), layer);
    const Tensor positions = attention_padding(masks, 1, inputs.at(1), layer);
    // Padding is zeroed first, because a weight of 0 would not stop a NaN in it.
    const Tensor value = zeroed_unless(positions, inputs.at(1));
    const Tensor key = inputs.items().size() > 2 ? zeroed_unless(positions, inputs.at(2)) : value;
    const Tensor logits = scores(inputs.at(0), key);

    Tensor allowed = positions.defined() ? move_axis(positions, -1, -2) : Tensor();
    if (is_causal) {
      const Tensor earlier = range(dim(logits, -1)) <= expand_dims(range(dim(logits, -2)), 1);
      allowed = both_masks(allowed, earlier);
    }
    Tensor weights = allowed.defined() ? masked_softmax(logits, allowed) : softmax(logits);
    if (dropout_ > 0 && arguments.is_training()) weights = dropout(weights, dropout_, {}, seed_);
    const Tensor output = zeroed_unless(queries, matmul(weights, value));
    return wants_weights ? Nest(Tensors{output, weights}) : Nest(output);
  });
}

Nest to_option(ScoreMode value) { return to_option(value == ScoreMode::dot ? "dot" : "concat"); }

void read_option(const Nest& option, ScoreMode& value) {
  value = static_cast<ScoreMode>(read_choice(option, {"dot", "concat"}));
}

Fields AttentionOptions::fields() {
  return {
      {"use_scale", use_scale}, {"score_mode", score_mode}, {"dropout", dropout}, {"seed", seed}};
}

void Attention::on_build(const InputSpecs& /*inputs*/) {
  if (options().use_scale) scale_ = add_weight("scale", {}, {initializers::ones()});
  if (options().score_mode == ScoreMode::concat) {
    concat_score_weight_ = add_weight("concat_score_weight", {}, {initializers::ones()});
  }
}

Tensor Attention::scores(const Tensor& query, const Tensor& key) const {
  const auto scaled = [&](const Tensor& x) { return options().use_scale ? x * scale_ : x; };
  if (options().score_mode == ScoreMode::dot) {
    return scaled(matmul(query, key, {.transpose_b = true}));
  }
  return concat_score_weight_ * reduce_sum(tanh(scaled(sums_of_pairs(query, key))), -1);
}

Fields AdditiveAttentionOptions::fields() {
  return {{"use_scale", use_scale}, {"dropout", dropout}, {"seed", seed}};
}

void AdditiveAttention::on_build(const InputSpecs& inputs) {
  require_query_and_value(inputs.structure(), "the inputs", "AdditiveAttention");
  if (options().use_scale) scale_ = add_weight("scale", {inputs.specs().at(0).shape[-1]});
}

Tensor AdditiveAttention::scores(const Tensor& query, const Tensor& key) const {
  const Tensor terms = tanh(sums_of_pairs(query, key));
  return reduce_sum(options().use_scale ? terms * scale_ : terms, -1);
}

}  // namespace tideflow
