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
/// The tile reads it one element at a time, so a table look-up costs little more than a stride.
/// That lets it serve the windows of an image without copying them.
template <class T>
struct Scattered {
  const T* data = nullptr;
  const std::int64_t* row_offsets = nullptr;
  const std::int64_t* depth_offsets = nullptr;

  Scattered from(std::int64_t row, std::int64_t depth) const {
    return {data, row_offsets + row, depth_offsets + depth};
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

/// Contiguous rows to add to a product, unless `data` is null. They may be the result's own.
template <class T>
struct Addend {
  const T* data = nullptr;
  std::int64_t row_stride = 0;

  Addend from(std::int64_t row, std::int64_t column) const {
    return {data == nullptr ? nullptr : data + row * row_stride + column, row_stride};
  }
};

template <class T>
Addend<T> addend_if(bool accumulate, const Matrix<T>& c) {
  return {accumulate ? c.data : nullptr, c.row_stride};
}

template <class T>
struct TileRoutines {
  using Multiply = void (*)(const Matrix<const T>& a, const Panels<T>& b, const Matrix<T>& c,
                            const Addend<T>& addend);

  std::int64_t lanes;
  std::int64_t panel_width;

  /// Copies `source` into panels whose rows are `panel_width` apart.
  void (*pack)(const Matrix<const T>& source, T* target, std::int64_t panel_stride);
  /// `c = addend + a b`, where c's rows are contiguous. Each element is summed in order of
  /// depth, so it does not matter how rows and columns are shared out between calls.
  void (*multiply)(const Scattered<T>& a, const Panels<T>& b, const Matrix<T>& c,
                   const Addend<T>& addend);
  /// The same sums for a plain matrix, of which there should be few enough rows to stay in cache.
  Multiply multiply_matrix;
  /// For one contiguous row and packed panels. It sums in another order.
  Multiply multiply_row;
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

/// Fills in the part of those that `matrix_tile.cpp` has.
void set_matrix_routines(TileRoutines<float>& routines);

}  // namespace tideflow::cpu
