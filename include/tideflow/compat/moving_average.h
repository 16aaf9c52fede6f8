#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/compat/gradients.h"
#include "tideflow/compat/optimizers.h"

namespace tideflow::v1::train {

/// Moving averages of a graph's variables, which they start from, and tensors, which start at zero.
class ExponentialMovingAverage {
 public:
  /// A tensor or a variable.
  using Source = GradientSource;

  /// With a count n of updates, the decay is at most `(1 + n) / (10 + n)`.
  explicit ExponentialMovingAverage(Setting decay, std::optional<Setting> num_updates = {},
                                    std::string name = "ExponentialMovingAverage");

  /// An operation that moves each average towards its source.
  Operation apply(const std::vector<Source>& sources);
  /// Undefined if there is none.
  Variable average(const Source& source) const;
  std::string average_name(const Variable& variable) const;
  /// For a `Saver` that loads the averages of `averaged` into those variables themselves, and the
  /// other global variables as usual.
  std::map<std::string, Variable> variables_to_restore(
      std::optional<Variables> averaged = {}) const;

 private:
  Setting decay_;
  std::optional<Setting> num_updates_;
  std::string name_;
  std::vector<std::pair<Source, Variable>> averages_;
};

}  // namespace tideflow::v1::train
