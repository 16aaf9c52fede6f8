#include "tideflow/ops/creation.h"

#include <algorithm>
#include <cstring>

#include "ops/definition.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

/// (start, limit, delta) -> how many elements that range has.
const OpDef kRangeSize = {
    .name = "range_size",
    .effect = Effect::validates,
    .infer = [](const Signature& /*use*/) -> Specs { return {{{}, int64}}; },
};

/// (start, delta) {shape}
const OpDef kRange = {
    .name = "range",
    .infer = [](const Signature& use) -> Specs {
      require_numeric(use.input(0));
      require_same_dtype(use.input(0), use.input(1));
      return {{use.attrs.shape("shape"), use.dtype(0)}};
    },
};

Tensor zero(DType dtype) {
  Array value({{}, dtype});
  if (dtype != DType::string) std::memset(value.mutable_data(), 0, size_of(dtype));
  return Tensor(std::move(value));
}

Tensor one(DType dtype) {
  if (dtype == DType::string) throw DTypeError("a string cannot be one.");
  return dtype == boolean ? constant({true}, {}) : scalar(1, dtype);
}

DType widest_dtype(const Tensors& bounds) {
  DType widest = int32;
  for (const DType candidate : {int64, float32, float64}) {
    for (const Tensor& bound : bounds) widest = bound.dtype() == candidate ? candidate : widest;
  }
  return widest;
}

/// A bound that has data keeps it, so that the range has a known size while tracing.
Tensor bound_as(const Tensor& bound, DType dtype) {
  if (bound.is_symbolic()) return cast(bound, dtype);
  return Tensor(bound.adapted_to(dtype).array().converted(dtype));
}

Dim range_size(Tensors bounds, DType dtype) {
  bool is_symbolic = false;
  for (Tensor& bound : bounds) {
    bound = bound_as(bound, is_floating(dtype) ? dtype : int64);
    is_symbolic = is_symbolic || bound.is_symbolic();
  }
  if (is_symbolic) return apply(kRangeSize, bounds);
  const EagerScope now;
  return apply(kRangeSize, bounds);
}

/// Integers in a dtype that can hold any position that they are compared with.
Tensor comparable(const Tensor& integers, std::string_view role) {
  if (!is_integer(integers.dtype())) {
    throw DTypeError(fmt::format("{} must be integers, but got {}.", role, integers.spec()));
  }
  return integers.dtype() == uint8 ? cast(integers, int32) : integers;
}

DType one_hot_dtype(const OneHotOptions& options) {
  if (options.dtype) return *options.dtype;
  Tensors given = {options.on_value, options.off_value};
  std::erase_if(given, [](const Tensor& value) { return !value.defined(); });
  return given.empty() ? float32 : adapt_literals(given)[0].dtype();
}

Tensor one_hot_value(const Tensor& given, DType dtype, Tensor (*fallback)(DType)) {
  if (!given.defined()) return fallback(dtype);
  require_scalar(given.spec(), "an on or off value");
  Tensor value = given.adapted_to(dtype);
  require_same_dtype(value.spec(), {{}, dtype});
  return value;
}

}  // namespace

Tensor zeros(const Dims& shape, DType dtype) {
  return composed("zeros", [&] { return broadcast_to(zero(dtype), shape); });
}

Tensor ones(const Dims& shape, DType dtype) {
  return composed("ones", [&] { return broadcast_to(one(dtype), shape); });
}

Tensor fill(const Dims& shape, const Tensor& value) {
  return composed("fill", [&] {
    require_scalar(value.spec(), "the value");
    return broadcast_to(value, shape);
  });
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) {
  return zeros(dims(x), dtype.value_or(x.dtype()));
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype) {
  return ones(dims(x), dtype.value_or(x.dtype()));
}

Tensor positions(const Dim& count, DType dtype) {
  return apply(kRange, {zero(dtype), one(dtype)}, {{"shape", Dims{count}}});
}

Tensor range(const Tensor& start, const Tensor& limit, const Tensor& delta,
             std::optional<DType> dtype) {
  return composed("range", [&] {
    const Tensors bounds = {start, limit, delta};
    const DType result = dtype.value_or(widest_dtype(bounds));
    if (!is_numeric(result) || result == uint8) {
      throw DTypeError(fmt::format("gives int32, int64 or floats, not {}.", result));
    }
    for (const Tensor& bound : bounds) {
      require_numeric(bound.spec());
      require_scalar(bound.spec(), "each bound");
      if (is_floating(bound.dtype()) && !is_floating(result)) {
        throw DTypeError(fmt::format("cannot count {} with a {} bound.", result, bound.dtype()));
      }
    }
    // Refuses a limit that the dtype cannot hold.
    if (!limit.is_symbolic()) bound_as(limit, result);
    return apply(kRange, {bound_as(start, result), bound_as(delta, result)},
                 {{"shape", Dims{range_size(bounds, result)}}});
  });
}

Tensor range(const Tensor& limit, std::optional<DType> dtype) { return range(0, limit, 1, dtype); }

Tensor linspace(const Tensor& start, const Tensor& stop, const Dim& count, std::int64_t axis) {
  return composed("linspace", [&] {
    const Tensors ends = adapt_literals({start, stop});
    require_numeric(ends[0].spec());
    require_same_dtype(ends[0].spec(), ends[1].spec());
    const DType dtype = is_floating(ends[0].dtype()) ? ends[0].dtype() : float64;
    const Tensor first = cast(ends[0], dtype);
    const Tensor last = cast(ends[1], dtype);

    Dims column = repeated_dim(std::max(first.rank(), last.rank()) + 1, 1);
    column[0] = count;
    const Tensor steps = reshape(positions(count), column);
    const Tensor intervals = to_tensor(max_dim(count - 1, 1), int64);
    const Tensor values = first + cast(steps, dtype) * ((last - first) / cast(intervals, dtype));
    return move_axis(where(equal(steps, intervals), last, values), 0, axis);
  });
}

Tensor eye(const Dim& num_rows, const EyeOptions& options) {
  return composed("eye", [&] {
    const Dim num_columns = options.num_columns.value_or(num_rows);
    const Tensor diagonal = equal(expand_dims(positions(num_rows), 1), positions(num_columns));
    Dims shape = options.batch_shape;
    shape.insert(shape.end(), {num_rows, num_columns});
    return broadcast_to(cast(diagonal, options.dtype), shape);
  });
}

Tensor one_hot(const Tensor& indices, const Dim& depth, const OneHotOptions& options) {
  return composed("one_hot", [&] {
    const int axis = normalize_axis(options.axis, indices.rank() + 1);
    const Tensor labels = comparable(indices, "indices");
    Dims along_axis = repeated_dim(indices.rank() + 1 - axis, 1);
    along_axis[0] = depth;
    const Tensor classes = reshape(positions(depth, labels.dtype()), along_axis);
    const DType dtype = one_hot_dtype(options);
    return where(equal(expand_dims(labels, axis), classes),
                 one_hot_value(options.on_value, dtype, one),
                 one_hot_value(options.off_value, dtype, zero));
  });
}

Tensor sequence_mask(const Tensor& lengths, const std::optional<Dim>& max_length, DType dtype) {
  return composed("sequence_mask", [&] {
    const Tensor ends = comparable(lengths, "lengths");
    const Dim width = max_length ? *max_length : max_dim(reduce_max(ends), 0);
    return cast(less(positions(width, ends.dtype()), expand_dims(ends, -1)), dtype);
  });
}

graph::SavedOps creation_ops() { return {{&kRangeSize, 3}, {&kRange, 2}}; }

}  // namespace tideflow
