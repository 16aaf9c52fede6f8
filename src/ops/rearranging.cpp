#include "tideflow/ops/rearranging.h"

#include <algorithm>

#include "ops/definition.h"
#include "ops/rows.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matrices.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/sorting.h"

namespace tideflow {
namespace {

/// `indices`, once a gather has checked that they lie in [0, count).
Tensor indices_below(const Tensor& indices, const Dim& count) {
  return gather(range(count, indices.dtype()), indices);
}

Dims image_dims_for_blocks(const Tensor& images, std::int64_t block_size) {
  if (block_size < 2) throw ValueError(fmt::format("block_size is {}, below 2.", block_size));
  if (images.rank() == 4) return dims(images);
  throw ShapeError(
      fmt::format("needs [batch, height, width, channels], but got {}.", images.spec()));
}

Dim whole_blocks(const Dim& size, const Dim& block) {
  if (!size.is_known() || size.value() % block.value() == 0) return size / block;
  throw ShapeError(fmt::format("a size of {} is no multiple of {}.", size.value(), block.value()));
}

}  // namespace

Tensors dynamic_partition(const Tensor& data, const Tensor& partitions, std::int64_t count) {
  return composed("dynamic_partition", [&] {
    if (count < 1) throw ValueError(fmt::format("num_partitions is {}, below 1.", count));
    const bool is_whole = partitions.rank() == 0;
    const Tensor rows = is_whole ? expand_dims(data, 0) : data;
    const Tensor numbers = indices_below(is_whole ? expand_dims(partitions, 0) : partitions, count);
    Tensors parts;
    for (std::int64_t i = 0; i < count; ++i) parts.push_back(boolean_mask(rows, numbers == i));
    return parts;
  });
}

Tensor dynamic_stitch(const Tensors& indices, const Tensors& data) {
  return composed("dynamic_stitch", [&] {
    if (indices.empty() || indices.size() != data.size()) {
      throw ValueError(
          fmt::format("there are {} indices for {} parts.", indices.size(), data.size()));
    }
    Tensors positions;
    Tensors rows;
    for (std::size_t i = 0; i < data.size(); ++i) {
      Dims row = dims(data[i]);
      row.erase(row.begin(), row.begin() + std::min(indices[i].rank(), data[i].rank()));
      positions.push_back(reshape(indices[i], {-1, 1}));
      rows.push_back(reshape(data[i], stacked_dims(dim(positions.back(), 0), row)));
    }
    const Tensor places = concat(positions, 0);
    const Tensor values = concat(rows, 0);
    const Dims size = stacked_dims(maximum(reduce_max(places), -1) + 1, row_dims(values));
    return tensor_scatter_nd_update(zeros(size, values.dtype()), places, values);
  });
}

Tensor invert_permutation(const Tensor& x) {
  return composed("invert_permutation", [&] {
    require_index_dtype(x.spec(), "x");
    if (x.rank() != 1) throw ShapeError(fmt::format("needs a vector, but got {}.", x.spec()));
    check_true(reduce_all(sort(x) == range(dim(x, 0), x.dtype())), "x is not a permutation.");
    return cast(argsort(x), x.dtype());
  });
}

Tensor unravel_index(const Tensor& indices, const Dims& shape) {
  return composed("unravel_index", [&] {
    require_index_dtype(indices.spec(), "indices");
    Tensor rest = indices;
    Tensors coordinates(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const Tensor size = to_tensor(shape[axis], indices.dtype());
      coordinates[axis] = rest % size;
      rest = floordiv(rest, size);
    }
    check_true(reduce_all(rest == 0), "an index lies outside the shape.");
    return stack(coordinates);
  });
}

Tensor space_to_depth(const Tensor& images, std::int64_t block_size) {
  return composed("space_to_depth", [&] {
    const Dims size = image_dims_for_blocks(images, block_size);
    const Dim rows = whole_blocks(size[1], block_size);
    const Dim columns = whole_blocks(size[2], block_size);
    const Tensor blocks =
        reshape(images, {size[0], rows, block_size, columns, size[3] * block_size});
    return reshape(move_axis(blocks, 2, 3),
                   {size[0], rows, columns, size[3] * block_size * block_size});
  });
}

Tensor depth_to_space(const Tensor& images, std::int64_t block_size) {
  return composed("depth_to_space", [&] {
    const Dims size = image_dims_for_blocks(images, block_size);
    const Dim channels = whole_blocks(size[3], Dim(block_size) * block_size);
    const Tensor blocks =
        reshape(images, {size[0], size[1], size[2], block_size, channels * block_size});
    return reshape(move_axis(blocks, 3, 2),
                   {size[0], size[1] * block_size, size[2] * block_size, channels});
  });
}

Tensor set_diag(const Tensor& matrices, const Tensor& diagonal) {
  return composed("set_diag", [&] {
    const Tensor values = ensure_shape(diagonal, dims(diag_part(matrices)));
    const Tensor on_diagonal =
        eye(dim(matrices, -2), {.num_columns = dim(matrices, -1), .dtype = boolean});
    std::vector<PadWidth> widths(values.rank());
    widths.back().after = dim(matrices, -1) - dim(values, -1);
    return where(on_diagonal, expand_dims(pad(values, widths), -2), matrices);
  });
}

}  // namespace tideflow
