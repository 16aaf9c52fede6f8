#include "tideflow/nn/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "nn/masking.h"
#include "nn/named_arguments.h"
#include "ops/definition.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

constexpr std::string_view kMultiHead = "MultiHeadAttention";

constexpr auto kAttentionTensors =
    std::to_array<std::pair<const char*, Tensor AttentionArguments::*>>({
        {"key", &AttentionArguments::key},
        {"query_mask", &AttentionArguments::query_mask},
        {"value_mask", &AttentionArguments::value_mask},
        {"key_mask", &AttentionArguments::key_mask},
        {"attention_mask", &AttentionArguments::attention_mask},
    });

MultiHeadAttentionOptions checked_heads(MultiHeadAttentionOptions options) {
  options.value_dim = options.value_dim.value_or(options.key_dim);
  require_size(kMultiHead, "num_heads", options.num_heads);
  require_size(kMultiHead, "key_dim", options.key_dim);
  require_size(kMultiHead, "value_dim", *options.value_dim);
  require_rate(kMultiHead, "dropout", options.dropout);
  if (const Ints axes = options.attention_axes.value_or(Ints{1});
      axes != Ints{1} && axes != Ints{-2}) {
    fail<ValueError>(kMultiHead,
                     "attention_axes can only name the time axis, 1 or -2. Reshape the inputs to "
                     "[batch, time, features].");
  }
  return options;
}

CallArguments as_named(const Tensor& value, const AttentionArguments& given, bool wants_scores) {
  CallArguments arguments{.training = given.training,
                          .named = {{"value", value},
                                    {"use_causal_mask", Nest::of(given.use_causal_mask)},
                                    {"return_attention_scores", Nest::of(wants_scores)}}};
  for (const auto& [name, member] : kAttentionTensors) {
    arguments.named.emplace_back(name, given.*member);
  }
  return arguments;
}

void require_attendable(std::string_view name, const TensorSpec& spec) {
  if (spec.shape.rank() == 3) return;
  fail<ShapeError>(kMultiHead, "the {} must be [batch, time, features], but is {}. Reshape it.",
                   name, spec);
}

/// Whether each size is 1 or may equal its counterpart.
bool spreads_over(const Shape& mask, const Shape& full) {
  return std::equal(
      mask.begin(), mask.end(), full.begin(), full.end(),
      [](std::int64_t size, std::int64_t whole) { return size == 1 || may_equal(size, whole); });
}

/// As bool[batch, time], or undefined if there is none.
Tensor padding_of(std::string_view name, const Tensor& x, const Tensor& given) {
  require_attendable(name, x.spec());
  const Tensor mask = given.defined() ? given : mask_of(x);
  if (!mask.defined()) return {};
  if (!spreads_over(mask.shape(), {x.shape()[0], x.shape()[1]})) {
    fail<ShapeError>(kMultiHead, "{0}_mask must be [batch, time] for the {0} {1}, but is {2}.",
                     name, x.spec(), mask.spec());
  }
  return cast(mask, boolean);
}

/// Which pairs may attend, with the axes of `scores`. Undefined if all may.
Tensor allowed_pairs(const Tensor& scores, const Tensor& queries, const Tensor& positions,
                     const AttentionArguments& arguments) {
  Tensor allowed = arguments.attention_mask;
  if (allowed.defined()) {
    while (allowed.rank() == 2 || allowed.rank() == 3) allowed = expand_dims(allowed, -3);
    if (!spreads_over(allowed.shape(), scores.shape())) {
      fail<ShapeError>(kMultiHead,
                       "attention_mask is {}, which does not fit [batch, heads, queries, "
                       "positions] = {}. It may leave out the heads, or the batch and the heads.",
                       arguments.attention_mask.spec(), scores.shape());
    }
    allowed = cast(allowed, boolean);
  }
  if (queries.defined()) {
    allowed = both_masks(allowed, expand_dims(expand_dims(queries, 1), 3));
  }
  if (positions.defined()) {
    allowed = both_masks(allowed, expand_dims(expand_dims(positions, 1), 2));
  }
  if (!arguments.use_causal_mask) return allowed;
  const Dim rows = dim(scores, 2);
  return both_masks(allowed, range(dim(scores, 3)) <= reshape(range(rows), {1, 1, rows, 1}));
}

}  // namespace

Fields MultiHeadAttentionOptions::fields() {
  return {required("num_heads", num_heads),
          required("key_dim", key_dim),
          {"value_dim", value_dim},
          {"dropout", dropout},
          {"use_bias", use_bias},
          {"output_shape", output_shape},
          {"attention_axes", attention_axes},
          Field::only("sliding_window"),
          Field::only("flash_attention", to_option(false)),
          {"kernel_initializer", kernel_initializer},
          {"bias_initializer", bias_initializer},
          {"kernel_regularizer", kernel_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"activity_regularizer", activity_regularizer},
          {"kernel_constraint", kernel_constraint},
          {"bias_constraint", bias_constraint},
          Field::only("use_gate", to_option(false)),
          {"seed", seed}};
}

MultiHeadAttention::MultiHeadAttention(const Options& options)
    : StockLayer(checked_heads(options)),
      query_dense_(add_projection("query_dense", 1, {options.num_heads, options.key_dim})),
      key_dense_(add_projection("key_dense", 1, {options.num_heads, options.key_dim})),
      value_dense_(
          add_projection("value_dense", 1, {options.num_heads, *this->options().value_dim})),
      output_dense_(add_projection("output_dense", 2, options.output_shape)) {
  // The projections apply it.
  set_activity_regularizer({});
  set_supports_masking(true);
}

Projection& MultiHeadAttention::add_projection(const std::string& key, int input_axes,
                                               Ints output_shape) {
  const Options& given = options();
  return add(key, Projection({.input_axes = input_axes,
                              .output_shape = std::move(output_shape),
                              .use_bias = given.use_bias,
                              .kernel_initializer = given.kernel_initializer,
                              .bias_initializer = given.bias_initializer,
                              .kernel_regularizer = given.kernel_regularizer,
                              .bias_regularizer = given.bias_regularizer,
                              .activity_regularizer = given.activity_regularizer,
                              .kernel_constraint = given.kernel_constraint,
                              .bias_constraint = given.bias_constraint,
                              .dtype = given.dtype,
                              .trainable = given.trainable}));
}

Tensor MultiHeadAttention::operator()(const Tensor& query, const Tensor& value,
                                      const AttentionArguments& arguments) {
  return (*this)(Nest(query), as_named(value, arguments, false)).tensor();
}

ScoredAttention MultiHeadAttention::with_scores(const Tensor& query, const Tensor& value,
                                                const AttentionArguments& arguments) {
  const Nest results = (*this)(Nest(query), as_named(value, arguments, true));
  return {results.at(0), results.at(1)};
}

void MultiHeadAttention::on_build(const InputSpecs& inputs) {
  const std::vector<TensorSpec>& specs = inputs.specs();
  if (specs.empty() || specs.size() > 3) {
    fail<ValueError>(kMultiHead, "it takes a query, a value and a key, not {} inputs.",
                     specs.size());
  }
  require_attendable("query", specs[0]);
  const auto features_of = [&](const TensorSpec& spec) { return TensorSpec{spec.shape, dtype()}; };
  query_dense_.build_own_weights(features_of(specs[0]));
  if (options().output_shape.empty()) output_dense_.set_output_shape({specs[0].shape[-1]});
  // A call shows only the query here, and builds the others as it reaches them.
  if (specs.size() == 1) return;
  key_dense_.build_own_weights(features_of(specs.back()));
  value_dense_.build_own_weights(features_of(specs[1]));
  output_dense_.build_own_weights(
      TensorSpec{{kUnknown, options().num_heads, *options().value_dim}, dtype()});
}

Nest MultiHeadAttention::call(const Nest& inputs, const CallArguments& arguments) {
  CallArguments others = arguments;
  AttentionArguments given{
      .use_causal_mask = take_flag_argument(kMultiHead, others, "use_causal_mask"),
      .training = arguments.training};
  for (const auto& [name, member] : kAttentionTensors) {
    given.*member = take_tensor_argument(kMultiHead, others, name);
  }
  const Tensor value = take_tensor_argument(kMultiHead, others, "value");
  const bool wants_scores = take_flag_argument(kMultiHead, others, "return_attention_scores");
  const Tensor& query = only_input(inputs, others);

  const auto [output, scores] = attend(query, value.defined() ? value : query, given);
  return wants_scores ? Nest(Tensors{output, scores}) : Nest(output);
}

ScoredAttention MultiHeadAttention::attend(const Tensor& query, const Tensor& value,
                                           const AttentionArguments& arguments) {
  const Tensor& key = arguments.key.defined() ? arguments.key : value;
  const Tensor queries = padding_of("query", query, arguments.query_mask);
  const Tensor of_values = padding_of("value", value, arguments.value_mask);
  // A value that also serves as the key has had its say.
  const Tensor of_keys =
      padding_of("key", arguments.key.defined() ? key : with_mask(key, {}), arguments.key_mask);
  const Tensor positions = both_masks(of_values, of_keys);
  if (!may_equal(key.shape()[1], value.shape()[1])) {
    fail<ShapeError>(kMultiHead, "the key {} and the value {} differ in length.", key.spec(),
                     value.spec());
  }

  // Padding is zeroed first, because a weight of 0 would not stop a NaN in it.
  const Tensor q = query_dense_(zeroed_unless(queries, cast(query, dtype())));
  const Tensor k = key_dense_(zeroed_unless(positions, cast(key, dtype())));
  const Tensor v = value_dense_(zeroed_unless(positions, cast(value, dtype())));
  const double scale = 1 / std::sqrt(static_cast<double>(options().key_dim));
  const Tensor logits = einsum("bqhd,bphd->bhqp", {q * scale, k});
  const Tensor allowed = allowed_pairs(logits, queries, positions, arguments);
  const Tensor scores = allowed.defined() ? masked_softmax(logits, allowed) : softmax(logits);

  const bool drops = options().dropout > 0 && CallArguments{arguments.training}.is_training();
  const Tensor weights = drops ? dropout(scores, options().dropout, {}, options().seed) : scores;
  Tensor output = output_dense_(einsum("bhqp,bphd->bqhd", {weights, v}));
  if (allowed.defined()) output = zeroed_unless(reduce_any(allowed, {1, 3}), output);
  return {with_mask(output, queries), scores};
}

}  // namespace tideflow
