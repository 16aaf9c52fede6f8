// Coordinates of the points of a grid.
#pragma once

#include <cstdint>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// `ij` gives the grid an axis for each input in turn. `xy` swaps the first two, so that the first
/// input runs along the columns.
enum class GridIndexing : std::uint8_t { xy, ij };

/// Each input, flattened and repeated along the axes of the others. Sizes m, n and k give three of
/// [n, m, k], or of [m, n, k] under `ij`.
Tensors meshgrid(const Tensors& coordinates, GridIndexing indexing = GridIndexing::xy);

}  // namespace tideflow
