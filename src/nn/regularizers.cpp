#include "tideflow/nn/regularizers.h"

#include <cmath>

#include "nn/class_table.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace regularizers {
namespace {

TensorFunction::Body penalty(double l1, double l2) {
  for (const double factor : {l1, l2}) {
    if (std::isfinite(factor) && factor >= 0) continue;
    fail<ValueError>("regularizer", "a factor must be finite and not negative, but is {}.", factor);
  }
  return [l1, l2](const Tensor& x) {
    if (l2 == 0) return l1 * reduce_sum(abs(x));
    const Tensor squares = l2 * reduce_sum(square(x));
    return l1 == 0 ? squares : l1 * reduce_sum(abs(x)) + squares;
  };
}

Regularizer one_norm_from(const ClassConfig& wanted) {
  const bool is_l1 = wanted.class_name == "L1";
  double factor = 0.01;
  read_config(wanted.class_name, wanted.config, {{is_l1 ? "l1" : "l2", factor}});
  return is_l1 ? l1(factor) : l2(factor);
}

Regularizer both_norms_from(const ClassConfig& wanted) {
  double absolute = 0;
  double squared = 0;
  read_config(wanted.class_name, wanted.config, {{"l1", absolute}, {"l2", squared}});
  return l1_l2(absolute, squared);
}

Regularizer regularizer_from(ClassConfig wanted) {
  if (wanted.class_name == "l1_l2") wanted.class_name = "L1L2";
  return make_from_table<Regularizer>(
      "regularizer", wanted,
      {{"L1", one_norm_from}, {"L2", one_norm_from}, {"L1L2", both_norms_from}});
}

}  // namespace

Regularizer l1_l2(double l1, double l2) {
  return {penalty(l1, l2), described("L1L2", {{"l1", l1}, {"l2", l2}})};
}
Regularizer l1(double l1) { return {penalty(l1, 0), described("L1", {{"l1", l1}})}; }
Regularizer l2(double l2) { return {penalty(0, l2), described("L2", {{"l2", l2}})}; }

}  // namespace regularizers

Regularizer::Regularizer(const std::string& name)
    : Regularizer(regularizers::regularizer_from({name})) {}

void read_option(const Nest& option, Regularizer& value) {
  if (option.is_none() || object_of(option)) {
    return read_option(option, static_cast<TensorFunction&>(value));
  }
  value = regularizers::regularizer_from(class_config_of(option));
}

}  // namespace tideflow
