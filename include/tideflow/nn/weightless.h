// Layers of any rank that have no weights.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/spatial.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct FlattenOptions {
  Fields fields();

  /// `channels_first` moves the channels to the end first, so that later weights fit either format.
  DataFormat data_format = DataFormat::channels_last;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Maps [batch, ...] to [batch, the product of the other sizes].
class Flatten : public StockLayer<FlattenOptions> {
 public:
  explicit Flatten(Options options = {}) : StockLayer(std::move(options)) {}

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct ActivationOptions {
  Fields fields();

  ActivationFunction activation{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Applies a function: `Activation(tf::relu)` or `Activation("softmax")`.
class Activation : public StockLayer<ActivationOptions> {
 public:
  explicit Activation(Options options);
  explicit Activation(ActivationFunction activation) : Activation(Options{std::move(activation)}) {}

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct MaskingOptions {
  Fields fields();

  double mask_value = 0;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Marks as padding, and zeroes, the steps of [batch, time, features] at which every feature equals
/// `mask_value`.
class Masking : public StockLayer<MaskingOptions> {
 public:
  explicit Masking(Options options = {});

  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Tensor kept_steps(const Tensor& x) const;
};

struct DropoutLayerOptions {
  Fields fields();

  /// In [0, 1).
  double rate = 0.5;
  /// The shape of the mask, which broadcasts to the input's. `kUnknown` stands for the input's size
  /// along that axis, counting from the last.
  std::optional<Shape> noise_shape{};
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// In training, zeroes each element with probability `rate` and divides the others by 1 - rate.
/// Otherwise it does nothing. It draws from the current random stream: to resume a run exactly,
/// train under a `RandomScope` and checkpoint that stream's state.
class Dropout : public StockLayer<DropoutLayerOptions> {
 public:
  explicit Dropout(Options options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
