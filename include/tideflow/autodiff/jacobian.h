// The derivative of every element of a result. Each element takes a pass over the tape, so these
// throw ShapeError if the number of passes is unknown while tracing. A source that the target does
// not depend on gives an undefined tensor.
#pragma once

#include "tideflow/autodiff/gradient_tape.h"

namespace tideflow {

/// For a target [t...] and a source [s...], the derivatives [t..., s...].
Tensor jacobian(GradientTape& tape, const Tensor& target, const Tensor& source);
Tensor jacobian(GradientTape& tape, const Tensor& target, const Variable& source);

/// For a target [batch, t...] and a source [batch, s...], each example's derivatives
/// [batch, t..., s...]. The examples must not depend on each other. They share their passes, so the
/// size of the batch may be unknown.
Tensor batch_jacobian(GradientTape& tape, const Tensor& target, const Tensor& source);

}  // namespace tideflow
