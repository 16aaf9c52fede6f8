#include "ops/gather_scatter.h"

#include <array>
#include <string>

#include "ops/gradient_ops.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr std::array<std::string_view, 5> kCombineNames = {"update", "add", "subtract", "max",
                                                           "min"};

OpAttrs attrs_of(const Addressing& addressing) {
  return {{"axis", addressing.axis},
          {"batch_dims", addressing.batch_dims},
          {"coordinates", addressing.coordinates},
          {"drop_negative", addressing.drop_negative}};
}

Addressing addressing_of(const graph::Attrs& attrs) {
  return {attrs.integer("axis"), attrs.integer("batch_dims"), attrs.flag("coordinates"),
          attrs.flag("drop_negative")};
}

/// The shape of the parts of input 0 that input 1 addresses.
Shape addressed_shape(const Signature& use) {
  const Addressing addressing = addressing_of(use.attrs);
  const Shape& table = use.shape(0);
  require_index_dtype(use.input(1), "indices");
  Ints picks = use.shape(1).sizes();
  std::int64_t depth = 1;
  if (addressing.coordinates) {
    if (picks.empty() || picks.back() == kUnknown) {
      throw ShapeError(fmt::format(
          "indices need a last axis of known size for the coordinates, but are {}.", use.input(1)));
    }
    depth = picks.back();
    picks.pop_back();
  }
  if (addressing.batch_dims < 0 || addressing.batch_dims > std::ssize(picks)) {
    throw ShapeError(
        fmt::format("indices {} cannot have {} batch axes.", use.input(1), addressing.batch_dims));
  }
  if (addressing.axis < addressing.batch_dims) {
    throw ShapeError(
        fmt::format("axis {} is among the {} batch axes.", addressing.axis, addressing.batch_dims));
  }
  if (depth > table.rank() - addressing.axis) {
    throw ShapeError(fmt::format("indices {} address {} axes from axis {} on, which {} lacks.",
                                 use.input(1), depth, addressing.axis, use.input(0)));
  }
  Ints sizes(table.begin(), table.begin() + addressing.axis);
  for (int axis = 0; axis < addressing.batch_dims; ++axis) {
    if (!may_equal(sizes[axis], picks[axis])) {
      throw ShapeError(fmt::format("{} and indices {} differ on batch axis {}.", use.input(0),
                                   use.input(1), axis));
    }
    sizes[axis] = merge_sizes(sizes[axis], picks[axis]);
  }
  sizes.insert(sizes.end(), picks.begin() + addressing.batch_dims, picks.end());
  sizes.insert(sizes.end(), table.begin() + addressing.axis + depth, table.end());
  return sizes;
}

Gradients gather_gradient(const Backward& b) {
  const Addressing addressing = addressing_of(b.attrs());
  const Tensor& table = b.input(0);
  const Tensor& indices = b.input(1);
  if (addressing.axis != 0 || addressing.coordinates || addressing.drop_negative) {
    return {scatter_at(zeros_like(table), indices, b.upstream(), addressing, Combine::add)};
  }
  Dims rows = dims(table);
  rows[0] = element_count(dims(indices));
  return {sparse_from_rows(reshape(indices, {rows[0]}), reshape(b.upstream(), rows), dims(table))};
}

const OpDef kGather = {
    .name = graph::names::kGather,
    .effect = Effect::validates,
    .infer = [](const Signature& use) -> Specs { return {{addressed_shape(use), use.dtype(0)}}; },
    .gradient = gather_gradient,
};

Specs infer_scatter(const Signature& use) {
  require_same_dtype(use.input(0), use.input(2));
  if (use.attrs.text("combine") != "update") require_numeric(use.input(0));
  const Shape expected = addressed_shape(use);
  if (!expected.is_compatible_with(use.shape(2))) {
    throw ShapeError(fmt::format("indices {} into {} need updates of shape {}, but got {}.",
                                 use.input(1), use.input(0), expected, use.input(2)));
  }
  return {use.input(0)};
}

/// Of several updates to one place only the last reaches the result.
Gradients update_gradient(const Backward& b, const Addressing& addressing) {
  const Tensor& indices = b.input(1);
  const auto written = [&](const Tensor& table, const Tensor& updates) {
    return scatter_at(table, indices, updates, addressing, Combine::update);
  };
  const auto of_updates = [&] {
    const std::int64_t depth = addressing.coordinates ? indices.shape()[-1] : 1;
    if (indices.shape().size() == depth) return gather_at(b.upstream(), indices, addressing);
    const Dims shape = dims(b.input(2));
    const Tensor ids = reshape(positions(element_count(shape)), shape);
    const Tensor winners = written(zeros_like(b.input(0), int64), ids);
    return where(equal(gather_at(winners, indices, addressing), ids),
                 gather_at(b.upstream(), indices, addressing), 0);
  };
  // The read comes first, so that the write can then happen in place.
  const Tensor updates_gradient = b.needs(2) ? of_updates() : Tensor();
  return {b.needs(0) ? written(b.upstream(), zeros_like(b.input(2))) : Tensor(), Tensor(),
          updates_gradient};
}

/// The values that equal the result share its gradient.
Gradients extremum_gradient(const Backward& b, const Addressing& addressing) {
  const Tensor& indices = b.input(1);
  const DType dtype = b.output().dtype();
  const Tensor kept = equal(b.input(0), b.output());
  const Tensor chosen = equal(b.input(2), gather_at(b.output(), indices, addressing));
  const Tensor ties =
      scatter_at(cast(kept, dtype), indices, cast(chosen, dtype), addressing, Combine::add);
  const Tensor share = b.upstream() / maximum(ties, 1);
  return b.each([&] { return where(kept, share, 0); }, [] { return Tensor(); },
                [&] { return where(chosen, gather_at(share, indices, addressing), 0); });
}

Gradients scatter_gradient(const Backward& b) {
  const Addressing addressing = addressing_of(b.attrs());
  const std::string& combine = b.attrs().text("combine");
  if (combine == "update") return update_gradient(b, addressing);
  if (combine == "max" || combine == "min") return extremum_gradient(b, addressing);
  if (!b.needs(2)) return {b.upstream()};
  const Tensor parts = gather_at(b.upstream(), b.input(1), addressing);
  return {b.upstream(), Tensor(), combine == "add" ? parts : -parts};
}

const OpDef kWrapIndices = {
    .name = "wrap_indices",
    .effect = Effect::validates,
    .infer = [](const Signature& use) -> Specs {
      require_index_dtype(use.input(0), "indices");
      return {{use.shape(0), int64}};
    },
};

const OpDef kFirstOccurrences = {
    .name = "first_occurrences",
    .infer = [](const Signature& use) -> Specs {
      if (use.shape(0).rank() != 1) {
        throw ShapeError(fmt::format("needs a vector, but got {}.", use.input(0)));
      }
      return {{use.shape(0), int64}};
    },
};

}  // namespace

const OpDef kScatter = {
    .name = graph::names::kScatter,
    .effect = Effect::validates,
    .infer = infer_scatter,
    .gradient = scatter_gradient,
};

OpAttrs scatter_attrs(const Addressing& addressing, Combine combine) {
  OpAttrs attrs = attrs_of(addressing);
  attrs.attrs.set("combine", std::string(kCombineNames[static_cast<std::size_t>(combine)]));
  return attrs;
}

Tensor gather_at(const Tensor& table, const Tensor& indices, const Addressing& addressing) {
  return apply(kGather, {table, indices}, attrs_of(addressing));
}

Tensor scatter_at(const Tensor& table, const Tensor& indices, const Tensor& updates,
                  const Addressing& addressing, Combine combine) {
  return apply(kScatter, {table, indices, updates.adapted_to(table.dtype())},
               scatter_attrs(addressing, combine));
}

Tensor wrap_indices(const Tensor& indices, const Dim& size, std::int64_t axis) {
  return apply(kWrapIndices, {indices}, {{"size", Dims{size}}, {"axis", axis}});
}

Tensor first_occurrences(const Tensor& vector) { return apply(kFirstOccurrences, {vector}); }

graph::SavedOps gather_scatter_ops() {
  return {{&kGather, 2}, {&kWrapIndices, 1}, {&kFirstOccurrences, 1}, {&kScatter, 3}};
}

}  // namespace tideflow
