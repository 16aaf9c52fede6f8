// Slices, and the ops that are built from reading or writing them.
#include "ops/blocks.h"

#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// Written with divisions, which cannot overflow.
bool lies_inside(std::int64_t begin, std::int64_t size, std::int64_t step, std::int64_t extent) {
  if (size == 0) return begin >= (step < 0 ? -1 : 0) && begin <= extent;
  if (begin < 0 || begin >= extent) return false;
  return size - 1 <= (step > 0 ? (extent - 1 - begin) / step : begin / -step);
}

/// Checks the block against input 0, and gives its shape.
Shape block_shape(const Signature& use) {
  const Shape& extents = use.shape(0);
  const Ints& begin = use.attrs.ints("begin");
  const Ints& step = use.attrs.ints("step");
  Shape shape = use.attrs.shape("size");
  const int rank = extents.rank();
  if (std::ssize(begin) != rank || std::ssize(step) != rank || shape.rank() != rank) {
    throw ShapeError(fmt::format("a block of {} needs one range for each axis.", use.input(0)));
  }
  for (int axis = 0; axis < extents.rank(); ++axis) {
    if (step[axis] == 0) throw ValueError("the step of a slice cannot be zero.");
    const bool known = extents[axis] != kUnknown && shape[axis] != kUnknown &&
                       begin[axis] != kDynamic && step[axis] != kDynamic;
    if (known && !lies_inside(begin[axis], shape[axis], step[axis], extents[axis])) {
      throw IndexError(
          fmt::format("{} elements from position {} leave the range [0, {}) of axis "
                      "{} of {}.",
                      shape[axis], begin[axis], extents[axis], axis, use.input(0)));
    }
  }
  return shape;
}

Block block_of(const Backward& b) { return {b.dims("begin"), b.dims("size"), b.dims("step")}; }

bool is_all_of(const Tensor& x, const Block& block) {
  bool is_whole = already_has_shape(x, block.size);
  for (int axis = 0; is_whole && axis < x.rank(); ++axis) {
    is_whole = is_known_as(block.begin[axis], 0) && is_known_as(block.step[axis], 1);
  }
  return is_whole;
}

Tensor take_backwards(const Tensor& x, int axis, const Dim& begin, const Dim& size) {
  Block block = Block::whole(dims(x));
  block.begin[axis] = begin;
  block.size[axis] = size;
  block.step[axis] = -1;
  return take_block(x, block);
}

Tensor pad_with(const Tensor& x, const std::vector<PadWidth>& paddings, const Tensor& value) {
  require_same_dtype(x.spec(), value.spec());
  Block inside = Block::whole(dims(x));
  Dims padded;
  for (int axis = 0; axis < x.rank(); ++axis) {
    inside.begin[axis] = paddings[axis].before;
    padded.push_back(paddings[axis].before + inside.size[axis] + paddings[axis].after);
  }
  return already_has_shape(x, padded) ? x : put_block(fill(padded, value), inside, x);
}

Tensor mirror_axis(const Tensor& x, int axis, const PadWidth& width, PadMode mode) {
  if (is_known_as(width.before, 0) && is_known_as(width.after, 0)) return x;
  const int skipped = mode == PadMode::reflect ? 1 : 0;
  const Dim size = dim(x, axis);
  for (const Dim& side : {width.before, width.after}) {
    if (side.is_known() && size.is_known() && side.value() > size.value() - skipped) {
      throw ShapeError(fmt::format("cannot mirror {} elements of axis {} of {}; at most {}.",
                                   side.value(), axis, x.spec(), size.value() - skipped));
    }
  }
  const Tensor front = take_backwards(x, axis, width.before - 1 + skipped, width.before);
  const Tensor back = take_backwards(x, axis, max_dim(size - 1 - skipped, -1), width.after);
  return concat({front, x, back}, axis);
}

}  // namespace

const OpDef kSlice = {
    .name = graph::names::kSlice,
    .infer = [](const Signature& use) -> Specs { return {{block_shape(use), use.dtype(0)}}; },
    .gradient = [](const Backward& b) -> Gradients {
      return {put_block(zeros_like(b.input(0)), block_of(b), b.upstream())};
    },
};

const OpDef kUpdateSlice = {
    .name = "update_slice",
    .infer = [](const Signature& use) -> Specs {
      require_same_dtype(use.input(0), use.input(1));
      const Shape shape = block_shape(use);
      if (!shape.is_compatible_with(use.shape(1))) {
        throw ShapeError(fmt::format("cannot put {} in a block of {}.", use.input(1), shape));
      }
      return {use.input(0)};
    },
    .gradient = [](const Backward& b) -> Gradients {
      const Block block = block_of(b);
      // The read comes first, so that the write can then happen in place.
      const Tensor inside = b.needs(1) ? take_block(b.upstream(), block) : Tensor();
      return {b.needs(0) ? put_block(b.upstream(), block, zeros_like(b.input(1))) : Tensor(),
              inside};
    },
};

Block Block::whole(const Dims& shape) {
  return {repeated_dim(shape.size(), 0), shape, repeated_dim(shape.size(), 1)};
}

Tensor take_block(const Tensor& x, const Block& block) {
  return is_all_of(x, block) ? x : apply(kSlice, {x}, block.attrs());
}

Tensor put_block(const Tensor& x, const Block& block, const Tensor& value) {
  const bool replaces_all = is_all_of(x, block) && value.spec() == x.spec();
  return replaces_all ? value : apply(kUpdateSlice, {x, value}, block.attrs());
}

Tensor slice(const Tensor& x, const Dims& begin, const Dims& size) {
  return composed("slice", [&] {
    if (begin.size() != x.rank() || size.size() != x.rank()) {
      throw ShapeError(
          fmt::format("begin and size need an entry for each axis of {}, but have {} "
                      "and {}.",
                      x.spec(), begin.size(), size.size()));
    }
    Block block = {begin, size, repeated_dim(x.rank(), 1)};
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (size[axis].is_known() && size[axis].value() != -1) continue;
      const Dim rest = max_dim(dim(x, axis) - begin[axis], 0);
      block.size[axis] = if_equal(size[axis], -1, rest, size[axis]);
    }
    return take_block(x, block);
  });
}

Tensor reverse(const Tensor& x, const Ints& axes) {
  return composed("reverse", [&] {
    Block block = Block::whole(dims(x));
    for (const std::int64_t given : axes) {
      const int axis = normalize_axis(given, x.rank());
      if (block.step[axis].value() < 0) {
        throw ShapeError(fmt::format("axis {} is listed twice in {}.", axis, to_string(axes)));
      }
      block.begin[axis] = block.size[axis] - 1;
      block.step[axis] = -1;
    }
    return take_block(x, block);
  });
}

Tensor roll(const Tensor& x, const Dim& shift, std::int64_t axis) {
  return composed("roll", [&] {
    const Dim size = dim(x, axis);
    const Dim wrapped = shift % max_dim(size, 1);
    const Tensors parts = split(x, {size - wrapped, wrapped}, axis);
    // The parts' sizes may be unknown even though their sum is known.
    return ensure_shape(concat({parts[1], parts[0]}, axis), dims(x));
  });
}

Tensor pad(const Tensor& x, const std::vector<PadWidth>& paddings, const PadOptions& options) {
  return composed("pad", [&] {
    if (paddings.size() != x.rank()) {
      throw ShapeError(fmt::format("needs a pair of widths for each axis of {}, but got {}.",
                                   x.spec(), paddings.size()));
    }
    for (const PadWidth& width : paddings) {
      for (const Dim& side : {width.before, width.after}) {
        if (side.is_known() && side.value() < 0) {
          throw ShapeError(fmt::format("a width cannot be negative, but got {}.", side.value()));
        }
      }
    }
    const Tensor& value = options.constant_values;
    if (options.mode == PadMode::constant) {
      return pad_with(x, paddings,
                      value.defined() ? value.adapted_to(x.dtype()) : zeros({}, x.dtype()));
    }
    // A plain 0 is TensorFlow's default, which wrappers pass on in every mode.
    const bool is_default =
        !value.defined() || (value.is_literal() && value.rank() == 0 &&
                             value.dtype() != DType::string && value.item<double>() == 0);
    if (!is_default) throw ValueError("only the constant mode takes constant_values.");
    Tensor padded = x;
    for (int axis = 0; axis < x.rank(); ++axis) {
      padded = mirror_axis(padded, axis, paddings[axis], options.mode);
    }
    return padded;
  });
}

graph::SavedOps blocks_ops() { return {{&kSlice, 1}, {&kUpdateSlice, 2}}; }

}  // namespace tideflow
