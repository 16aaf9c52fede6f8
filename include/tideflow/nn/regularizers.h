// Penalties on weights and outputs, with Keras's names and defaults.
#pragma once

#include <string>

#include "tideflow/nn/tensor_function.h"

namespace tideflow {

/// Maps a weight or an output to a scalar that is added to the loss. By default there is none.
class Regularizer : public TensorFunction {
 public:
  using TensorFunction::TensorFunction;
  Regularizer() = default;
  /// "l1", "l2" or "l1_l2", with its defaults. Throws ValueError for any other name.
  Regularizer(const std::string& name);
  Regularizer(const char* name) : Regularizer(std::string(name)) {}
};

void read_option(const Nest& option, Regularizer& value);

namespace regularizers {

/// `l1 * sum(|x|) + l2 * sum(x * x)`. All three throw ValueError for a factor that is negative or
/// not finite.
Regularizer l1_l2(double l1 = 0.0, double l2 = 0.0);
Regularizer l1(double l1 = 0.01);
Regularizer l2(double l2 = 0.01);

}  // namespace regularizers
}  // namespace tideflow
