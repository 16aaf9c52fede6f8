#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow::estimators {

struct ExtremeLearningMachineOptions {
  Fields fields();

  std::int64_t hidden_units = 256;
  /// At least 2 to classify, with labels [count] from 0. Otherwise it predicts numbers.
  std::optional<std::int64_t> num_classes{};
  /// Without classes: the targets are [count, outputs], or [count] for one.
  std::int64_t outputs = 1;
  ActivationFunction activation = "tanh";
  /// Penalises the squared output weights, against the summed squared error. Zero gives the
  /// pseudo-inverse's solution.
  double l2 = 1e-2;
  /// By default the current random stream decides.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// A random hidden layer that is never trained, under a linear one that is solved for by least
/// squares. Features are standardised first. As a layer it maps [count, features] to a score for
/// each class, or to the outputs. Memory for fitting does not grow with the count.
class ExtremeLearningMachine : public StockLayer<ExtremeLearningMachineOptions> {
 public:
  explicit ExtremeLearningMachine(ExtremeLearningMachineOptions options = {});

  /// Forgets earlier examples. Throws ValueError, and changes nothing, for a value that is not
  /// finite or a label outside the classes.
  void fit(const Tensor& features, const Tensor& targets);
  /// Adds examples, and solves for all so far. The first ones decide the standardisation.
  void partial_fit(const Tensor& features, const Tensor& targets);
  /// The int64 classes [count], or the outputs [count, outputs]. Throws StateError before a fit.
  Tensor predict(const Tensor& features);

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  std::int64_t width() const { return options().num_classes.value_or(options().outputs); }
  Tensor target_matrix(const Tensor& targets, std::int64_t count) const;
  /// With a last column of ones, for the bias.
  Tensor hidden(const Tensor& features, const Tensor& mean, const Tensor& deviation) const;
  void learn(const Tensor& features, const Tensor& targets, bool forgets);
  bool is_fitted() const;

  Variable mean_;
  Variable deviation_;
  Variable hidden_kernel_;
  Variable hidden_bias_;
  Variable output_kernel_;
  /// Over all examples, in float64: `h^T h` and `h^T targets`.
  Variable gram_;
  Variable correlation_;
};

}  // namespace tideflow::estimators
