// What the definitions of elementwise ops share.
#pragma once

#include "ops/definition.h"
#include "tideflow/ops/math.h"

namespace tideflow {

/// For updates of variables in place.
extern const OpDef kAdd;
extern const OpDef kSubtract;

/// The shape that all inputs broadcast to.
Shape broadcast_inputs(const Signature& signature);

/// Shape rules for inputs of one dtype, which the result has too.
Specs same_floating_type(const Signature& signature);
Specs same_numeric_type(const Signature& signature);

/// The chain rule's product. A zero upstream gradient stays zero whatever the derivative, so a
/// branch that `where` did not choose adds nothing, even if it is infinite or NaN.
inline Tensor chain(const Tensor& upstream, const Tensor& derivative) {
  return multiply_no_nan(derivative, upstream);
}
/// The same for a derivative of 1 / `divisor`.
Tensor chain_over(const Tensor& upstream, const Tensor& divisor);

/// Applies an op to two operands, of which a literal takes the other's dtype.
Tensor apply_binary(const OpDef& op, const Tensor& x, const Tensor& y);

}  // namespace tideflow
