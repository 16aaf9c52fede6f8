#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/affine.h"

namespace tideflow {

/// `Padding`, and one more kind.
enum class Padding1D : std::uint8_t {
  valid,
  same,
  /// Zeros go in front only, so that no output depends on a later input.
  causal,
};

struct Conv1DOptions {
  /// At least 1, and a multiple of `groups`.
  std::int64_t filters = 0;
  std::int64_t kernel_size = 0;
  std::int64_t strides = 1;
  Padding1D padding = Padding1D::valid;
  /// Only one of this and `strides` may exceed 1.
  std::int64_t dilation_rate = 1;
  /// Splits the channels into groups that each feed their own share of the filters.
  std::int64_t groups = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Maps [batch, time, channels] to [batch, new time, filters]: `activation(conv1d(x, kernel) +
/// bias)`. The first call creates "kernel" [kernel_size, channels / groups, filters] and "bias"
/// [filters]; a later call with other channels throws ShapeError.
class Conv1D : public AffineLayer {
 public:
  explicit Conv1D(Conv1DOptions options);

  const Conv1DOptions& options() const { return options_; }
  /// How many steps lie between the first input that an output reads and the last.
  std::int64_t reach() const { return (options_.kernel_size - 1) * options_.dilation_rate; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "conv1d"; }

 private:
  friend class Conv1DCell;

  std::int64_t channels() const { return kernel().shape()[1] * options_.groups; }
  /// One output [batch, filters] from the inputs that it reads, [batch, kernel_size, channels].
  Tensor output_of(const Tensor& window) const;

  Conv1DOptions options_;
};

}  // namespace tideflow
