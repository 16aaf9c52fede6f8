// Layers of any rank that have no weights.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/layer.h"

namespace tideflow {

/// Maps [batch, ...] to [batch, the product of the other sizes].
class Flatten : public Layer {
 public:
  explicit Flatten(const LayerOptions& options = {}) : Layer(options) {}

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "flatten"; }
};

/// Applies a function: `Activation(tf::relu)` or `Activation("softmax")`.
class Activation : public Layer {
 public:
  explicit Activation(ActivationFunction activation, const LayerOptions& options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "activation"; }

 private:
  ActivationFunction activation_;
};

/// Marks as padding, and zeroes, the steps of [batch, time, features] at which every feature equals
/// `mask_value`.
class Masking : public Layer {
 public:
  explicit Masking(double mask_value = 0, const LayerOptions& options = {});

  double mask_value() const { return mask_value_; }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "masking"; }

 private:
  Tensor kept_steps(const Tensor& x) const;

  double mask_value_;
};

struct DropoutLayerOptions {
  /// In [0, 1).
  double rate = 0.5;
  /// The shape of the mask, which broadcasts to the input's. `kUnknown` stands for the input's size
  /// along that axis, counting from the last.
  std::optional<Ints> noise_shape{};
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// In training, zeroes each element with probability `rate` and divides the others by 1 - rate.
/// Otherwise it does nothing. It draws from the current random stream: to resume a run exactly,
/// train under a `RandomScope` and checkpoint that stream's state.
class Dropout : public Layer {
 public:
  explicit Dropout(DropoutLayerOptions options);

  const DropoutLayerOptions& options() const { return options_; }

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "dropout"; }

 private:
  DropoutLayerOptions options_;
};

}  // namespace tideflow
