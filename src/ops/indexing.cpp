#include "tideflow/ops/indexing.h"

#include "ops/definition.h"
#include "ops/gather_scatter.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// (mask) {shape}: the coordinates of the true elements, whose number is the first size.
const OpDef kTrueCoordinates = {
    .name = "true_coordinates",
    .infer = [](const Signature& use) -> Specs {
      const Shape shape = use.attrs.shape("shape");
      require_sound_use(use.dtype(0) == boolean &&
                        shape.is_compatible_with({kUnknown, use.shape(0).rank()}));
      return {{shape, int64}};
    },
};

Tensor scatter_nd_into(std::string_view op, const Tensor& tensor, const Tensor& indices,
                       const Tensor& updates, Combine combine) {
  return composed(
      op, [&] { return scatter_at(tensor, indices, updates, {.coordinates = true}, combine); });
}

}  // namespace

Tensor gather(const Tensor& params, const Tensor& indices, const GatherOptions& options) {
  return composed("gather", [&] {
    const bool from_end = options.batch_dims < 0 && options.batch_dims >= -indices.rank();
    const std::int64_t batch_dims = options.batch_dims + (from_end ? indices.rank() : 0);
    const std::int64_t axis =
        options.axis ? normalize_axis(*options.axis, params.rank()) : batch_dims;
    return gather_at(params, indices, {.axis = axis, .batch_dims = batch_dims});
  });
}

Tensor gather_nd(const Tensor& params, const Tensor& indices, std::int64_t batch_dims) {
  return composed("gather_nd", [&] {
    return gather_at(params, indices,
                     {.axis = batch_dims, .batch_dims = batch_dims, .coordinates = true});
  });
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  return composed("take_along_axis", [&] {
    if (indices.rank() != x.rank()) {
      throw ShapeError(
          fmt::format("{} and indices {} must have the same rank.", x.spec(), indices.spec()));
    }
    axis = normalize_axis(axis, x.rank());
    const Tensor rows = move_axis(x, axis, -1);
    const Tensor picks = move_axis(wrap_indices(indices, dim(x, axis), axis), axis, -1);
    const auto batch_of = [](const Tensor& tensor) {
      Dims batch = dims(tensor);
      batch.pop_back();
      return batch;
    };
    const Dims batch = broadcast_dims(batch_of(rows), batch_of(picks));
    const auto over_batch = [&](const Tensor& tensor) {
      Dims shape = batch;
      shape.push_back(dim(tensor, -1));
      return broadcast_to(tensor, shape);
    };
    const Addressing by_row = {.axis = x.rank() - 1, .batch_dims = x.rank() - 1};
    return move_axis(gather_at(over_batch(rows), over_batch(picks), by_row), -1, axis);
  });
}

Tensor boolean_mask(const Tensor& x, const Tensor& mask, std::int64_t axis) {
  return composed("boolean_mask", [&] {
    axis = normalize_axis(axis, x.rank());
    return gather_at(x, mask_coordinates(mask, dims(x), static_cast<int>(axis)),
                     {.axis = axis, .coordinates = true});
  });
}

Tensor mask_coordinates(const Tensor& mask, const Dims& shape, int axis) {
  if (mask.dtype() != boolean) {
    throw DTypeError(fmt::format("a mask must be bool, but got {}.", mask.spec()));
  }
  bool fits = mask.rank() > 0 && axis + mask.rank() <= shape.size();
  Dims covered;
  for (int offset = 0; fits && offset < mask.rank(); ++offset) {
    covered.push_back(shape[axis + offset]);
  }
  if (!fits || !mask.shape().is_compatible_with(static_shape(covered))) {
    throw ShapeError(fmt::format("the mask {} must match one or more axes of {}, from axis {} on.",
                                 mask.spec(), static_shape(shape), axis));
  }
  return where(ensure_shape(mask, covered));
}

Tensor where(const Tensor& condition) {
  return composed("where", [&] {
    const Tensor mask = cast(condition, boolean);
    const Dims shape = {reduce_sum(cast(mask, int64)), mask.rank()};
    return apply(kTrueCoordinates, {mask}, {{"shape", shape}});
  });
}

Unique unique(const Tensor& x, DType index_dtype) {
  return composed("unique", [&]() -> Unique {
    require_index_dtype({{}, index_dtype}, "the indices");
    const Tensor firsts = first_occurrences(x);
    const Tensor is_first = equal(firsts, positions(dim(x, 0)));
    const Tensor places = cumsum(cast(is_first, index_dtype), 0, {.exclusive = true});
    return {boolean_mask(x, is_first), gather(places, firsts)};
  });
}

Tensor tensor_scatter_nd_update(const Tensor& tensor, const Tensor& indices,
                                const Tensor& updates) {
  return scatter_nd_into("tensor_scatter_nd_update", tensor, indices, updates, Combine::update);
}

Tensor tensor_scatter_nd_add(const Tensor& tensor, const Tensor& indices, const Tensor& updates) {
  return scatter_nd_into("tensor_scatter_nd_add", tensor, indices, updates, Combine::add);
}

Tensor tensor_scatter_nd_sub(const Tensor& tensor, const Tensor& indices, const Tensor& updates) {
  return scatter_nd_into("tensor_scatter_nd_sub", tensor, indices, updates, Combine::subtract);
}

Tensor tensor_scatter_nd_max(const Tensor& tensor, const Tensor& indices, const Tensor& updates) {
  return scatter_nd_into("tensor_scatter_nd_max", tensor, indices, updates, Combine::max);
}

Tensor tensor_scatter_nd_min(const Tensor& tensor, const Tensor& indices, const Tensor& updates) {
  return scatter_nd_into("tensor_scatter_nd_min", tensor, indices, updates, Combine::min);
}

Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Dims& shape) {
  return composed("scatter_nd", [&] {
    if (updates.dtype() != boolean) {
      return tensor_scatter_nd_add(zeros(shape, updates.dtype()), indices, updates);
    }
    // The sum of bools is their "or".
    return cast(tensor_scatter_nd_max(zeros(shape, uint8), indices, cast(updates, uint8)), boolean);
  });
}

graph::SavedOps indexing_ops() { return {{&kTrueCoordinates, 1}}; }

}  // namespace tideflow
