#include "tideflow/ops/variables.h"

#include "ops/definition.h"
#include "ops/elementwise.h"
#include "ops/gather_scatter.h"
#include "ops/selection.h"
#include "ops/sizes.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

using Use = Selection::Use;

Tensor in_dtype_of(const Variable& variable, const Tensor& given) {
  Tensor value = given.adapted_to(variable.dtype());
  if (value.dtype() == variable.dtype()) return value;
  throw DTypeError(fmt::format("variable \"{}\" is {}, but got {}. Cast it first.", variable.name(),
                               variable.spec(), value.spec()));
}

void accumulate(std::string_view op, const Variable& variable, const Tensor& given,
                const OpDef& combine) {
  composed(op, [&] {
    const Tensor delta = in_dtype_of(variable, given);
    if (delta.rank() > 0 && !delta.shape().is_compatible_with(variable.shape())) {
      throw ShapeError(fmt::format("variable \"{}\" is {}, but got {}.", variable.name(),
                                   variable.spec(), delta.spec()));
    }
    update_variable(variable, combine,
                    {delta.rank() == 0 ? delta : ensure_shape(delta, variable.shape())});
  });
}

/// The shape of what `indices` address. Indices that do not fit are left to the shape rule.
Dims addressed_dims(const Shape& table, const Tensor& indices, bool coordinates) {
  Dims shape = dims(indices);
  std::int64_t depth = 1;
  if (coordinates && !shape.empty()) {
    depth = indices.shape()[-1];
    shape.pop_back();
  }
  if (depth >= 0 && depth <= table.rank())
    shape.insert(shape.end(), table.begin() + depth, table.end());
  return shape;
}

void scatter_into(std::string_view op, const Variable& variable, const Tensor& indices,
                  const Tensor& given, const Addressing& addressing, Combine combine) {
  composed(op, [&] {
    Tensor updates = in_dtype_of(variable, given);
    if (updates.rank() == 0) {
      updates =
          broadcast_to(updates, addressed_dims(variable.shape(), indices, addressing.coordinates));
    }
    update_variable(variable, kScatter, {indices, updates}, scatter_attrs(addressing, combine));
  });
}

/// Scatters `value`, shaped as the selection, by the coordinates of each part that it replaces.
void assign_picks(const Variable& variable, const Selection& selection, const Tensor& value) {
  const Block& block = selection.block;
  const Dim pick_count = dim(selection.picks[0], 0);
  // Trailing whole axes need no coordinates.
  auto depth = static_cast<int>(selection.uses.size());
  while (selection.uses[depth - 1] == Use::whole) --depth;

  // The parts form a grid, with one axis for all the picks and one for each other indexed axis.
  Dims grid;
  for (int axis = 0; axis < depth; ++axis) {
    if (selection.uses[axis] != Use::picked) grid.push_back(block.size[axis]);
  }
  grid.insert(grid.begin() + selection.picks_at, pick_count);
  const auto over_grid = [&](const Tensor& vector, int grid_axis) {
    Dims line = repeated_dim(grid.size(), 1);
    line[grid_axis] = grid[grid_axis];
    return broadcast_to(reshape(vector, line), grid);
  };

  Tensors coordinates;
  int picks_done = 0;
  for (int axis = 0; axis < depth; ++axis) {
    if (selection.uses[axis] == Use::picked) {
      coordinates.push_back(over_grid(selection.picks[picks_done++], selection.picks_at));
      continue;
    }
    const Tensor line = to_tensor(block.begin[axis], int64) +
                        positions(block.size[axis]) * to_tensor(block.step[axis], int64);
    const int place = axis - picks_done;
    coordinates.push_back(over_grid(line, place < selection.picks_at ? place : place + 1));
  }
  Dims parts = grid;
  parts.insert(parts.end(), block.size.begin() + depth, block.size.end());
  update_variable(variable, kScatter, {stack(coordinates, -1), reshape(value, parts)},
                  scatter_attrs({.coordinates = true}, Combine::update));
}

/// A scatter to computed positions is planned, and so works in place. A block there is not.
Selection with_lookups_as_picks(Selection selection) {
  if (!selection.picks.empty()) return selection;
  for (std::size_t axis = 0; axis < selection.uses.size(); ++axis) {
    if (selection.uses[axis] != Use::looked_up) continue;
    selection.uses[axis] = Use::picked;
    selection.picks.push_back(reshape(selection.block.begin[axis].tensor(), {1}));
  }
  return selection;
}

}  // namespace

void assign_add(const Variable& variable, const Tensor& delta) {
  accumulate("assign_add", variable, delta, kAdd);
}

void assign_sub(const Variable& variable, const Tensor& delta) {
  accumulate("assign_sub", variable, delta, kSubtract);
}

void scatter_update(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  scatter_into("scatter_update", variable, indices, updates, {}, Combine::update);
}

void scatter_add(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  scatter_into("scatter_add", variable, indices, updates, {}, Combine::add);
}

void scatter_sub(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  scatter_into("scatter_sub", variable, indices, updates, {}, Combine::subtract);
}

void scatter_nd_update(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  scatter_into("scatter_nd_update", variable, indices, updates, {.coordinates = true},
               Combine::update);
}

void scatter_nd_add(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  scatter_into("scatter_nd_add", variable, indices, updates, {.coordinates = true}, Combine::add);
}

void scatter_nd_sub(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  scatter_into("scatter_nd_sub", variable, indices, updates, {.coordinates = true},
               Combine::subtract);
}

void assign_at(const Variable& variable, const std::vector<Index>& indices, const Tensor& value) {
  composed("assign_at", [&] {
    const Selection selection = with_lookups_as_picks(select(variable.shape(), indices));
    const Tensor part = broadcast_to(in_dtype_of(variable, value), selection.shape);
    if (!selection.picks.empty()) return assign_picks(variable, selection, part);
    update_variable(variable, kUpdateSlice, {reshape(part, selection.block.size)},
                    selection.block.attrs());
  });
}

}  // namespace tideflow
