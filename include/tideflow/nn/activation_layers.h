// Activations that have arguments or weights. Each keeps its input's shape and mask.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {

struct ReLUOptions {
  Fields fields();

  /// None of the three may be negative.
  std::optional<double> max_value{};
  double negative_slope = 0;
  double threshold = 0;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// `min(x, max_value)` above `threshold`, and `negative_slope * (x - threshold)` elsewhere.
class ReLU : public StockLayer<ReLUOptions> {
 public:
  explicit ReLU(ReLUOptions options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct LeakyReLUOptions {
  Fields fields();

  /// Not negative.
  double negative_slope = 0.3;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// x where it is positive, and `negative_slope * x` elsewhere.
class LeakyReLU : public StockLayer<LeakyReLUOptions> {
 public:
  explicit LeakyReLU(LeakyReLUOptions options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct PReLUOptions {
  Fields fields();

  Initializer alpha_initializer = initializers::zeros();
  Regularizer alpha_regularizer{};
  Constraint alpha_constraint{};
  /// Axes after the batch along which one slope serves: `Ints{1, 2}` gives one to each channel of
  /// an image. The sizes of the others must be known.
  std::optional<Ints> shared_axes{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// `LeakyReLU` with learned slopes: "alpha" has the shape of one example.
class PReLU : public StockLayer<PReLUOptions> {
 public:
  explicit PReLU(PReLUOptions options = {});

  /// Undefined until the layer is built.
  const Variable& alpha() const { return alpha_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Variable alpha_;
};

struct ELUOptions {
  Fields fields();

  double alpha = 1;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// x where it is positive, and `alpha * (exp(x) - 1)` elsewhere.
class ELU : public StockLayer<ELUOptions> {
 public:
  explicit ELU(ELUOptions options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct SoftmaxOptions {
  Fields fields();

  /// Several axes share one total.
  Axes axis = -1;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Probabilities along `axis`. The argument "mask" broadcasts to the input, and where it is false
/// the result is exactly 0. The input's own mask does the same if it covers one of the axes.
class Softmax : public StockLayer<SoftmaxOptions> {
 public:
  explicit Softmax(SoftmaxOptions options = {});

  bool takes_mask() const override { return true; }

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
