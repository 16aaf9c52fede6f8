#include "nn/axis_values.h"

#include <algorithm>

#include "runtime/apply.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Ints axes_in(const TensorSpec& input, const Axes& axes, std::string_view layer) {
  return composed(layer, [&] { return axes.resolve(input.shape.rank()); });
}

Ints axes_other_than(const Ints& axes, int rank) {
  Ints others;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

Shape shape_along(const Shape& shape, const Ints& axes) {
  Ints sizes;
  for (const std::int64_t axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

Tensor spread_along(const Tensor& values, const Tensor& x, const Ints& axes,
                    std::string_view layer) {
  if (!shape_along(x.shape(), axes).is_compatible_with(values.shape())) {
    fail<ShapeError>(layer, "it was built for the sizes {} along the axes {}, but was given {}.",
                     values.shape(), Shape(axes), x.spec());
  }
  if (axes.empty()) return values;
  Ints sizes(x.rank() - axes.front(), 1);
  if (sizes.size() == axes.size()) return values;
  for (int i = 0; i < values.rank(); ++i) sizes[axes[i] - axes.front()] = values.shape()[i];
  return reshape(values, sizes);
}

}  // namespace tideflow
