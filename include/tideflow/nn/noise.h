// Layers that regularise. Each keeps its input's shape and mask. The random ones act only in
// training, and draw as `Dropout` does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/spatial.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct GaussianNoiseOptions {
  Fields fields();

  /// Not negative.
  double stddev = 0;
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Adds normal noise of mean 0.
class GaussianNoise : public StockLayer<GaussianNoiseOptions> {
 public:
  explicit GaussianNoise(GaussianNoiseOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct NoiseRateOptions {
  Fields fields();

  /// In [0, 1).
  double rate = 0.5;
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Multiplies by normal noise of mean 1 and variance `rate / (1 - rate)`.
class GaussianDropout : public StockLayer<NoiseRateOptions> {
 public:
  explicit GaussianDropout(NoiseRateOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

/// `Dropout` of whole channels of [batch, time, channels].
class SpatialDropout1D : public StockLayer<NoiseRateOptions> {
 public:
  explicit SpatialDropout1D(NoiseRateOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct SpatialDropout2DOptions {
  Fields fields();

  /// In [0, 1).
  double rate = 0.5;
  DataFormat data_format = DataFormat::channels_last;
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// `Dropout` of whole channels of [batch, height, width, channels].
class SpatialDropout2D : public StockLayer<SpatialDropout2DOptions> {
 public:
  explicit SpatialDropout2D(SpatialDropout2DOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct ActivityRegularizationOptions {
  Fields fields();

  /// See `regularizers::l1_l2`.
  double l1 = 0;
  double l2 = 0;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Returns its input, and adds the penalty on it, divided by the size of the batch, to `losses`.
class ActivityRegularization : public StockLayer<ActivityRegularizationOptions> {
 public:
  explicit ActivityRegularization(ActivityRegularizationOptions options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Regularizer penalty_;
};

}  // namespace tideflow
