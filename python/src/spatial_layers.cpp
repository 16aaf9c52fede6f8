// The layers that work along time, or along height and width.

#include "spatial.h"
#include "stock_layers.h"
#include "tideflow/nn/augmentation.h"
#include "tideflow/nn/convolutions.h"
#include "tideflow/nn/margins.h"
#include "tideflow/nn/pooling.h"
#include "tideflow/nn/resampling.h"

namespace tideflow::python {
namespace {

template <class T>
void def_separable(nb::module_& m, const char* name) {
  def_stock_layer<T, AffineLayer>(
      m, name, "A depthwise convolution, and then one of size 1 that mixes the channels.")
      .def_prop_ro("depthwise_kernel", &T::depthwise_kernel, "None until the layer is built.")
      .def_prop_ro("pointwise_kernel", &T::pointwise_kernel);
}

void bind_convolution_layers(nb::module_& m) {
  def_stock_layer<Conv1D, AffineLayer>(m, "Conv1D",
                                       "Maps [batch, time, channels] to [batch, time, filters].");
  def_stock_layer<Conv2D, AffineLayer>(
      m, "Conv2D", "Maps [batch, height, width, channels] to [batch, height, width, filters].");
  const char* transposed = "The adjoint of a convolution, so strides enlarge.";
  def_stock_layer<Conv1DTranspose, AffineLayer>(m, "Conv1DTranspose", transposed);
  def_stock_layer<Conv2DTranspose, AffineLayer>(m, "Conv2DTranspose", transposed);
  const char* depthwise = "Convolves each channel on its own, to `depth_multiplier` outputs.";
  def_stock_layer<DepthwiseConv1D, AffineLayer>(m, "DepthwiseConv1D", depthwise);
  def_stock_layer<DepthwiseConv2D, AffineLayer>(m, "DepthwiseConv2D", depthwise);
  def_separable<SeparableConv1D>(m, "SeparableConv1D");
  def_separable<SeparableConv2D>(m, "SeparableConv2D");
}

void bind_pooling_layers(nb::module_& m) {
  def_stock_layer<MaxPooling1D>(m, "MaxPooling1D", "The largest element of each window.");
  def_stock_layer<MaxPooling2D>(m, "MaxPooling2D", "The largest element of each window.");
  def_stock_layer<AveragePooling1D>(m, "AveragePooling1D", "The mean of each window.");
  def_stock_layer<AveragePooling2D>(m, "AveragePooling2D", "The mean of each window.");
  def_stock_layer<GlobalMaxPooling1D>(m, "GlobalMaxPooling1D", "Each channel's largest element.");
  def_stock_layer<GlobalMaxPooling2D>(m, "GlobalMaxPooling2D", "Each channel's largest element.");
  name_call_parameters(
      def_stock_layer<GlobalAveragePooling1D>(
          m, "GlobalAveragePooling1D", "Each channel's mean over the steps that are not masked."),
      {"inputs", "mask", "training"});
  def_stock_layer<GlobalAveragePooling2D>(m, "GlobalAveragePooling2D", "Each channel's mean.");
}

void bind_sizing_layers(nb::module_& m) {
  def_stock_layer<ZeroPadding1D>(m, "ZeroPadding1D", "Adds steps of zeros at both ends.");
  def_stock_layer<ZeroPadding2D>(m, "ZeroPadding2D", "Adds rows and columns of zeros.");
  def_stock_layer<Cropping1D>(m, "Cropping1D", "Cuts steps off both ends.");
  def_stock_layer<Cropping2D>(m, "Cropping2D", "Cuts off rows and columns.");
  def_stock_layer<UpSampling1D>(m, "UpSampling1D", "Repeats each step `size` times.");
  def_stock_layer<UpSampling2D>(m, "UpSampling2D",
                                "Multiplies the height and the width by `size`.");
  def_stock_layer<Resizing>(m, "Resizing", "Resizes an image, or a batch of them.");
}

void bind_augmenting_layers(nb::module_& m) {
  def_stock_layer<RandomFlip>(m, "RandomFlip", "Mirrors images at random.");
  def_stock_layer<RandomRotation>(m, "RandomRotation", "Turns images by a fraction of a turn.");
  def_stock_layer<RandomZoom>(m, "RandomZoom", "Enlarges or shrinks images about their centre.");
  def_stock_layer<RandomTranslation>(m, "RandomTranslation",
                                     "Moves images by a part of their size.");
  def_stock_layer<RandomBrightness>(m, "RandomBrightness", "Adds a random amount to each image.");
  def_stock_layer<RandomContrast>(m, "RandomContrast", "Scales each channel about its mean.");
}

}  // namespace

void bind_spatial_layers(nb::module_& m) {
  bind_convolution_layers(m);
  bind_pooling_layers(m);
  bind_sizing_layers(m);
  bind_augmenting_layers(m);
}

}  // namespace tideflow::python
