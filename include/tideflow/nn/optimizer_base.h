#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/schedules.h"
#include "tideflow/runtime/config.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// What every optimizer takes. At most one kind of clipping may be set.
struct OptimizerOptions {
  LearningRate learning_rate = 0.001;
  /// Before each update a variable loses `weight_decay * learning_rate` of itself.
  std::optional<double> weight_decay{};
  /// Limits the norm of each gradient.
  std::optional<double> clipnorm{};
  /// Limits each element.
  std::optional<double> clipvalue{};
  /// Limits the norm of all gradients together.
  std::optional<double> global_clipnorm{};
  /// Keeps a moving average of each variable, in the slot "average". It replaces the variable every
  /// `ema_overwrite_frequency` updates, and in `finalize_variable_values`.
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  /// Updates only at every so many calls, with the mean of their gradients. At least 2.
  std::optional<std::int64_t> gradient_accumulation_steps{};

  Fields fields();
};

/// Updates variables from their gradients. Its own state is "iterations", "learning_rate" and the
/// slots, which are created when a variable is first seen, even during a trace.
class Optimizer : public Module {
 public:
  /// An int64 scalar that counts the updates made.
  const Variable& iterations() const { return iterations_; }

  /// Assigning to it takes effect in compiled steps too. A rate that was given as a number is
  /// float32. Throws StateError if a schedule or a function gives the rate.
  const Variable& learning_rate() const;
  bool has_learning_rate_variable() const { return rate_.variable() != nullptr; }
  /// The rate of the next step, whatever gives it.
  Tensor current_learning_rate() const;
  /// A number is assigned to `learning_rate()`. Anything else replaces it, with a warning if steps
  /// were compiled before, because those keep what they had.
  void set_learning_rate(const LearningRate& rate);

  /// Spares these variables, and those whose name, after its last slash, holds a match of one of
  /// the regular expressions. Throws StateError once the optimizer is built.
  void exclude_from_weight_decay(const Variables& variables,
                                 const std::vector<std::string>& patterns = {});
  const Variables& undecayed_variables() const { return undecayed_; }
  const std::vector<std::string>& undecayed_patterns() const { return undecayed_patterns_; }

  /// Creates the slots now.
  void build(const Variables& variables);
  /// Assigns `variables()`. Unless each has a value that fits, it throws ValueError and changes
  /// none.
  void set_weights(const Tensors& values) const;
  /// Those that it was built for or has updated, in the order of their coming.
  const Variables& trained_variables() const { return trained_; }
  bool built() const { return !trained_.empty(); }

  /// Takes one step, and then applies the variables' constraints. A variable whose gradient is
  /// undefined is left alone, with one warning that names it. Throws ValueError, and changes
  /// nothing, if no gradient is defined or one has another shape than its variable. On a replica it
  /// first sums the gradients of all.
  void apply_gradients(const Tensors& gradients, const Variables& variables);
  /// `apply_gradients(tape.gradient(loss, variables), variables)`
  void minimize(const Tensor& loss, const Variables& variables, GradientTape& tape);
  /// With `use_ema`, replaces these variables with their averages. `fit` does so as it ends.
  void finalize_variable_values(const Variables& variables);

  /// With the rate as it is now.
  Config config() const override;
  std::vector<Member> members() const override;

 protected:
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
  /// The slots that the rule keeps for each variable. They start as zeros.
  virtual std::vector<std::string> rule_slots() const { return {}; }
  /// Runs once per step before `update`, for state that all variables share.
  virtual void before_update() {}
  /// Runs first in each step.
  virtual void prepare(const Variables& variables) { build(variables); }

  std::vector<std::string> slot_names() const final;
  /// A model that holds its optimizer still has only its own weights.
  bool is_part_of_parent() const override { return false; }

 private:
  void use_rate(const LearningRate& rate);
  bool has_undecayed_name(const Variable& variable) const;
  std::vector<Update> checked_updates(const Tensors& gradients, const Variables& variables);
  /// Sums them over the replicas, and adds any `gradient_term`.
  static void complete_gradients(std::vector<Update>& updates);
  void clip(std::vector<Update>& updates) const;
  void descend(std::vector<Update> updates);
  /// Returns whether it was time to descend.
  Tensor accumulate(const std::vector<Update>& updates);
  void update_averages();

  OptimizerOptions options_;
  /// Never a number: that is put into a variable.
  LearningRate rate_ = 0.0;
  Variable iterations_;
  /// The calls since the last update, if gradients are accumulated.
  Variable accumulated_steps_;
  Variables trained_;
  /// Those that were reported for having no gradient.
  Variables reported_;
  Variables undecayed_;
  std::vector<std::string> undecayed_patterns_;
  bool was_traced_ = false;
};

/// An optimizer whose options struct has the members of `OptimizerOptions` beside its own.
template <class RuleOptions>
class StockOptimizer : public Optimizer {
 public:
  using Options = RuleOptions;

  /// As they were given.
  const Options& options() const { return options_; }
  Config config() const override { return merged(config_of(options_), Optimizer::config()); }

 protected:
  explicit StockOptimizer(const Options& options)
      : Optimizer({.learning_rate = options.learning_rate,
                   .weight_decay = options.weight_decay,
                   .clipnorm = options.clipnorm,
                   .clipvalue = options.clipvalue,
                   .global_clipnorm = options.global_clipnorm,
                   .use_ema = options.use_ema,
                   .ema_momentum = options.ema_momentum,
                   .ema_overwrite_frequency = options.ema_overwrite_frequency,
                   .gradient_accumulation_steps = options.gradient_accumulation_steps}),
        options_(options) {}

 private:
  Options options_;
};

}  // namespace tideflow
