#include "tideflow/nn/constraints.h"

#include "nn/class_table.h"
#include "runtime/variable_state.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace constraints {
namespace {

/// Keras's guard against a norm of zero.
constexpr double kNormEpsilon = 1e-7;

TensorFunction::Body scaled_to(const Ints& axis, const TensorFunction::Body& wanted_norm) {
  return [=](const Tensor& w) {
    const Tensor norms = sqrt(reduce_sum(square(w), axis, /*keepdims=*/true));
    return w * (wanted_norm(norms) / (kNormEpsilon + norms));
  };
}

Constraint non_neg_from(const ClassConfig& wanted) {
  read_config(wanted.class_name, wanted.config, {});
  return non_neg();
}

Constraint max_norm_from(const ClassConfig& wanted) {
  double max_value = 2;
  Ints axis = {0};
  read_config(wanted.class_name, wanted.config, {{"max_value", max_value}, {"axis", axis}});
  return max_norm(max_value, axis);
}

Constraint unit_norm_from(const ClassConfig& wanted) {
  Ints axis = {0};
  read_config(wanted.class_name, wanted.config, {{"axis", axis}});
  return unit_norm(axis);
}

Constraint min_max_norm_from(const ClassConfig& wanted) {
  double min_value = 0;
  double max_value = 1;
  double rate = 1;
  Ints axis = {0};
  read_config(wanted.class_name, wanted.config,
              {{"min_value", min_value}, {"max_value", max_value}, {"rate", rate}, {"axis", axis}});
  return min_max_norm(min_value, max_value, rate, axis);
}

Constraint constraint_from(const ClassConfig& wanted) {
  return make_from_table<Constraint>("constraint", wanted,
                                     {{"NonNeg", non_neg_from},
                                      {"MaxNorm", max_norm_from},
                                      {"UnitNorm", unit_norm_from},
                                      {"MinMaxNorm", min_max_norm_from}});
}

}  // namespace

Constraint non_neg() {
  return {[](const Tensor& w) { return maximum(w, 0); }, described("NonNeg", {})};
}

Constraint max_norm(double max_value, Ints axis) {
  return {scaled_to(axis, [=](const Tensor& norms) { return minimum(norms, max_value); }),
          described("MaxNorm", {{"max_value", max_value}, {"axis", axis}})};
}

Constraint unit_norm(Ints axis) {
  return {scaled_to(axis, [](const Tensor&) { return Tensor(1); }),
          described("UnitNorm", {{"axis", axis}})};
}

Constraint min_max_norm(double min_value, double max_value, double rate, Ints axis) {
  const auto wanted_norm = [=](const Tensor& norms) {
    return rate * minimum(maximum(norms, min_value), max_value) + (1 - rate) * norms;
  };
  return {scaled_to(axis, wanted_norm), described("MinMaxNorm", {{"min_value", min_value},
                                                                 {"max_value", max_value},
                                                                 {"rate", rate},
                                                                 {"axis", axis}})};
}

}  // namespace constraints

Constraint::Constraint(const std::string& name)
    : Constraint(constraints::constraint_from({name})) {}

void read_option(const Nest& option, Constraint& value) {
  if (option.is_none() || object_of(option)) {
    return read_option(option, static_cast<TensorFunction&>(value));
  }
  value = constraints::constraint_from(class_config_of(option));
}

void set_constraint(const Variable& variable, const Constraint& constraint) {
  variable.state()->constraint = constraint ? TensorFunction::Body(constraint) : nullptr;
}

Constraint constraint_of(const Variable& variable) { return {variable.state()->constraint, {}}; }

}  // namespace tideflow
