#include "tideflow/nn/resampling.h"

#include <utility>

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr SpatialAxes kUpSampling1D{"UpSampling1D", 1};
constexpr SpatialAxes kUpSampling2D{"UpSampling2D", 2};
constexpr SpatialAxes kResizing{"Resizing", 2};

UpSampling2DOptions checked_upsampling(UpSampling2DOptions options) {
  options.size = kUpSampling2D.for_each("size", options.size);
  return options;
}

/// The images, cut or padded on both sides to the proportions of the result if that is asked for.
Tensor in_proportion(const Tensor& images, const ResizingOptions& options) {
  if (!options.crop_to_aspect_ratio && !options.pad_to_aspect_ratio) return images;
  const Dim height = dim(images, 1);
  const Dim width = dim(images, 2);
  const Dim fitting_height = max_dim(width * options.height / options.width, 1);
  const Dim fitting_width = max_dim(height * options.width / options.height, 1);
  if (options.crop_to_aspect_ratio) {
    return image::resize_with_crop_or_pad(images, min_dim(height, fitting_height),
                                          min_dim(width, fitting_width));
  }
  const Dim rows = max_dim(fitting_height - height, 0) / 2;
  const Dim columns = max_dim(fitting_width - width, 0) / 2;
  return pad(images, {{}, {rows, rows}, {columns, columns}, {}},
             {.constant_values = options.fill_value});
}

}  // namespace

Nest image::to_option(ResizeMethod value) {
  return tideflow::to_option(value == ResizeMethod::bilinear ? "bilinear" : "nearest");
}

void image::read_option(const Nest& option, ResizeMethod& value) {
  value = static_cast<ResizeMethod>(read_choice(option, {"bilinear", "nearest"}));
}

Fields UpSampling1DOptions::fields() { return {{"size", size}}; }

UpSampling1D::UpSampling1D(Options options) : StockLayer(std::move(options)) {
  kUpSampling1D.for_each("size", this->options().size);
}

Nest UpSampling1D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  return repeat(kUpSampling1D.to_channels_last(x, DataFormat::channels_last), options().size, 1);
}

Fields UpSampling2DOptions::fields() {
  return {{"size", size}, {"data_format", data_format}, {"interpolation", interpolation}};
}

UpSampling2D::UpSampling2D(Options options) : StockLayer(checked_upsampling(std::move(options))) {}

Nest UpSampling2D::call(const Nest& inputs, const CallArguments& arguments) {
  const auto& [size, format, method, name, dtype] = options();
  const Tensor x = kUpSampling2D.to_channels_last(only_input(inputs, arguments), format);
  // Repeating needs no gather, and its gradient is a plain sum.
  const Tensor y = method == image::ResizeMethod::nearest
                       ? repeat(repeat(x, size[1], 2), size[0], 1)
                       : image::resize(x, {dim(x, 1) * size[0], dim(x, 2) * size[1]}, {method});
  return from_channels_last(y, format);
}

Fields ResizingOptions::fields() {
  return {required("height", height),
          required("width", width),
          {"interpolation", interpolation},
          {"crop_to_aspect_ratio", crop_to_aspect_ratio},
          {"pad_to_aspect_ratio", pad_to_aspect_ratio},
          Field::only("fill_mode", to_option("constant")),
          {"fill_value", fill_value},
          Field::only("antialias", to_option(false)),
          {"data_format", data_format}};
}

Resizing::Resizing(Options options) : StockLayer(std::move(options)) {
  const Options& given = this->options();
  kResizing.for_each("each of height and width", {given.height, given.width});
  if (given.crop_to_aspect_ratio && given.pad_to_aspect_ratio) {
    fail<ValueError>(kResizing.layer,
                     "only one of crop_to_aspect_ratio and pad_to_aspect_ratio may be set.");
  }
}

Nest Resizing::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x = cast(only_input(inputs, arguments), dtype());
  const bool is_single = x.rank() == 3;
  const DataFormat format = options().data_format;
  const Tensor images = kResizing.to_channels_last(is_single ? expand_dims(x, 0) : x, format);
  const Tensor y = from_channels_last(
      image::resize(in_proportion(images, options()), {options().height, options().width},
                    {options().interpolation}),
      format);
  return is_single ? squeeze(y, {0}) : y;
}

}  // namespace tideflow
