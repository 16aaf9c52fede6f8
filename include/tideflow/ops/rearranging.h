// Moving elements to places that indices or a block size decide. Shapes that do not fit throw
// ShapeError, and an index outside its range IndexError.
#pragma once

#include <cstdint>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Result i has the parts of `data` whose entry in `partitions`, which covers its leading axes, is
/// i.
Tensors dynamic_partition(const Tensor& data, const Tensor& partitions, std::int64_t count);
/// The inverse: row `indices[m][i]` of the result is `data[m][i]`. The last of equal indices wins.
Tensor dynamic_stitch(const Tensors& indices, const Tensors& data);

/// The vector y with `y[x[i]] = i`. Throws ValueError unless `x` is a permutation.
Tensor invert_permutation(const Tensor& x);
/// The coordinates of flat positions in a tensor of this shape, along a new first axis.
Tensor unravel_index(const Tensor& indices, const Dims& shape);

/// Maps [batch, height, width, channels] to [batch, height / size, width / size, channels * size²].
Tensor space_to_depth(const Tensor& images, std::int64_t block_size);
/// The inverse.
Tensor depth_to_space(const Tensor& images, std::int64_t block_size);

/// The matrices [..., n, n] with `diagonal` [..., n] as their main diagonal.
Tensor set_diag(const Tensor& matrices, const Tensor& diagonal);

}  // namespace tideflow
