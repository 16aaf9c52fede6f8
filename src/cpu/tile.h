// The innermost loops of every product: a tile of the result stays in registers while a few rows of
// the left operand meet a panel of the right one.
#pragma once

#include <cstdint>

#include "cpu/blocks.h"

namespace tideflow::cpu {

/// Six rows of two vectors, or of four where there are 32 registers, leave just enough registers
/// for a row of the panel and one broadcast element.
inline constexpr std::int64_t kTileRows = 6;

/// A left operand, whose element (i, k) is `data[row_offsets[i] + depth_offsets[k]]`.
///
/// The tile reads it one element at a time, so a table look-up costs no more than a stride. That
/// lets one tile serve a matrix, its transpose and the windows of an image, without copying them.
template <class T>
struct Scattered {
  const T* data = nullptr;
  const std::int64_t* row_offsets = nullptr;
  const std::int64_t* depth_offsets = nullptr;
  /// From an element to its counterpart in the next tile, if that may not be in cache yet.
  std::int64_t lookahead = 0;

  Scattered from(std::int64_t row, std::int64_t depth) const {
    return {data, row_offsets + row, depth_offsets + depth, lookahead};
  }
};

/// A right operand, cut into panels of `TileRoutines::panel_width` columns. Each row can be read up
/// to a multiple of `TileRoutines::lanes`.
template <class T>
struct Panels {
  const T* data = nullptr;
  std::int64_t depth = 0;
  std::int64_t row_stride = 0;
  std::int64_t panel_stride = 0;
};

template <class T>
struct TileRoutines {
  std::int64_t lanes;
  std::int64_t panel_width;

  /// Copies `source` into panels whose rows are `panel_width` apart.
  void (*pack)(const Matrix<const T>& source, T* target, std::int64_t panel_stride);
  /// `c = a b`, or `c += a b`, where c's rows are contiguous. Each element is summed in order of
  /// depth, so it does not matter how rows and columns are shared out between calls.
  void (*multiply)(const Scattered<T>& a, const Panels<T>& b, const Matrix<T>& c, bool accumulate);
  /// `result = vector matrix`. Each element of the matrix is used once, so it is never packed.
  void (*multiply_vector)(const T* vector, const Matrix<const T>& matrix, T* result);
};

/// Ordinary loops, for every numeric type.
template <class T>
TileRoutines<T> plain_tile_routines();

/// The fastest routines for `T` on this processor.
template <class T>
TileRoutines<T> tile_routines() {
  return plain_tile_routines<T>();
}
template <>
TileRoutines<float> tile_routines<float>();

}  // namespace tideflow::cpu
