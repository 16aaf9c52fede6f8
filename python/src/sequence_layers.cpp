// The layers for sequences that are not recurrent.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "cells.h"
#include "nests.h"
#include "stock_layers.h"
#include "tideflow/nn/attention.h"
#include "tideflow/nn/conv1d.h"
#include "tideflow/nn/conv1d_cell.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/normalization.h"
#include "tideflow/nn/weightless.h"

namespace tideflow::python {
namespace {

void bind_embedding(nb::module_& m) {
  def_layer<Embedding>(
      m, "Embedding", "Maps ids [...] to their rows of a table, [..., output_dim].",
      [](Self<Embedding> self, std::int64_t input_dim, std::int64_t output_dim,
         nb::handle embeddings_initializer, bool mask_zero, nb::handle weights,
         OptionalInt input_length, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        if (input_length) warn("Embedding takes sequences of any length. Remove `input_length`.");
        fix_keywords(self.h, "input_dim"_a = input_dim, "output_dim"_a = output_dim,
                     "mask_zero"_a = mask_zero);
        take_unset_options(self.h, others,
                           {"embeddings_regularizer", "embeddings_constraint", "lora_rank"});
        construct(self.p,
                  EmbeddingOptions{
                      input_dim, output_dim,
                      keep_initializer(self.h, "embeddings_initializer", embeddings_initializer),
                      mask_zero},
                  layer_options(self.h, name, dtype, trainable, others));
        if (weights.is_none()) return;
        finish_construction(self.h);
        const bool is_listed = PyList_Check(weights.ptr()) && nb::len(weights) == 1;
        const auto table = from_python<Tensor>(is_listed ? nb::object(weights[0]) : weights);
        without_gil([&] {
          self.p->build_own_weights(TensorSpec{{kUnknown}, int32});
          self.p->set_weights({table});
        });
      },
      "input_dim"_a, "output_dim"_a, "embeddings_initializer"_a = "uniform", nb::kw_only(),
      "mask_zero"_a = false, "weights"_a = nb::none(), "input_length"_a = nb::none())
      .def_prop_ro("input_dim", [](const Embedding& self) { return self.options().input_dim; })
      .def_prop_ro("output_dim", [](const Embedding& self) { return self.options().output_dim; })
      .def_prop_ro("embeddings", &Embedding::embeddings, "None until the layer is built.");
  def_layer<Masking>(
      m, "Masking", "Marks as padding the steps at which every feature equals `mask_value`.",
      [](Self<Masking> self, double mask_value, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        fix_keywords(self.h, "mask_value"_a = mask_value);
        new (self.p)
            Overridable<Masking>(mask_value, layer_options(self.h, name, dtype, trainable, others));
      },
      "mask_value"_a = 0.0, nb::kw_only());
}

void bind_normalization(nb::module_& m) {
  def_layer<LayerNormalization>(
      m, "LayerNormalization",
      "Gives each example mean 0 and variance 1 along `axis`, then scales and shifts it.",
      [](Self<LayerNormalization> self, Like<Ints> axis, double epsilon, bool center, bool scale,
         nb::handle beta_initializer, nb::handle gamma_initializer, bool rms_scaling, Name name,
         LayerDType dtype, bool trainable, const nb::kwargs& others) {
        fix_keywords(self.h, "axis"_a = axis.object, "epsilon"_a = epsilon, "center"_a = center,
                     "scale"_a = scale, "rms_scaling"_a = rms_scaling);
        take_unset_options(
            self.h, others,
            {"beta_regularizer", "gamma_regularizer", "beta_constraint", "gamma_constraint"});
        construct(
            self.p,
            LayerNormalizationOptions{
                *axis, epsilon, center, scale,
                keep_initializer(self.h, "beta_initializer", beta_initializer),
                keep_initializer(self.h, "gamma_initializer", gamma_initializer), rms_scaling},
            layer_options(self.h, name, dtype, trainable, others));
      },
      "axis"_a = -1, "epsilon"_a = 1e-3, "center"_a = true, "scale"_a = true,
      "beta_initializer"_a = "zeros", "gamma_initializer"_a = "ones", nb::kw_only(),
      "rms_scaling"_a = false)
      .def_prop_ro("gamma", &LayerNormalization::gamma, "None until built, and without `scale`.")
      .def_prop_ro("beta", &LayerNormalization::beta, "None until built, and without `center`.");
}

void build_attention(nb::handle self, nb::handle query, nb::handle value, nb::handle key) {
  const nb::object build = nb::type<Layer>().attr("build");
  if (value.is_none()) {
    build(self, query);
  } else {
    build(self, nb::make_tuple(query, value, key));
  }
}

void bind_multi_head_attention(nb::module_& m) {
  const nb::class_<Projection, AffineLayer> projection(
      m, "Projection", module_slots(), "A part of `MultiHeadAttention`, with a kernel and a bias.");
  auto type = def_layer<MultiHeadAttention>(
      m, "MultiHeadAttention",
      "Maps queries and values, both [batch, time, features], to what each query attends to. The "
      "output is 0 for a query that may attend to nothing.",
      [](Self<MultiHeadAttention> self, std::int64_t num_heads, std::int64_t key_dim,
         OptionalInt value_dim, double dropout, bool use_bias,
         Like<std::optional<Ints>> output_shape, Like<std::optional<Ints>> attention_axes,
         nb::handle kernel_initializer, nb::handle bias_initializer, OptionalInt seed, Name name,
         LayerDType dtype, bool trainable, const nb::kwargs& others) {
        const Ints axes = (*attention_axes).value_or(Ints{1});
        require_default(axes == Ints{1} || axes == Ints{-2}, "attention_axes");
        fix_keywords(self.h, "num_heads"_a = num_heads, "key_dim"_a = key_dim,
                     "value_dim"_a = value_dim.value_or(key_dim), "dropout"_a = dropout,
                     "output_shape"_a = output_shape.object, "seed"_a = seed);
        keep_weight_options(self.h, use_bias, others);
        construct(
            self.p,
            MultiHeadAttentionOptions{
                num_heads, key_dim, value_dim, dropout, use_bias, (*output_shape).value_or(Ints()),
                keep_initializer(self.h, "kernel_initializer", kernel_initializer),
                keep_initializer(self.h, "bias_initializer", bias_initializer), seed},
            layer_options(self.h, name, dtype, trainable, others));
      },
      "num_heads"_a, "key_dim"_a, "value_dim"_a = nb::none(), "dropout"_a = 0.0,
      "use_bias"_a = true, "output_shape"_a = nb::none(), "attention_axes"_a = nb::none(),
      nb::kw_only(), "kernel_initializer"_a = "glorot_uniform", "bias_initializer"_a = "zeros",
      "seed"_a = nb::none());
  name_call_parameters(
      type, {"query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask",
             "return_attention_scores", "training", "use_causal_mask"});
  type.def("build", build_attention, "query_shape"_a, "value_shape"_a = nb::none(),
           "key_shape"_a = nb::none(), "Creates the weights, unless they exist.");
  using Part = std::pair<const char*, Projection& (MultiHeadAttention::*)() const>;
  for (const auto& [name, part] : {Part{"query_dense", &MultiHeadAttention::query_dense},
                                   Part{"key_dense", &MultiHeadAttention::key_dense},
                                   Part{"value_dense", &MultiHeadAttention::value_dense},
                                   Part{"output_dense", &MultiHeadAttention::output_dense}}) {
    type.def_prop_ro(name,
                     [part](const MultiHeadAttention& self) -> nb::typed<nb::object, Projection> {
                       return module_to_python((self.*part)());
                     });
  }
}

std::int64_t one_size(Like<Ints> sizes) {
  const Ints given = *sizes;
  if (given.size() != 1) throw_expected("one size", sizes.object);
  return given.front();
}

Padding1D keep_padding_1d(nb::handle self, const nb::str& given) {
  const auto name = from_python<std::string>(given.attr("lower")());
  fix_keywords(self, "padding"_a = name);
  if (name == "valid") return Padding1D::valid;
  if (name == "same") return Padding1D::same;
  if (name == "causal") return Padding1D::causal;
  throw ValueError("Conv1D: padding must be valid, same or causal, not \"" + name + "\".");
}

void bind_conv1d(nb::module_& m) {
  def_layer<Conv1D, AffineLayer>(
      m, "Conv1D", "Maps [batch, time, channels] to [batch, time, filters].",
      [](Self<Conv1D> self, std::int64_t filters, Like<Ints> kernel_size, Like<Ints> strides,
         const nb::str& padding, Name data_format, Like<Ints> dilation_rate, std::int64_t groups,
         nb::handle activation, bool use_bias, nb::handle kernel_initializer,
         nb::handle bias_initializer, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        const Conv1DOptions options{
            filters,
            one_size(kernel_size),
            one_size(strides),
            keep_padding_1d(self.h, padding),
            one_size(dilation_rate),
            groups,
            keep_activation(self.h, activation),
            use_bias,
            keep_initializer(self.h, "kernel_initializer", kernel_initializer),
            keep_initializer(self.h, "bias_initializer", bias_initializer)};
        fix_keywords(
            self.h, "filters"_a = filters, "kernel_size"_a = nb::make_tuple(options.kernel_size),
            "strides"_a = nb::make_tuple(options.strides),
            "dilation_rate"_a = nb::make_tuple(options.dilation_rate), "groups"_a = groups);
        keep_data_format(self.h, data_format);
        keep_weight_options(self.h, use_bias, others);
        construct(self.p, options, layer_options(self.h, name, dtype, trainable, others));
      },
      "filters"_a, "kernel_size"_a, "strides"_a = 1, "padding"_a = "valid",
      "data_format"_a = nb::none(), "dilation_rate"_a = 1, "groups"_a = 1,
      "activation"_a = nb::none(), "use_bias"_a = true, "kernel_initializer"_a = "glorot_uniform",
      "bias_initializer"_a = "zeros", nb::kw_only())
      .def_prop_ro("filters", [](const Conv1D& self) { return self.options().filters; });
}

}  // namespace

void bind_conv1d_cell(nb::module_& m) {
  def_layer<Conv1DCell, Cell, true>(
      m, "Conv1DCell",
      "Runs a causal `Conv1D` one step at a time, with its weights. The state is [a ring of the "
      "latest inputs, where in it the oldest is].",
      [](Self<Conv1DCell> self, Conv1D& layer, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        if (!module_to_python(layer).type().attr("call").is(nb::type<Layer>().attr("call"))) {
          throw ValueError("Conv1DCell cannot step a subclass that has a `call` of its own.");
        }
        new (self.p) Overridable<Conv1DCell>(
            layer, wrapper_options(self.h, layer, name, dtype, /*trainable=*/true, others));
        if (!trainable) self.p->set_trainable(false);
      },
      "layer"_a, nb::kw_only())
      .def_prop_ro("layer",
                   [](const Conv1DCell& self) -> nb::typed<nb::object, Conv1D> {
                     return module_to_python(self.layer());
                   })
      .def_prop_ro("output_size",
                   [](const Conv1DCell& self) { return self.layer().options().filters; })
      .def(
          "state_after",
          [](Conv1DCell& self, Like<Tensor> prompt) -> Any {
            const Tensor inputs = *prompt;
            return nest_to_python(without_gil([&] { return self.state_after(inputs); }));
          },
          "prompt"_a,
          "The state after stepping through [batch, time, channels], without taking the steps.");
}

void bind_sequence_layers(nb::module_& m) {
  bind_embedding(m);
  bind_normalization(m);
  bind_multi_head_attention(m);
  bind_conv1d(m);
}

}  // namespace tideflow::python
