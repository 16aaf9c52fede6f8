// Joining tensors along an axis and cutting them apart. Each is the other's gradient.
#include <algorithm>

#include "ops/definition.h"
#include "ops/pass_ops.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

// Each piece costs a tensor, so an absurd count should fail before memory runs out.
constexpr std::int64_t kMostPieces = std::int64_t{1} << 24;

/// It is never negative, unless a file says so.
int joining_axis(const Signature& use) {
  const std::int64_t axis = use.attrs.integer("axis");
  if (axis < 0) throw ShapeError(fmt::format("the axis {} is out of range.", axis));
  return normalize_axis(axis, use.shape(0).rank());
}

Specs infer_concat(const Signature& use) {
  const int axis = joining_axis(use);
  Ints sizes = use.shape(0).sizes();
  Dim total = 0;
  bool total_is_known = true;
  for (const TensorSpec* part : use.inputs) {
    require_same_dtype(use.input(0), *part);
    bool fits = part->shape.rank() == sizes.size();
    for (int other = 0; fits && other < sizes.size(); ++other) {
      fits = other == axis || may_equal(sizes[other], part->shape[other]);
      sizes[other] = merge_sizes(sizes[other], part->shape[other]);
    }
    if (!fits) {
      throw ShapeError(
          fmt::format("cannot join {} and {} along axis {}. Their other sizes must "
                      "match.",
                      use.input(0), *part, axis));
    }
    total_is_known = total_is_known && part->shape[axis] != kUnknown;
    total = total + part->shape[axis];
  }
  sizes[axis] = total_is_known ? total.value() : kUnknown;
  return {{std::move(sizes), use.dtype(0)}};
}

Specs infer_split(const Signature& use) {
  const int axis = joining_axis(use);
  const Ints& sizes = use.attrs.ints("sizes");
  const std::int64_t extent = use.shape(0)[axis];
  const auto open_sizes = std::count(sizes.begin(), sizes.end(), -1);
  if (open_sizes > 1) {
    throw ShapeError(fmt::format("only one size may be -1, but got {}.", to_string(sizes)));
  }
  Dim taken = 0;
  for (const std::int64_t size : sizes) taken = taken + std::max<std::int64_t>(size, 0);
  std::int64_t rest = kUnknown;
  if (extent != kUnknown && std::count(sizes.begin(), sizes.end(), kDynamic) == 0) {
    rest = extent - taken.value();
    if (rest < 0 || (rest > 0 && open_sizes == 0)) {
      throw ShapeError(
          fmt::format("cannot cut the {} elements along axis {} of {} into pieces of "
                      "{}.",
                      extent, axis, use.input(0), to_string(sizes)));
    }
  }
  Specs pieces;
  Ints piece = use.shape(0).sizes();
  for (const std::int64_t size : sizes) {
    piece[axis] = size == -1 || size == kDynamic ? rest : size;
    pieces.push_back({piece, use.dtype(0)});
  }
  return pieces;
}

const OpDef kSplit = {
    .name = graph::names::kSplit,
    .infer = infer_split,
    .gradient = [](const Backward& b) -> Gradients {
      Tensors pieces;
      for (std::size_t piece = 0; piece < b.output_count(); ++piece) {
        const Tensor& upstream = b.upstream(piece);
        pieces.push_back(upstream.defined() ? upstream : zeros_like(b.output(piece)));
      }
      return {concat(pieces, b.attrs().integer("axis"))};
    },
};

Tensors adapted_parts(const Tensors& values) {
  if (values.empty()) throw ValueError("needs at least one tensor.");
  return adapt_literals(values);
}

Tensor join(const Tensors& parts, std::int64_t axis) {
  if (parts[0].rank() == 0) throw ShapeError("cannot join scalars. Use stack.");
  axis = normalize_axis(axis, parts[0].rank());
  if (parts.size() == 1 && !parts[0].is_literal()) return parts[0];
  return apply(kConcat, parts, {{"axis", axis}});
}

void require_piece_count(std::int64_t count, std::int64_t least) {
  if (count >= least && count <= kMostPieces) return;
  throw ShapeError(
      fmt::format("can make {} to {} pieces, but was asked for {}.", least, kMostPieces, count));
}

}  // namespace

const OpDef kConcat = {
    .name = graph::names::kConcat,
    .infer = infer_concat,
    .gradient = [](const Backward& b) -> Gradients {
      const std::int64_t axis = b.attrs().integer("axis");
      Dims sizes;
      for (std::size_t part = 0; part < b.input_count(); ++part) {
        sizes.push_back(dim(b.input(part), axis));
      }
      return split(b.upstream(), sizes, axis);
    },
};

Tensor concat(const Tensors& values, std::int64_t axis) {
  return composed("concat", [&] {
    const Tensors parts = adapted_parts(values);
    return remembering_elements(join(parts, axis), parts);
  });
}

Tensor stack(const Tensors& values, std::int64_t axis) {
  return composed("stack", [&] {
    const Tensors parts = adapted_parts(values);
    Tensors layers;
    for (const Tensor& part : parts) {
      require_same_dtype(parts[0].spec(), part.spec());
      if (!part.shape().is_compatible_with(parts[0].shape())) {
        throw ShapeError(
            fmt::format("{} and {} have different shapes.", parts[0].spec(), part.spec()));
      }
      layers.push_back(expand_dims(part, axis));
    }
    return remembering_elements(join(layers, axis), parts);
  });
}

Tensors split(const Tensor& x, const Dims& sizes, std::int64_t axis) {
  return composed("split", [&] {
    require_piece_count(static_cast<std::int64_t>(sizes.size()), 1);
    axis = normalize_axis(axis, x.rank());
    return apply_multi(kSplit, {x}, {{"axis", axis}, {"sizes", sizes}});
  });
}

Tensors split_evenly(const Tensor& x, std::int64_t count, std::int64_t axis) {
  return composed("split", [&] {
    require_piece_count(count, 1);
    const Dim extent = dim(x, axis);
    if (extent.is_known() && extent.value() % count != 0) {
      throw ShapeError(
          fmt::format("cannot cut the {} elements along axis {} of {} into {} equal "
                      "pieces.",
                      extent.value(), axis, x.spec(), count));
    }
    return split(x, repeated_dim(count, extent / count), axis);
  });
}

Tensors unstack(const Tensor& x, std::int64_t axis, std::optional<std::int64_t> count) {
  return composed("unstack", [&]() -> Tensors {
    const std::int64_t extent = x.shape()[axis];
    if (!count && extent == kUnknown) {
      throw ShapeError(
          fmt::format("the size of axis {} of {} is unknown. Give the count.", axis, x.spec()));
    }
    const std::int64_t layers = count.value_or(extent);
    require_piece_count(layers, 0);
    if (!may_equal(layers, extent)) {
      throw ShapeError(
          fmt::format("axis {} of {} has size {}, not {}.", axis, x.spec(), extent, layers));
    }
    if (layers == 0) return {};
    if (const auto scalars = known_elements(x); !scalars.empty()) {
      return {scalars.begin(), scalars.end()};
    }
    Dims shape = dims(x);
    shape.erase(shape.begin() + normalize_axis(axis, x.rank()));
    Tensors pieces = split(x, repeated_dim(layers, 1), axis);
    for (Tensor& piece : pieces) piece = reshape(piece, shape);
    return pieces;
  });
}

graph::SavedOps joining_ops() { return {{&kSplit, 1}, {&kConcat, graph::SavedOp::kAnyCount}}; }

}  // namespace tideflow
