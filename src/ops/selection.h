// What a NumPy-style list of indices selects, in a form that serves both reading and writing.
#pragma once

#include <span>
#include <vector>

#include "ops/blocks.h"
#include "tideflow/ops/indexing.h"

namespace tideflow {

struct Selection {
  /// How one axis of the source is indexed.
  enum class Use : std::uint8_t {
    whole,
    /// By a slice, or by a position that is given as a number.
    cut,
    /// By a position that the graph computes.
    looked_up,
    /// By a tensor of positions.
    picked,
  };

  std::vector<Use> uses;
  /// Picked axes are whole in it, and a single position has size 1.
  Block block;
  /// For each picked axis, its int64 positions. They are broadcast together and then flattened.
  Tensors picks;
  /// How many of the other axes precede the picks in the result.
  int picks_at = 0;
  /// Of the result.
  Dims shape;
};

/// Throws IndexError, ShapeError or DTypeError if the indices do not fit a tensor of this shape.
Selection select(const Dims& shape, std::span<const Index> indices);

}  // namespace tideflow
