// Ops that change a tensor's axes: views, transposes, broadcasts and what is built from them.
#include "tideflow/ops/shapes.h"

#include <algorithm>
#include <numeric>

#include "ops/definition.h"
#include "ops/gradient_ops.h"
#include "ops/pass_ops.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace {

/// The "shape" attribute of an op that also accepts -1, which is unknown like a dynamic size.
Shape open_shape(const Signature& use) {
  Ints sizes = use.attrs.ints("shape");
  std::replace(sizes.begin(), sizes.end(), kDynamic, kUnknown);
  return sizes;
}

Gradients pass_gradient(const Backward& b) { return {b.upstream()}; }

const OpDef kIdentity = {
    .name = "identity",
    .kind = OpKind::view,
    .infer = [](const Signature& use) -> Specs { return {use.input(0)}; },
    .gradient = pass_gradient,
};

const OpDef kEnsureShape = {
    .name = "ensure_shape",
    .kind = OpKind::view,
    .infer = [](const Signature& use) -> Specs {
      const Shape expected = open_shape(use);
      if (!expected.is_compatible_with(use.shape(0))) {
        throw ShapeError(fmt::format("expected the shape {}, but got {}.", expected, use.input(0)));
      }
      Ints sizes = use.shape(0).sizes();
      std::transform(sizes.begin(), sizes.end(), expected.begin(), sizes.begin(), merge_sizes);
      return {{std::move(sizes), use.dtype(0)}};
    },
    .gradient = pass_gradient,
};

/// The product of the sizes above zero.
std::int64_t positive_product(Ints sizes) {
  std::erase_if(sizes, [](std::int64_t size) { return size <= 0; });
  return Shape(std::move(sizes)).size();
}

Specs infer_reshape(const Signature& use) {
  const Ints& wanted = use.attrs.ints("shape");
  const Shape& from = use.shape(0);
  const auto occurrences = [&](std::int64_t size) {
    return std::count(wanted.begin(), wanted.end(), size);
  };
  Shape shape = open_shape(use);
  if (occurrences(-1) > 1) {
    throw ShapeError(fmt::format("only one size may be -1, but got {}.", to_string(wanted)));
  }
  if (occurrences(kDynamic) > 0 || !from.is_known()) return {{std::move(shape), use.dtype(0)}};

  if (occurrences(-1) == 1) {
    // Beside a zero any size would do. Leaving out the zeros of both shapes flattens an empty batch
    // as it would a full one.
    const std::int64_t total = occurrences(0) > 0 ? positive_product(from.sizes()) : from.size();
    Ints sizes = wanted;
    *std::find(sizes.begin(), sizes.end(), -1) = total / positive_product(wanted);
    shape = std::move(sizes);
  }
  if (shape.size() != from.size()) {
    throw ShapeError(fmt::format("cannot give the {} elements of {} the shape {}.", from.size(),
                                 use.input(0), to_string(wanted)));
  }
  Specs specs(1);  // An initialiser list would copy, which shows in so cheap an op.
  specs[0] = {std::move(shape), use.dtype(0)};
  return specs;
}

bool may_broadcast(const Shape& from, const Shape& to) {
  if (from.rank() > to.rank()) return false;
  return std::equal(from.begin(), from.end(), to.end() - from.rank(),
                    [](std::int64_t a, std::int64_t b) { return a == 1 || may_equal(a, b); });
}

/// (counts) {shape}: each position of the int64 vector, as often as it says.
const OpDef kRepeatPositions = {
    .name = "repeat_positions",
    .effect = Effect::validates,
    .infer = [](const Signature& use) -> Specs {
      require_sound_use(use.dtype(0) == int64);
      return {{use.attrs.shape("shape"), int64}};
    },
};

Tensor repeat_along(const Tensor& x, const Tensor& repeats, int axis) {
  require_index_dtype(repeats.spec(), "repeats");
  Dims shape = dims(x);
  if (repeats.rank() == 0) {
    Dims spread = shape;
    spread.insert(spread.begin() + axis + 1, repeats);
    shape[axis] = shape[axis] * Dim(repeats);
    return reshape(broadcast_to(expand_dims(x, axis + 1), spread), shape);
  }
  if (!may_broadcast(repeats.shape(), {x.shape()[axis]})) {
    throw ShapeError(
        fmt::format("needs one count, or one for each element along axis {} of {}, "
                    "but got {}.",
                    axis, x.spec(), repeats.spec()));
  }
  const Tensor counts = broadcast_to(cast(repeats, int64), {shape[axis]});
  // The kernel names a negative count, which a negative total would hide.
  const Dims total = {max_dim(reduce_sum(counts), 0)};
  return gather(x, apply(kRepeatPositions, {counts}, {{"shape", total}}), {.axis = axis});
}

/// Follows a squeeze of all axes that were known to be 1, because a graph's ranks cannot change.
const OpDef kNothingToSqueeze = {
    .name = "nothing_to_squeeze",
    .kind = OpKind::view,
    .infer = [](const Signature& use) -> Specs {
      if (std::count(use.shape(0).begin(), use.shape(0).end(), 1) == 0) return {use.input(0)};
      throw ShapeError(fmt::format(
          "squeeze left {}, with a size of 1 that was unknown while tracing. Name the axes.",
          use.input(0)));
    },
    .gradient = [](const Backward& b) -> Gradients { return {b.upstream()}; },
};

}  // namespace

const OpDef kReshape = {
    .name = graph::names::kReshape,
    .kind = OpKind::view,
    .infer = infer_reshape,
    .gradient = [](const Backward& b) -> Gradients {
      return {reshape(b.upstream(), dims(b.input(0)))};
    },
};

const OpDef kTranspose = {
    .name = graph::names::kTranspose,
    .infer = [](const Signature& use) -> Specs {
      const Ints& perm = use.attrs.ints("perm");
      Ints axes(use.shape(0).rank());
      std::iota(axes.begin(), axes.end(), 0);
      if (!std::is_permutation(perm.begin(), perm.end(), axes.begin(), axes.end())) {
        throw ShapeError(fmt::format("perm must list each axis of {} once, but is {}.",
                                     use.input(0), to_string(perm)));
      }
      Ints sizes;
      for (const std::int64_t axis : perm) sizes.push_back(use.shape(0)[axis]);
      return {{std::move(sizes), use.dtype(0)}};
    },
    .gradient = [](const Backward& b) -> Gradients {
      const Ints& perm = b.attrs().ints("perm");
      Ints inverse(perm.size());
      for (int axis = 0; axis < perm.size(); ++axis) inverse[perm[axis]] = axis;
      return {transpose(b.upstream(), inverse)};
    },
};

const OpDef kBroadcastTo = {
    .name = graph::names::kBroadcastTo,
    .infer = [](const Signature& use) -> Specs {
      Shape shape = use.attrs.shape("shape");
      if (!may_broadcast(use.shape(0), shape)) {
        throw ShapeError(fmt::format(
            "cannot broadcast {} to {}. Counted from the end, each size must match or be 1.",
            use.input(0), shape));
      }
      return {{std::move(shape), use.dtype(0)}};
    },
    .gradient = [](const Backward& b) -> Gradients {
      return {sum_to(b.upstream(), dims(b.input(0)))};
    },
};

const OpDef kSumTo = {
    .name = graph::names::kSumTo,
    .infer = [](const Signature& use) -> Specs {
      require_numeric(use.input(0));
      Shape shape = use.attrs.shape("shape");
      if (!may_broadcast(shape, use.shape(0))) {
        throw ShapeError(fmt::format("cannot sum {} down to {}.", use.input(0), shape));
      }
      return {{std::move(shape), use.dtype(0)}};
    },
    .gradient = [](const Backward& b) -> Gradients {
      return {broadcast_to(b.upstream(), dims(b.input(0)))};
    },
};

Tensor identity(const Tensor& x) { return apply(kIdentity, {x}); }

Tensor ensure_shape(const Tensor& x, const Dims& shape) {
  return already_has_shape(x, shape) ? x : apply(kEnsureShape, {x}, {{"shape", shape}});
}

Tensor reshape(const Tensor& x, const Dims& shape) {
  return already_has_shape(x, shape) ? x : apply(kReshape, {x}, {{"shape", shape}});
}

Tensor broadcast_to(const Tensor& x, const Dims& shape) {
  return already_has_shape(x, shape) ? x : apply(kBroadcastTo, {x}, {{"shape", shape}});
}

Tensor sum_to(const Tensor& x, const Dims& shape) {
  return already_has_shape(x, shape) ? x : apply(kSumTo, {x}, {{"shape", shape}});
}

Tensor expand_dims(const Tensor& x, std::int64_t axis) {
  return composed("expand_dims", [&] {
    Dims shape = dims(x);
    shape.insert(shape.begin() + normalize_axis(axis, x.rank() + 1), 1);
    return reshape(x, shape);
  });
}

Tensor squeeze(const Tensor& x, const Ints& axes) {
  return composed("squeeze", [&] {
    Dims squeezable = repeated_dim(x.rank(), -1);
    for (const std::int64_t axis : axes) {
      if (!may_equal(x.shape()[axis], 1)) {
        throw ShapeError(
            fmt::format("axis {} of {} has size {}, not 1.", axis, x.spec(), x.shape()[axis]));
      }
      squeezable[normalize_axis(axis, x.rank())] = 1;
    }
    Dims kept;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const bool removed = axes.empty() ? x.shape()[axis] == 1 : is_known_as(squeezable[axis], 1);
      if (!removed) kept.push_back(dim(x, axis));
    }
    if (x.shape().is_known()) return reshape(x, kept);
    return axes.empty() ? apply(kNothingToSqueeze, {reshape(x, kept)})
                        : reshape(ensure_shape(x, squeezable), kept);
  });
}

Tensor transpose(const Tensor& x, const Ints& perm) {
  Ints axes = perm;
  bool moves = perm.size() != x.rank() || x.is_literal();
  for (int position = 0; position < axes.size(); ++position) {
    if (axes[position] < 0 && axes[position] >= -x.rank()) axes[position] += x.rank();
    moves = moves || axes[position] != position;
  }
  return moves ? apply(kTranspose, {x}, {{"perm", std::move(axes)}}) : x;
}

Tensor transpose(const Tensor& x) {
  Ints perm(x.rank());
  std::iota(perm.rbegin(), perm.rend(), 0);
  return transpose(x, perm);
}

Tensor move_axis(const Tensor& x, std::int64_t from, std::int64_t to) {
  return composed("move_axis", [&] {
    const int moved = normalize_axis(from, x.rank());
    Ints perm(x.rank());
    std::iota(perm.begin(), perm.end(), 0);
    perm.erase(perm.begin() + moved);
    perm.insert(perm.begin() + normalize_axis(to, x.rank()), moved);
    return transpose(x, perm);
  });
}

Tensor tile(const Tensor& x, const Dims& multiples) {
  return composed("tile", [&] {
    if (multiples.size() != x.rank()) {
      throw ShapeError(fmt::format("needs a multiple for each axis of {}, but got {}.", x.spec(),
                                   multiples.size()));
    }
    Dims single;
    Dims copies;
    Dims joined;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Dim size = dim(x, axis);
      single.insert(single.end(), {1, size});
      copies.insert(copies.end(), {multiples[axis], size});
      joined.push_back(multiples[axis] * size);
    }
    return reshape(broadcast_to(reshape(x, single), copies), joined);
  });
}

Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<std::int64_t> axis) {
  return composed("repeat", [&] {
    const Tensor source = axis && x.rank() > 0 ? x : reshape(x, {-1});
    return repeat_along(source, repeats, normalize_axis(axis.value_or(0), source.rank()));
  });
}

graph::SavedOps shapes_ops() {
  return {{&kIdentity, 1}, {&kEnsureShape, 1}, {&kRepeatPositions, 1}, {&kNothingToSqueeze, 1},
          {&kReshape, 1},  {&kTranspose, 1},   {&kBroadcastTo, 1},     {&kSumTo, 1}};
}

}  // namespace tideflow
