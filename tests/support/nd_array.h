// Plain arrays for writing slow, obvious references, and seeded inputs to give them.
#pragma once

#include <cstdint>
#include <vector>

#include "tideflow/runtime/tensor.h"

namespace tideflow::testing {

/// Row-major doubles.
///
///     NdArray transposed(Shape{x.shape[1], x.shape[0]});
///     for (const Ints& i : indices_of(x.shape)) transposed.at({i[1], i[0]}) = x.at(i);
struct NdArray {
  explicit NdArray(Shape shape, double fill = 0);
  /// The elements of a tensor of numbers or bools.
  static NdArray of(const Tensor& tensor);

  /// Throws std::out_of_range unless the index has an entry inside each axis.
  double& at(const Ints& index);
  double at(const Ints& index) const;
  /// The element that broadcasting puts at `index` of a larger shape.
  double broadcast_at(const Ints& index) const;

  /// Integers are rounded towards zero, and any number but zero is true.
  Tensor to_tensor(DType dtype) const;

  Shape shape;
  std::vector<double> values;
};

using NdArrays = std::vector<NdArray>;

/// Every index of `shape` in row-major order. A scalar has one, which is empty.
std::vector<Ints> indices_of(const Shape& shape);

struct Range {
  double low = -2;
  double high = 2;
};

/// Uniform in [low, high), and independent of the library's random ops. Integers are rounded down,
/// and for uint8 the range starts at 0 or above. Bools ignore the range.
Tensor random_tensor(const Shape& shape, DType dtype = float32, std::uint64_t seed = 0,
                     Range range = {});

}  // namespace tideflow::testing
