// For layers that keep a value for each position along some axes of their input.
#pragma once

#include <string_view>

#include "tideflow/ops/reductions.h"

namespace tideflow {

/// `axes` of `input`, from the front and ascending. Errors lead with `layer`.
Ints axes_in(const TensorSpec& input, const Axes& axes, std::string_view layer);
/// Those of a tensor of this rank that are not among `axes`.
Ints axes_other_than(const Ints& axes, int rank);
Shape shape_along(const Shape& shape, const Ints& axes);

/// `values`, shaped to broadcast along the ascending `axes` of `x`. Throws ShapeError unless they
/// have its sizes there.
Tensor spread_along(const Tensor& values, const Tensor& x, const Ints& axes,
                    std::string_view layer);

}  // namespace tideflow
