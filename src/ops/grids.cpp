#include "tideflow/ops/grids.h"

#include <cstddef>

#include "ops/definition.h"
#include "ops/sizes.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Tensors meshgrid(const Tensors& coordinates, GridIndexing indexing) {
  return composed("meshgrid", [&] {
    const std::size_t count = coordinates.size();
    const bool swapped = indexing == GridIndexing::xy && count > 1;
    const auto axis_of = [swapped](std::size_t i) { return swapped && i < 2 ? 1 - i : i; };

    Dims grid = repeated_dim(count, 1);
    for (std::size_t i = 0; i < count; ++i) grid[axis_of(i)] = element_count(dims(coordinates[i]));
    Tensors results;
    for (std::size_t i = 0; i < count; ++i) {
      Dims line = repeated_dim(count, 1);
      line[axis_of(i)] = grid[axis_of(i)];
      results.push_back(broadcast_to(reshape(coordinates[i], line), grid));
    }
    return results;
  });
}

}  // namespace tideflow
