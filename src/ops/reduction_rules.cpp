#include "ops/reduction_rules.h"

#include <limits>

#include "ops/saved_ops.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

const OpDef kEuclideanNorm = {
    .name = "euclidean_norm",
    .infer = [](const Signature& s) -> Specs {
      require_floating(s.input(0));
      return {reduced_spec(s.input(0), s.attrs.ints("axes"))};
    },
    .gradient = [](const Backward& b) -> Gradients {
      return {multiply_no_nan(divide_no_nan(b.input(0), b.output()), b.upstream())};
    },
};

}  // namespace

TensorSpec reduced_spec(const TensorSpec& spec, const Ints& axes) {
  Ints sizes = spec.shape.sizes();
  for (const std::int64_t axis : axes) sizes[normalize_axis(axis, spec.shape.rank())] = 1;
  return {sizes, spec.dtype};
}

Tensor drop_axes(const Tensor& reduced, const Ints& axes, bool keepdims) {
  return keepdims || axes.empty() ? reduced : squeeze(reduced, axes);
}

Tensor euclidean_norm(const Tensor& x, const Ints& axes) {
  return apply(kEuclideanNorm, {x}, {{"axes", axes}});
}

Shape labelled_shape(const TensorSpec& labels, const TensorSpec& scores) {
  if (!is_integer(labels.dtype)) {
    throw DTypeError(
        fmt::format("labels must be int32, int64 or uint8, but got {}. Cast them first.", labels));
  }
  require_floating(scores);
  Ints sizes = labels.shape.sizes();
  bool fits = labels.shape.rank() + 1 == scores.shape.rank();
  for (int axis = 0; fits && axis < labels.shape.rank(); ++axis) {
    fits = may_equal(sizes[axis], scores.shape[axis]);
    sizes[axis] = merge_sizes(sizes[axis], scores.shape[axis]);
  }
  if (fits) return sizes;
  throw ShapeError(
      fmt::format("the labels {} do not match the scores {}. Labels are class numbers, so they "
                  "need the shape of the scores without its last axis.",
                  labels, scores));
}

void require_label_for_each_logit(const TensorSpec& labels, const TensorSpec& logits) {
  if (labels.shape.is_compatible_with(logits.shape)) return;
  throw ShapeError(
      fmt::format("the labels {} need the shape of the logits {}. Reshape one.", labels, logits));
}

void require_position_dtype(DType dtype, std::int64_t length) {
  if (dtype != int32 && dtype != int64) {
    throw DTypeError(fmt::format("positions are int32 or int64, not {}.", dtype));
  }
  if (dtype == int32 && length > std::numeric_limits<std::int32_t>::max()) {
    throw DTypeError(fmt::format("int32 cannot number {} positions. Ask for int64.", length));
  }
}

graph::SavedOps reduction_rules_ops() { return {{&kEuclideanNorm, 1}}; }

}  // namespace tideflow
