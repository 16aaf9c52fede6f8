#include "tideflow/seq2seq/attention.h"

#include <cmath>

#include "nn/masking.h"
#include "runtime/apply.h"
#include "seq2seq/checks.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/mask.h"
#include "tideflow/runtime/nest_conversion.h"

namespace tideflow::seq2seq {
namespace {

Dense projection(std::int64_t units, std::optional<DType> dtype) {
  return composed("attention",
                  [&] { return Dense({.units = units, .use_bias = false, .dtype = dtype}); });
}

Tensor mask_of_padding(const Tensor& memory, const MemoryPadding& padding) {
  if (padding.lengths.defined() && padding.mask.defined()) {
    throw ValueError("give the memory's lengths or its mask, not both.");
  }
  if (padding.lengths.defined()) {
    const Dim time = dim(memory, 1);
    return sequence_mask(
        checked_lengths(padding.lengths, dim(memory, 0), time, "the memory's lengths"), time);
  }
  const Tensor mask = padding.mask.defined() ? padding.mask : mask_of(memory);
  if (!mask.defined()) return {};
  return as_bool(mask, {dim(memory, 0), dim(memory, 1)}, "the memory's mask", "[batch, time]");
}

/// [rows, features] as [batch, rows / batch, features].
Tensor grouped_by_entry(const Tensor& query, const Dim& batch) {
  const Dim rows = dim(query, 0);
  const Dim group = rows / max_dim(batch, 1);
  if (group.is_known() && group.value() * batch.value() != rows.value()) {
    throw ShapeError(
        fmt::format("the query has {} rows, which is no multiple of the memory's batch of {}.",
                    rows.value(), batch.value()));
  }
  return reshape(query, {batch, group, dim(query, 1)});
}

}  // namespace

Nest AttentionMemory::to_nest() const {
  return Nest::dict({{"keys", keys}, {"values", values}, {"mask", mask}});
}

AttentionMemory AttentionMemory::from_nest(const Nest& nest) {
  if (nest.find("keys") == nullptr) {
    throw ValueError(
        fmt::format("expected a memory that `prepare` has made, but got {}.", to_string(nest)));
  }
  return {nest.at("keys").tensor(), nest.at("values").tensor(),
          tideflow::from_nest<Tensor>(nest.at("mask"))};
}

AttentionMechanism::AttentionMechanism(std::int64_t units, const LayerOptions& options)
    : Layer(options), memory_layer_(add("memory_layer", projection(units, options.dtype))) {}

Config AttentionMechanism::config() const {
  return merged(Layer::config(), Nest::dict({{"units", to_option(units())}}));
}

AttentionMemory AttentionMechanism::prepare(const Tensor& memory, const MemoryPadding& padding) {
  const NameScope scope(name());
  return composed(default_name(), [&]() -> AttentionMemory {
    Tensor values = with_sizes(memory, {-1, -1, -1}, "the memory", "[batch, time, depth]");
    if (!is_floating(values.dtype())) {
      throw DTypeError(fmt::format("the memory must hold floats, not {}.", values.dtype()));
    }
    const Tensor mask = mask_of_padding(memory, padding);
    // A weight of 0 would not hide a NaN.
    values = zeroed_unless(mask, values);
    const Tensor keys = memory_layer_(values);
    return {keys, cast(values, keys.dtype()), mask};
  });
}

Attended AttentionMechanism::attend(const Tensor& query, const AttentionMemory& memory) {
  const Nest result = (*this)(Nest::list({query, memory.to_nest()}));
  return {result.at(0).tensor(), result.at(1).tensor()};
}

Nest AttentionMechanism::call(const Nest& inputs, const CallArguments& arguments) {
  reject_named(arguments);
  return composed(default_name(), [&] {
    if (inputs.kind() != Nest::Kind::list || inputs.items().size() != 2) {
      throw ValueError(
          fmt::format("it takes [query, prepared memory], but was given {}.", to_string(inputs)));
    }
    const Tensor query = with_sizes(inputs.at(0), {-1, -1}, "the query", "[rows, features]");
    const auto [keys, values, mask] = AttentionMemory::from_nest(inputs.at(1));
    const Tensor queries = grouped_by_entry(query, dim(keys, 0));
    const Tensor scores =
        with_sizes(score(queries, keys), {dim(keys, 0), dim(queries, 1), dim(keys, 1)},
                   "the scores", "[batch, queries, time]");
    const Tensor alignments =
        mask.defined() ? masked_softmax(scores, expand_dims(mask, 1)) : softmax(scores);
    const auto as_rows = [&](const Tensor& x) { return reshape(x, {dim(query, 0), dim(x, 2)}); };
    return Nest::list({as_rows(matmul(alignments, values)), as_rows(alignments)});
  });
}

LuongAttention::LuongAttention(const LuongAttentionOptions& options)
    : AttentionMechanism(options.units, {options.name, options.dtype, options.trainable}),
      scale_(options.scale) {}

Config LuongAttention::config() const {
  return merged(AttentionMechanism::config(), Nest::dict({{"scale", to_option(scale_)}}));
}

void LuongAttention::on_build(const InputSpecs& /*inputs*/) {
  if (scale_) gain_ = add_weight("attention_g", {}, {initializers::ones()});
}

Tensor LuongAttention::score(const Tensor& queries, const Tensor& keys) {
  if (const std::int64_t size = queries.shape()[-1]; size != kUnknown && size != units()) {
    throw ShapeError(fmt::format(
        "the query has {} features, but the keys have {}. Set units to the cell's output size.",
        size, units()));
  }
  const Tensor scores = matmul(queries, keys, {.transpose_b = true});
  return scale_ ? scores * gain_ : scores;
}

BahdanauAttention::BahdanauAttention(const BahdanauAttentionOptions& options)
    : AttentionMechanism(options.units, {options.name, options.dtype, options.trainable}),
      normalize_(options.normalize),
      query_layer_(add("query_layer", projection(options.units, options.dtype))) {}

Config BahdanauAttention::config() const {
  return merged(AttentionMechanism::config(), Nest::dict({{"normalize", to_option(normalize_)}}));
}

void BahdanauAttention::on_build(const InputSpecs& /*inputs*/) {
  direction_ = add_weight("attention_v", {units()});
  if (!normalize_) return;
  const double length = std::sqrt(1 / static_cast<double>(units()));
  gain_ = add_weight("attention_g", {}, {initializers::constant(length)});
  bias_ = add_weight("attention_b", {units()}, {initializers::zeros()});
}

Tensor BahdanauAttention::score(const Tensor& queries, const Tensor& keys) {
  Tensor projected = query_layer_(queries);
  Tensor direction = direction_;
  if (normalize_) {
    projected += bias_;
    direction = l2_normalize(direction) * gain_;
  }
  return reduce_sum(tanh(expand_dims(keys, 1) + expand_dims(projected, 2)) * direction, -1);
}

}  // namespace tideflow::seq2seq
