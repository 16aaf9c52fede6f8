// Layers whose weights come from `get_variable`, and so are shared by name.
#pragma once

#include <cstdint>
#include <string>

#include "tideflow/compat/variable_scope.h"
#include "tideflow/nn/dense.h"
#include "tideflow/ops/random.h"

namespace tideflow::v1::layers {

struct Naming {
  /// Of the variable scope. By default the kind of layer, with a number if the scope has had one.
  std::string name{};
  Reuse reuse = Reuse::inherit;

  Template scope(const std::string& kind) const {
    return Template(name.empty() ? kind : name, reuse, /*is_exact=*/!name.empty());
  }
};

/// Calls any layer in `scope`. If that builds it, it gets its weights there, and their penalties
/// join the regularization losses.
Tensor call_in(Template& scope, Layer& layer, const Tensor& inputs,
               const std::source_location& caller = std::source_location::current());

Tensor dense(const Tensor& inputs, const DenseOptions& options, const Naming& naming = {},
             const std::source_location& caller = std::source_location::current());

/// `training` is a bool scalar, which may be fed.
Tensor dropout(const Tensor& inputs, const Tensor& rate, const Tensor& training,
               const DropoutOptions& options = {}, const RandomSource& source = {});

struct BatchNormalizationOptions {
  std::int64_t axis = -1;
  double momentum = 0.99;
  double epsilon = 0.001;
  bool center = true;
  bool scale = true;
  bool trainable = true;
  Initializer beta_initializer = "zeros";
  Initializer gamma_initializer = "ones";
  Initializer moving_mean_initializer = "zeros";
  Initializer moving_variance_initializer = "ones";
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  /// As in TensorFlow's fused kernel, the moving variance of images is then the unbiased one.
  bool fused = true;
};

/// The updates of its moving statistics join `keys::kUpdateOps`, for the training step to run.
Tensor batch_normalization(const Tensor& inputs, const Tensor& training,
                           const BatchNormalizationOptions& options = {}, const Naming& naming = {},
                           const std::source_location& caller = std::source_location::current());
Tensor batch_normalization(Template& scope, const Tensor& inputs, const Tensor& training,
                           const BatchNormalizationOptions& options);

}  // namespace tideflow::v1::layers
