// First values for weights, with Keras's names and defaults.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/runtime/config.h"

namespace tideflow {

/// Makes a tensor of a given spec.
class Initializer {
 public:
  using Body = std::function<Tensor(const TensorSpec&)>;

  /// Zeros.
  Initializer() : Initializer("zeros") {}
  /// By Keras's name, such as "zeros", "he_normal" or "GlorotUniform", with its defaults. Throws
  /// ValueError, listing the names, for any other.
  Initializer(const std::string& name);
  Initializer(const char* name) : Initializer(std::string(name)) {}
  template <class F>
    requires(!std::same_as<F, Initializer> && std::invocable<F&, const TensorSpec&>)
  Initializer(F function) : function_(std::move(function)) {}
  /// `option` is what `read_option` would make it from.
  Initializer(Body function, Nest option)
      : function_(std::move(function)), option_(std::move(option)) {}

  /// Throws ShapeError or DTypeError if the function returns another spec.
  Tensor operator()(const TensorSpec& spec) const;

  friend Nest to_option(const Initializer& value);
  friend void read_option(const Nest& option, Initializer& value);

 private:
  Body function_;
  Nest option_;
};

namespace initializers {

/// With a seed, an initialiser gives the same values at every call. Without one it draws from the
/// thread's random stream.
using Seed = std::optional<std::int64_t>;

Initializer zeros();
Initializer ones();
/// `value` is broadcast to the shape.
Initializer constant(Tensor value);
/// `gain` on the diagonal of a matrix. Throws ShapeError for another rank.
Initializer identity(double gain = 1.0);

Initializer random_uniform(double minval = -0.05, double maxval = 0.05, Seed seed = {});
Initializer random_normal(double mean = 0.0, double stddev = 0.05, Seed seed = {});
/// Never further than two `stddev` from the mean.
Initializer truncated_normal(double mean = 0.0, double stddev = 0.05, Seed seed = {});

struct VarianceScalingOptions {
  Fields fields();

  double scale = 1.0;
  /// "fan_in", "fan_out" or "fan_avg".
  std::string mode = "fan_in";
  /// "truncated_normal", "untruncated_normal" or "uniform".
  std::string distribution = "truncated_normal";
  Seed seed{};
};

/// Values of mean 0 and variance `scale / fan`, for kernels shaped [..., inputs, outputs]. Throws
/// ValueError for an unknown mode or distribution, or a scale that is not positive.
Initializer variance_scaling(const VarianceScalingOptions& options = {});

/// Variance 2 / (fan_in + fan_out).
Initializer glorot_uniform(Seed seed = {});
Initializer glorot_normal(Seed seed = {});
/// Variance 2 / fan_in.
Initializer he_uniform(Seed seed = {});
Initializer he_normal(Seed seed = {});
/// Variance 1 / fan_in.
Initializer lecun_uniform(Seed seed = {});
Initializer lecun_normal(Seed seed = {});

/// `gain` times a random matrix whose rows or columns, whichever are fewer, are orthonormal. The
/// last axis gives its columns and the others its rows. Throws ShapeError for a rank below 2.
Initializer orthogonal(double gain = 1.0, Seed seed = {});

}  // namespace initializers
}  // namespace tideflow
