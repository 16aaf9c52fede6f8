// Limits that an optimizer puts on a weight after each update, with Keras's names and defaults.
#pragma once

#include <string>

#include "tideflow/nn/tensor_function.h"

namespace tideflow {

/// Maps a weight to an allowed value of the same spec. By default there is none.
class Constraint : public TensorFunction {
 public:
  using TensorFunction::TensorFunction;
  Constraint() = default;
  /// By Keras's name, such as "non_neg" or "MaxNorm", with its defaults. Throws ValueError, listing
  /// the names, for any other.
  Constraint(const std::string& name);
  Constraint(const char* name) : Constraint(std::string(name)) {}
};

void read_option(const Nest& option, Constraint& value);

/// Set it before the variable is trained.
void set_constraint(const Variable& variable, const Constraint& constraint);
Constraint constraint_of(const Variable& variable);

namespace constraints {

/// Sets negative elements to zero.
Constraint non_neg();
/// These three scale the vectors along `axis`: for a `Dense` kernel, the weights into each unit.
Constraint max_norm(double max_value = 2, Ints axis = {0});
Constraint unit_norm(Ints axis = {0});
/// Moves each norm the share `rate` of the way into the range.
Constraint min_max_norm(double min_value = 0, double max_value = 1, double rate = 1,
                        Ints axis = {0});

}  // namespace constraints
}  // namespace tideflow
