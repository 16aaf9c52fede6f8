// `Dense`, and the layers for images.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <new>

#include "stock_layers.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/spatial.h"
#include "tideflow/nn/weightless.h"

namespace tideflow::python {
namespace {

nb::tuple as_pair(Size2D size) { return nb::make_tuple(size.height, size.width); }

void keep_padding(nb::handle self, Like<Padding> padding) {
  fix_keywords(self, "padding"_a = *padding == Padding::same ? "same" : "valid");
}

void bind_dense(nb::module_& m) {
  nb::class_<AffineLayer, Layer>(m, "AffineLayer", module_slots(),
                                 "What `Dense` and the convolutions share.")
      .def_prop_ro("kernel", &AffineLayer::kernel, "None until the layer is built.")
      .def_prop_ro("bias", &AffineLayer::bias, "None until then too, and without `use_bias`.");
  def_stock_layer<Dense, AffineLayer>(m, "Dense",
                                      "Maps [batch, ..., features] to [batch, ..., units].");
}

void bind_convolution(nb::module_& m) {
  def_layer<Conv2D, AffineLayer>(
      m, "Conv2D", "Maps [batch, height, width, channels] to [batch, height, width, filters].",
      [](Self<Conv2D> self, std::int64_t filters, Like<Size2D> kernel_size, Like<Size2D> strides,
         Like<Padding> padding, Name data_format, Like<Size2D> dilation_rate, std::int64_t groups,
         nb::handle activation, bool use_bias, nb::handle kernel_initializer,
         nb::handle bias_initializer, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        fix_keywords(self.h, "filters"_a = filters, "kernel_size"_a = as_pair(*kernel_size),
                     "strides"_a = as_pair(*strides), "dilation_rate"_a = as_pair(*dilation_rate),
                     "groups"_a = groups);
        keep_padding(self.h, padding);
        keep_data_format(self.h, data_format);
        keep_weight_options(self.h, use_bias, others);
        construct(self.p,
                  Conv2DOptions{filters, *kernel_size, *strides, *padding, *dilation_rate, groups,
                                keep_activation(self.h, activation), use_bias,
                                keep_initializer(self.h, "kernel_initializer", kernel_initializer),
                                keep_initializer(self.h, "bias_initializer", bias_initializer)},
                  layer_options(self.h, name, dtype, trainable, others));
      },
      "filters"_a, "kernel_size"_a, "strides"_a = 1, "padding"_a = "valid",
      "data_format"_a = nb::none(), "dilation_rate"_a = 1, "groups"_a = 1,
      "activation"_a = nb::none(), "use_bias"_a = true, "kernel_initializer"_a = "glorot_uniform",
      "bias_initializer"_a = "zeros", nb::kw_only())
      .def_prop_ro("filters", [](const Conv2D& self) { return self.options().filters; });
}

template <class Pooling>
void bind_pooling(nb::module_& m, const char* class_name, const char* doc) {
  def_layer<Pooling>(
      m, class_name, doc,
      [](Self<Pooling> self, Like<Size2D> pool_size, Like<std::optional<Size2D>> strides,
         Like<Padding> padding, Name data_format, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        fix_keywords(self.h, "pool_size"_a = as_pair(*pool_size),
                     "strides"_a = as_pair((*strides).value_or(*pool_size)));
        keep_padding(self.h, padding);
        keep_data_format(self.h, data_format);
        construct(self.p, Pooling2DOptions{*pool_size, *strides, *padding},
                  layer_options(self.h, name, dtype, trainable, others));
      },
      "pool_size"_a = 2, "strides"_a = nb::none(), "padding"_a = "valid",
      "data_format"_a = nb::none(), nb::kw_only());
}

void bind_weightless(nb::module_& m) {
  bind_pooling<MaxPooling2D>(m, "MaxPooling2D", "The largest element of each window.");
  bind_pooling<AveragePooling2D>(m, "AveragePooling2D", "The mean of each window.");
  def_layer<GlobalAveragePooling2D>(
      m, "GlobalAveragePooling2D", "Maps images to [batch, channels] by the mean.",
      [](Self<GlobalAveragePooling2D> self, Name data_format, bool keepdims, Name name,
         LayerDType dtype, bool trainable, const nb::kwargs& others) {
        fix_keywords(self.h, "keepdims"_a = keepdims);
        keep_data_format(self.h, data_format);
        construct(self.p, GlobalPooling2DOptions{keepdims},
                  layer_options(self.h, name, dtype, trainable, others));
      },
      "data_format"_a = nb::none(), "keepdims"_a = false, nb::kw_only());
  def_layer<Flatten>(
      m, "Flatten", "Maps [batch, ...] to [batch, the product of the other sizes].",
      [](Self<Flatten> self, Name data_format, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        keep_data_format(self.h, data_format);
        new (self.p) Overridable<Flatten>(layer_options(self.h, name, dtype, trainable, others));
      },
      "data_format"_a = nb::none(), nb::kw_only());
  def_layer<Activation>(
      m, "Activation", "Applies a function, which may be given by name.",
      [](Self<Activation> self, nb::handle activation, Name name, LayerDType dtype, bool trainable,
         const nb::kwargs& others) {
        new (self.p) Overridable<Activation>(keep_activation(self.h, activation),
                                             layer_options(self.h, name, dtype, trainable, others));
      },
      "activation"_a.none(), nb::kw_only());
  def_layer<Dropout>(
      m, "Dropout", "In training, zeroes elements with probability `rate` and scales the others.",
      [](Self<Dropout> self, double rate, Like<std::optional<Shape>> noise_shape, OptionalInt seed,
         Name name, LayerDType dtype, bool trainable, const nb::kwargs& others) {
        DropoutLayerOptions options{.rate = rate, .seed = seed};
        if (const std::optional<Shape> shape = *noise_shape) options.noise_shape = shape->sizes();
        fix_keywords(self.h, "rate"_a = rate, "noise_shape"_a = noise_shape.object,
                     "seed"_a = seed);
        construct(self.p, options, layer_options(self.h, name, dtype, trainable, others));
      },
      "rate"_a, "noise_shape"_a = nb::none(), "seed"_a = nb::none(), nb::kw_only())
      .def_prop_ro("rate", [](const Dropout& self) { return self.options().rate; });
}

}  // namespace

void bind_layers(nb::module_ m) {
  bind_dense(m);
  bind_convolution(m);
  bind_weightless(m);
  bind_sequence_layers(m);
}

}  // namespace tideflow::python
