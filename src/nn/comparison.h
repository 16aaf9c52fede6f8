// What losses and metrics do to labels, predictions and weights before they compare them.
#pragma once

#include <cstdint>
#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Keras's guard against dividing by zero or taking its logarithm.
inline constexpr double kFuzz = 1e-7;

struct Compared {
  Tensor y_true;
  Tensor y_pred;
};

/// If one has an extra last axis of size 1, gives both the same rank, as Keras does.
Compared with_same_rank(const Tensor& y_true, const Tensor& y_pred);
/// Both as floats of the predictions' dtype, with ranks matched likewise.
Compared as_matched_floats(const Tensor& y_true, const Tensor& y_pred);
/// Itself if it has floats, and otherwise as float32.
Tensor as_floats(const Tensor& x);

/// Throws ShapeError, ending with `advice`, unless the shapes can be equal.
void require_same_shape(std::string_view op, const Compared& pair, std::string_view advice = "");
/// For scores [..., classes], labels [...] or [..., 1] of any numeric dtype as integers [...].
Tensor class_numbers(std::string_view op, const Tensor& y_true, const Tensor& scores);

/// The product of whichever of the two are defined, as `dtype`, shaped to broadcast along the later
/// axes of `values`. Undefined if neither is. Scalar values take weights of any shape.
Tensor weights_for(std::string_view op, const Tensor& values, const Tensor& sample_weight,
                   const Tensor& mask, DType dtype);

enum class LabelKind : std::uint8_t { binary, class_number, one_hot };
/// What names such as "accuracy" take the labels for.
LabelKind label_kind(const Shape& y_true, const Shape& y_pred);

}  // namespace tideflow
