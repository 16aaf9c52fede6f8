// Layers that sum up windows, or whole sequences and images, channel by channel.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/nn/spatial.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

enum class PoolingKind : std::uint8_t { max, average };

struct PoolingOptions {
  Fields fields();

  AxisSizes pool_size = 2;
  /// By default `pool_size`.
  AxisSizes strides{};
  Padding padding = Padding::valid;
  DataFormat data_format = DataFormat::channels_last;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// The largest element or the mean of each window. Padding takes no part in either.
class Pooling : public StockLayer<PoolingOptions> {
 protected:
  Pooling(SpatialAxes axes, Options options, PoolingKind kind);
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  SpatialAxes axes_;
  PoolingKind kind_;
};

class MaxPooling1D : public Pooling {
 public:
  explicit MaxPooling1D(Options options = {})
      : Pooling({"MaxPooling1D", 1}, std::move(options), PoolingKind::max) {}
};

class MaxPooling2D : public Pooling {
 public:
  explicit MaxPooling2D(Options options = {})
      : Pooling({"MaxPooling2D", 2}, std::move(options), PoolingKind::max) {}
};

class AveragePooling1D : public Pooling {
 public:
  explicit AveragePooling1D(Options options = {})
      : Pooling({"AveragePooling1D", 1}, std::move(options), PoolingKind::average) {}
};

class AveragePooling2D : public Pooling {
 public:
  explicit AveragePooling2D(Options options = {})
      : Pooling({"AveragePooling2D", 2}, std::move(options), PoolingKind::average) {}
};

struct GlobalPoolingOptions {
  Fields fields();

  DataFormat data_format = DataFormat::channels_last;
  /// Keeps the spatial axes, with size 1.
  bool keepdims = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// The largest element or the mean of each channel: maps [batch, sizes..., channels] to [batch,
/// channels].
class GlobalPooling : public StockLayer<GlobalPoolingOptions> {
 public:
  /// `GlobalAveragePooling1D` leaves out the masked steps. If that leaves none, it gives 0.
  bool takes_mask() const override { return kind_ == PoolingKind::average && axes_.count == 1; }

 protected:
  GlobalPooling(SpatialAxes axes, Options options, PoolingKind kind);
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  SpatialAxes axes_;
  PoolingKind kind_;
};

class GlobalMaxPooling1D : public GlobalPooling {
 public:
  explicit GlobalMaxPooling1D(Options options = {})
      : GlobalPooling({"GlobalMaxPooling1D", 1}, std::move(options), PoolingKind::max) {}
};

class GlobalMaxPooling2D : public GlobalPooling {
 public:
  explicit GlobalMaxPooling2D(Options options = {})
      : GlobalPooling({"GlobalMaxPooling2D", 2}, std::move(options), PoolingKind::max) {}
};

class GlobalAveragePooling1D : public GlobalPooling {
 public:
  explicit GlobalAveragePooling1D(Options options = {})
      : GlobalPooling({"GlobalAveragePooling1D", 1}, std::move(options), PoolingKind::average) {}
};

class GlobalAveragePooling2D : public GlobalPooling {
 public:
  explicit GlobalAveragePooling2D(Options options = {})
      : GlobalPooling({"GlobalAveragePooling2D", 2}, std::move(options), PoolingKind::average) {}
};

}  // namespace tideflow
