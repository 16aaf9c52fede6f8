#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// What every optimizer takes. At most one kind of clipping may be set.
struct OptimizerOptions {
  double learning_rate = 0.001;
  /// Before each update a variable loses `weight_decay * learning_rate` of itself.
  std::optional<double> weight_decay{};
  /// Limits the norm of each gradient.
  std::optional<double> clipnorm{};
  /// Limits each element.
  std::optional<double> clipvalue{};
  /// Limits the norm of all gradients together.
  std::optional<double> global_clipnorm{};
};

/// Updates variables from their gradients. Its own state is "iterations", "learning_rate" and the
/// slots, which are created when a variable is first seen, even during a trace.
class Optimizer : public Module {
 public:
  /// An int64 scalar that counts the steps taken.
  const Variable& iterations() const { return iterations_; }
  /// A float32 scalar. Assigning to it takes effect in compiled steps too.
  const Variable& learning_rate() const { return learning_rate_; }

  /// Creates the slots now.
  void build(const Variables& variables);

  /// Takes one step. A variable whose gradient is undefined is left alone, with one warning that
  /// names it. Throws ValueError, and changes nothing, if no gradient is defined or one has another
  /// shape than its variable.
  void apply_gradients(const Tensors& gradients, const Variables& variables);
  /// `apply_gradients(tape.gradient(loss, variables), variables)`
  void minimize(const Tensor& loss, const Variables& variables, GradientTape& tape);

 protected:
  /// A model that holds its optimizer still has only its own weights.
  bool is_part_of_parent() const override { return false; }

  /// Throws ValueError for an option outside its range.
  explicit Optimizer(const OptimizerOptions& options);

  struct Update {
    Variable variable;
    /// Clipped, and of the variable's spec.
    Tensor gradient;
  };
  /// The rule. It is called once per step for each dtype among the variables, with the rate in that
  /// dtype, and before `iterations` counts the step.
  virtual void update(const std::vector<Update>& updates, const Tensor& learning_rate) = 0;

  std::string default_name() const override { return "optimizer"; }

 private:
  std::vector<Update> checked_updates(const Tensors& gradients, const Variables& variables);
  void clip(std::vector<Update>& updates) const;

  OptimizerOptions options_;
  Variable iterations_;
  Variable learning_rate_;
  /// Those that were reported for having no gradient.
  Variables reported_;
};

struct SGDOptions {
  double learning_rate = 0.01;
  /// In [0, 1].
  double momentum = 0.0;
  bool nesterov = false;
  /// See `OptimizerOptions`.
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Gradient descent: `w -= rate * g`, which for a sparse gradient touches only its rows.
/// With momentum, `m = momentum * m - rate * g` and `w += m`, or Nesterov's
/// `w += momentum * m - rate * g`. The slot is "momentum".
class SGD : public Optimizer {
 public:
  explicit SGD(const SGDOptions& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> slot_names() const override;
  std::string default_name() const override { return "sgd"; }

 private:
  double momentum_;
  bool nesterov_;
};

struct AdamOptions {
  double learning_rate = 0.001;
  /// Both in [0, 1).
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  /// Divides by the largest `v` so far.
  bool amsgrad = false;
  /// See `OptimizerOptions`.
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Adam in Keras's form. With `m` and `v` the moving averages of `g` and `g * g`, step t is
/// `w -= rate * sqrt(1 - beta_2^t) / (1 - beta_1^t) * m / (sqrt(v) + epsilon)`.
/// The slots are "momentum", "velocity" and, with `amsgrad`, "velocity_hat".
class Adam : public Optimizer {
 public:
  explicit Adam(const AdamOptions& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> slot_names() const override;
  std::string default_name() const override { return "adam"; }

 private:
  double beta_1_;
  double beta_2_;
  double epsilon_;
  bool amsgrad_;
};

/// By Keras's name, such as "adam" or "SGD", with its defaults. Throws ValueError, listing the
/// names, for any other.
Ref<Optimizer> make_optimizer(const std::string& name);

}  // namespace tideflow
