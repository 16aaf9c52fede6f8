#include "nn/comparison.h"

#include "nn/masking.h"
#include "ops/definition.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

bool has_extra_column(const Tensor& x, const Tensor& other) {
  return x.rank() == other.rank() + 1 && x.shape()[-1] == 1;
}

Tensor along_leading_axes(std::string_view op, std::string_view role, Tensor weights,
                          const Tensor& values) {
  if (weights.rank() == 0 || values.rank() == 0) return weights;
  const Shape given = weights.shape();
  if (has_extra_column(weights, values)) weights = squeeze(weights, {-1});
  bool fits = weights.rank() <= values.rank();
  for (int axis = 0; fits && axis < weights.rank(); ++axis) {
    fits = weights.shape()[axis] == 1 || may_equal(weights.shape()[axis], values.shape()[axis]);
  }
  if (!fits) {
    fail<ShapeError>(op, "{} has the shape {}, but needs the leading axes of the values, {}.", role,
                     given, values.shape());
  }
  return with_trailing_axes(weights, values.rank());
}

}  // namespace

Compared with_same_rank(const Tensor& y_true, const Tensor& y_pred) {
  if (has_extra_column(y_pred, y_true)) {
    // A masked sequence needs a value for each step, so its last axis must not become time.
    const bool expands = y_true.rank() == 1 || mask_of(y_pred).defined();
    return expands ? Compared{expand_dims(y_true, -1), y_pred}
                   : Compared{y_true, squeeze(y_pred, {-1})};
  }
  if (!has_extra_column(y_true, y_pred)) return {y_true, y_pred};
  return y_pred.rank() == 1 ? Compared{y_true, expand_dims(y_pred, -1)}
                            : Compared{squeeze(y_true, {-1}), y_pred};
}

Tensor as_floats(const Tensor& x) { return cast(x, is_floating(x.dtype()) ? x.dtype() : float32); }

Compared as_matched_floats(const Tensor& y_true, const Tensor& y_pred) {
  const Compared pair = with_same_rank(y_true, y_pred);
  const Tensor predictions = as_floats(pair.y_pred);
  return {cast(pair.y_true, predictions.dtype()), predictions};
}

void require_same_shape(std::string_view op, const Compared& pair, std::string_view advice) {
  if (pair.y_true.shape().is_compatible_with(pair.y_pred.shape())) return;
  fail<ShapeError>(op, "the labels {} need the shape of the predictions {}.{}{}",
                   pair.y_true.shape(), pair.y_pred.shape(), advice.empty() ? "" : " ", advice);
}

Tensor class_numbers(std::string_view op, const Tensor& y_true, const Tensor& scores) {
  const bool is_column =
      y_true.rank() == scores.rank() && y_true.rank() > 0 && may_equal(y_true.shape()[-1], 1);
  const Tensor labels = is_column ? squeeze(y_true, {-1}) : y_true;
  if (scores.rank() == 0 ||
      !labels.shape().is_compatible_with(Ints(scores.shape().begin(), scores.shape().end() - 1))) {
    fail<ShapeError>(op,
                     "the labels {} need one class number for each row of the predictions {}. For "
                     "one-hot labels, use the form without \"sparse\".",
                     y_true.shape(), scores.shape());
  }
  return cast(labels, labels.dtype() == int32 || labels.dtype() == uint8 ? int32 : int64);
}

Tensor weights_for(std::string_view op, const Tensor& values, const Tensor& sample_weight,
                   const Tensor& mask, DType dtype) {
  Tensor weights;
  if (sample_weight.defined()) {
    weights = along_leading_axes(op, "sample_weight", cast(sample_weight, dtype), values);
  }
  if (!mask.defined()) return weights;
  Tensor kept = along_leading_axes(op, "the mask", cast(cast(mask, boolean), dtype), values);
  if (!weights.defined()) return kept;
  // Scalar values have given the two no common rank.
  if (weights.rank() < kept.rank())
    weights = along_leading_axes(op, "sample_weight", weights, kept);
  return weights * kept;
}

LabelKind label_kind(const Shape& y_true, const Shape& y_pred) {
  if (y_pred.rank() < 2 || y_pred[-1] == 1) return LabelKind::binary;
  const bool is_sparse = y_true.rank() < y_pred.rank() || y_true[-1] == 1;
  return is_sparse ? LabelKind::class_number : LabelKind::one_hot;
}

}  // namespace tideflow
