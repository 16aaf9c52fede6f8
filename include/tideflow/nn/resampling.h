// Layers that change the size of sequences and images.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/spatial.h"
#include "tideflow/nn/stock_layer.h"
#include "tideflow/ops/images.h"

namespace tideflow {

namespace image {

Nest to_option(ResizeMethod value);
void read_option(const Nest& option, ResizeMethod& value);

}  // namespace image

struct UpSampling1DOptions {
  Fields fields();

  /// At least 1.
  std::int64_t size = 2;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Repeats each step of [batch, time, channels] `size` times.
class UpSampling1D : public StockLayer<UpSampling1DOptions> {
 public:
  explicit UpSampling1D(Options options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct UpSampling2DOptions {
  Fields fields();

  AxisSizes size = 2;
  DataFormat data_format = DataFormat::channels_last;
  image::ResizeMethod interpolation = image::ResizeMethod::nearest;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Multiplies the height and the width of [batch, height, width, channels] by `size`.
class UpSampling2D : public StockLayer<UpSampling2DOptions> {
 public:
  explicit UpSampling2D(Options options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct ResizingOptions {
  Fields fields();

  /// Both are at least 1.
  std::int64_t height = 0;
  std::int64_t width = 0;
  image::ResizeMethod interpolation = image::ResizeMethod::bilinear;
  /// One of these two keeps the proportions: it first cuts off both sides, or adds `fill_value`.
  bool crop_to_aspect_ratio = false;
  bool pad_to_aspect_ratio = false;
  double fill_value = 0;
  DataFormat data_format = DataFormat::channels_last;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Maps an image, or a batch of them, to floats of this height and width: see `image::resize`.
class Resizing : public StockLayer<ResizingOptions> {
 public:
  explicit Resizing(Options options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
