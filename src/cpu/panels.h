// Getting a product's right operand ready for the register tile, one cache-sized block at a time.
#pragma once

#include <cstdint>

#include "cpu/blocks.h"
#include "cpu/tile.h"

namespace tideflow::cpu {

/// The elements in half of a small L2.
template <class T>
inline constexpr std::int64_t kRightBlockSize = std::int64_t{256} * 1024 / sizeof(T);

/// The size of the blocks into which a right operand is cut.
struct Blocking {
  std::int64_t depth = 0;
  /// Whole panels.
  std::int64_t columns = 0;

  std::int64_t size() const { return depth * columns; }
};

/// The depth of a block decides how sums are rounded, and depends on nothing but `depth`.
template <class T>
Blocking choose_blocking(const TileRoutines<T>& tile, std::int64_t depth, std::int64_t columns) {
  // A tile's rows of the left operand then take under half of L1.
  constexpr std::int64_t kDepth = 512;
  const std::int64_t block_depth = even_block(depth, kDepth);
  return {block_depth, even_block(columns, kRightBlockSize<T> / block_depth, tile.panel_width)};
}

/// A block of a right operand. Packing and multiplying are apart, so one block can meet any number
/// of left operands.
template <class T>
class RightBlock {
 public:
  /// Packs as much of `source` as repays it, given how many `rows` it will meet. `buffer` has room
  /// for all of it in whole panels.
  RightBlock(const TileRoutines<T>& tile, const Matrix<const T>& source, std::int64_t rows,
             T* buffer)
      : tile_(tile),
        in_place_{source.data, source.rows, source.row_stride, tile.panel_width},
        packed_{buffer, source.rows, tile.panel_width, source.rows * tile.panel_width},
        // The tile loads whole vectors, and a partial one could reach past the end of the source.
        columns_in_place_(repays_packing(source, rows) ? 0 : source.columns & -tile.lanes) {
    if (columns_in_place_ == source.columns) return;
    tile.pack(source.column_part({columns_in_place_, source.columns}), buffer,
              packed_.panel_stride);
  }

  /// `c = a block`, or `c += a block`.
  void multiply(const Scattered<T>& a, const Matrix<T>& c, bool accumulate) const {
    if (columns_in_place_ > 0) {
      tile_.multiply(a, in_place_, c.column_part({0, columns_in_place_}), accumulate);
    }
    if (columns_in_place_ < c.columns) {
      tile_.multiply(a, packed_, c.column_part({columns_in_place_, c.columns}), accumulate);
    }
  }

 private:
  bool repays_packing(const Matrix<const T>& source, std::int64_t rows) const {
    constexpr std::int64_t kL1Size = std::int64_t{16} * 1024 / sizeof(T);
    if (source.column_stride != 1) return true;
    const bool is_read_twice_at_most = rows <= 2 * kTileRows;
    const bool is_one_panel = source.row_stride == tile_.panel_width;
    const bool stays_in_l1 = source.rows * source.row_stride <= kL1Size;
    return !is_read_twice_at_most && !is_one_panel &&
           !(stays_in_l1 && source.columns % tile_.lanes == 0);
  }

  const TileRoutines<T>& tile_;
  Panels<T> in_place_;
  Panels<T> packed_;
  std::int64_t columns_in_place_;
};

}  // namespace tideflow::cpu
