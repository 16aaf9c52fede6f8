#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tideflow/runtime/module.h"

namespace tideflow {

struct ExponentialMovingAverageOptions {
  /// A variable is read at each update.
  using Number = std::variant<double, Variable>;

  /// The share of its old value that an average keeps, in [0, 1].
  Number decay = 0.999;
  /// With a count n, such as an optimizer's `iterations()`, the decay is at most
  /// `(1 + n) / (10 + n)`, so that early averages keep up.
  std::optional<Number> num_updates{};
  /// As in TensorFlow, an average starts from its variable, not from zero, so this finds nothing to
  /// correct. It gives a warning that says so.
  bool zero_debias = false;
  std::string name = "ExponentialMovingAverage";
};

/// Keeps a moving average of each variable that it is applied to, in the slot "average". A
/// checkpoint that holds both this and a variable saves its average.
class ExponentialMovingAverage : public Module {
 public:
  /// Throws ValueError for a decay outside [0, 1] or a negative count.
  explicit ExponentialMovingAverage(ExponentialMovingAverageOptions options = {});

  /// Moves each average towards its variable. A new one starts as a copy, even during a trace.
  /// Throws DTypeError, and changes nothing, unless all are floating-point.
  void apply(const Variables& variables);
  /// Undefined if there is none.
  Variable average(const Variable& variable) const;

 protected:
  std::vector<std::string> slot_names() const override;
  /// A model that holds its averages still has only its own weights.
  bool is_part_of_parent() const override { return false; }

 private:
  ExponentialMovingAverageOptions options_;
};

}  // namespace tideflow
