// TensorFlow 1's optimizers, whose formulas, defaults and variable names differ from Keras's.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/compat/graph.h"

namespace tideflow::v1::train {

/// A number, or a scalar tensor, variable or function that gives one at each step.
class Setting {
 public:
  Setting(double number) : Setting(Tensor(number)) {}
  Setting(Tensor tensor) : get_([tensor = std::move(tensor)] { return tensor; }) {}
  Setting(Variable variable)
      : get_([variable = std::move(variable)] { return variable.value(); }) {}
  template <std::invocable F>
  Setting(F function) : get_(std::move(function)) {}

  Tensor operator()() const { return get_(); }

 private:
  std::function<Tensor()> get_;
};

/// A gradient is undefined where the loss does not depend on the variable.
using GradientsAndVariables = std::vector<std::pair<Tensor, Variable>>;

struct MinimizeOptions {
  /// Gains 1 after each update.
  Variable global_step{};
  /// By default the graph's trainable variables.
  std::optional<Variables> var_list{};
  Tensor grad_loss{};
  /// Of the operation. By default the optimizer's.
  std::string name{};
};

/// Copies are the same optimizer. Outside a graph, `apply_gradients` takes its step at once.
class Optimizer {
 public:
  /// How one variable and its slots change.
  struct Rule {
    struct Slot {
      std::string name;
      double initial = 0;
    };

    std::string name;
    std::vector<Setting> settings;
    std::vector<Slot> slots;
    /// `state` is the variable and then its slots. `numbers` are the settings, and then the powers.
    std::function<void(Tensors& state, const Tensor& gradient, const Tensors& numbers)> update;
    /// The variables that hold a setting to the power of the step's number, and which setting.
    std::vector<std::pair<std::string, std::size_t>> powers{};
    /// Whether the gradient of a `gather` changes only the rows that were read.
    bool is_lazy = true;
  };

  explicit Optimizer(Rule rule);

  Operation minimize(const Tensor& loss, const MinimizeOptions& options = {}) const;
  /// Its two halves. The second throws ValueError if no gradient is defined.
  static GradientsAndVariables compute_gradients(const Tensor& loss,
                                                 const std::optional<Variables>& var_list = {},
                                                 const Tensor& grad_loss = {});
  Operation apply_gradients(const GradientsAndVariables& pairs, const Variable& global_step = {},
                            const std::string& name = {}) const;

  const std::string& name() const;
  std::vector<std::string> slot_names() const;
  /// Undefined if there is none.
  Variable slot(const Variable& variable, std::string_view name) const;
  /// Those that it has made, by name.
  Variables variables() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

Optimizer gradient_descent(const Setting& learning_rate,
                           const std::string& name = "GradientDescent");

struct MomentumOptions {
  bool use_nesterov = false;
  std::string name = "Momentum";
};
Optimizer momentum(const Setting& learning_rate, const Setting& momentum,
                   const MomentumOptions& options = {});

struct AdamOptions {
  Setting beta1 = 0.9;
  Setting beta2 = 0.999;
  Setting epsilon = 1e-8;
  std::string name = "Adam";
};
Optimizer adam(const Setting& learning_rate = 0.001, const AdamOptions& options = {});

struct RMSPropOptions {
  Setting decay = 0.9;
  Setting momentum = 0.0;
  Setting epsilon = 1e-10;
  bool centered = false;
  std::string name = "RMSProp";
};
Optimizer rmsprop(const Setting& learning_rate, const RMSPropOptions& options = {});

struct AdagradOptions {
  double initial_accumulator_value = 0.1;
  std::string name = "Adagrad";
};
Optimizer adagrad(const Setting& learning_rate, const AdagradOptions& options = {});

struct AdadeltaOptions {
  Setting rho = 0.95;
  Setting epsilon = 1e-8;
  std::string name = "Adadelta";
};
Optimizer adadelta(const Setting& learning_rate = 0.001, const AdadeltaOptions& options = {});

struct FtrlOptions {
  Setting learning_rate_power = -0.5;
  double initial_accumulator_value = 0.1;
  Setting l1_regularization_strength = 0.0;
  Setting l2_regularization_strength = 0.0;
  std::string name = "Ftrl";
};
Optimizer ftrl(const Setting& learning_rate, const FtrlOptions& options = {});

}  // namespace tideflow::v1::train
