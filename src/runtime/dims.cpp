#include "tideflow/runtime/dims.h"

#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"

namespace tideflow {

Dim::Dim(const Tensor& scalar) {
  if (scalar.dtype() != int32 && scalar.dtype() != int64) {
    throw DTypeError(fmt::format("A size must be int32 or int64, but got {}.", scalar.spec()));
  }
  if (scalar.rank() != 0) {
    throw ShapeError(fmt::format("A size must be a scalar, but got {}.", scalar.spec()));
  }
  if (scalar.is_symbolic()) {
    symbol_ = scalar;
  } else {
    value_ = graph::size_from(scalar.array());
  }
}

std::int64_t Dim::value() const {
  if (is_known()) return value_;
  throw StateError("This size is not known until the compiled function runs, but is needed now.");
}

Tensor Dim::tensor() const { return is_known() ? scalar(value_, int64) : symbol_; }

Dims::Dims(const Shape& shape) : Dims(shape.sizes()) {
  if (shape.is_known()) return;
  throw ShapeError(fmt::format(
      "The shape {} has an unknown size. Use dims(x) in C++, or tf.shape(x) in Python.", shape));
}

Dim dim(const Tensor& x, std::int64_t axis) {
  const std::int64_t size = x.shape()[axis];
  if (size != kUnknown) return size;
  axis = normalize_axis(axis, x.rank());
  if (!x.impl().sizes.empty()) return x.impl().sizes[axis];
  return apply(graph::kDimension, {x}, {{"axis", axis}});
}

Dims dims(const Tensor& x) {
  Dims result;
  result.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) result.push_back(dim(x, axis));
  return result;
}

}  // namespace tideflow
