// Getting a product's operands ready for the register tile, one cache-sized block at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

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

/// The depth of a block decides how sums are rounded, and depends on nothing but `depth` and
/// `most_depth`. With the default, a tile's rows of the left operand take under half of L1.
template <class T>
Blocking choose_blocking(const TileRoutines<T>& tile, std::int64_t depth, std::int64_t columns,
                         std::int64_t most_depth = 512) {
  const std::int64_t block_depth = even_block(depth, most_depth);
  return {block_depth, even_block(columns, kRightBlockSize<T> / block_depth, tile.panel_width)};
}

/// Over how many sets of L1 the cache lines of rows that lie `stride` apart are spread.
template <class T>
std::int64_t cache_sets_for(std::int64_t stride) {
  constexpr std::int64_t kWayBytes = 4096;
  const std::int64_t step = std::gcd(stride * std::int64_t{sizeof(T)}, kWayBytes);
  return kWayBytes / std::max(step, static_cast<std::int64_t>(kAlignment));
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
        columns_in_place_(repays_packing(source, rows) ? 0 : readable_columns(source.columns)) {
    if (columns_in_place_ == source.columns) return;
    tile.pack(source.column_part({columns_in_place_, source.columns}), buffer,
              packed_.panel_stride);
  }

  /// `c = addend + a block`
  void multiply(const Scattered<T>& a, const Matrix<T>& c, const Addend<T>& addend) const {
    multiply_with(tile_.multiply, a, c, addend);
  }
  void multiply(const Matrix<const T>& a, const Matrix<T>& c, const Addend<T>& addend) const {
    multiply_with(tile_.multiply_matrix, a, c, addend);
  }

 private:
  template <class Routine, class Left>
  void multiply_with(Routine routine, const Left& a, const Matrix<T>& c,
                     const Addend<T>& addend) const {
    if (columns_in_place_ > 0) {
      routine(a, in_place_, c.column_part({0, columns_in_place_}), addend);
    }
    if (columns_in_place_ < c.columns) {
      routine(a, packed_, c.column_part({columns_in_place_, c.columns}),
              addend.from(0, columns_in_place_));
    }
  }

  /// The tile loads whole vectors, and a partial one could reach past the end of the source. It is
  /// packed, with the panel before it if it would be on its own.
  std::int64_t readable_columns(std::int64_t columns) const {
    if ((columns & (tile_.lanes - 1)) == 0) return columns;
    return std::max<std::int64_t>(columns - tile_.lanes, 0) & -tile_.panel_width;
  }

  bool repays_packing(const Matrix<const T>& source, std::int64_t rows) const {
    constexpr std::int64_t kL1Size = std::int64_t{16} * 1024 / sizeof(T);
    constexpr std::int64_t kFewRows = 128;
    constexpr std::int64_t kWaysToSpare = 4;
    if (source.column_stride != 1) return true;
    const std::int64_t extent = source.rows * source.row_stride;
    const bool is_a_panel = source.row_stride == tile_.panel_width;
    const bool is_aligned_in_l1 = extent <= kL1Size && source.row_stride % tile_.lanes == 0;
    const bool is_hardly_reused = extent <= kRightBlockSize<T> && rows <= 2 * kTileRows;
    const bool stays_in_l1 =
        rows <= kFewRows && source.rows <= kWaysToSpare * cache_sets_for<T>(source.row_stride);
    return !is_a_panel && !is_aligned_in_l1 && !is_hardly_reused && !stays_in_l1;
  }

  const TileRoutines<T>& tile_;
  Panels<T> in_place_;
  Panels<T> packed_;
  std::int64_t columns_in_place_;
};

/// Shows strips of a matrix to the tile as a left operand: in place, unless the matrix is
/// transposed in such a way that its cache lines would push each other out of L2 as well as L1.
template <class T>
class LeftStrips {
 public:
  LeftStrips() = default;
  /// For strips of up to `rows`, whose depth has this stride, that meet blocks of this size.
  LeftStrips(std::int64_t rows, std::int64_t depth_stride, const Blocking& blocking,
             ScratchLayout& layout) {
    constexpr std::int64_t kLine = kAlignment / sizeof(T);
    if (cache_sets_for<T>(depth_stride) > 2 || blocking.columns < 64) return;
    // An odd number of lines meets every set in turn.
    copy_stride_ = (divide_up(rows, kLine) | 1) * kLine;
    buffer_ = layout.add<T>(copy_stride_ * blocking.depth);
  }

  Matrix<const T> show(const Matrix<const T>& strip, std::byte* scratch) const {
    if (copy_stride_ == 0) return strip;
    constexpr std::int64_t kLookahead = 8;
    T* const copy = buffer_.in(scratch);
    for (std::int64_t k = 0; k < strip.columns; ++k) {
      const T* source = strip.at(0, k);
      for (std::int64_t i = 0; i < strip.rows; i += kAlignment / sizeof(T)) {
        prefetch(source, i + kLookahead * strip.column_stride);
      }
      std::copy_n(source, strip.rows, copy + k * copy_stride_);
    }
    return {copy, strip.rows, strip.columns, 1, copy_stride_};
  }

 private:
  /// Zero for strips that are left in place.
  std::int64_t copy_stride_ = 0;
  ScratchSlot<T> buffer_;
};

}  // namespace tideflow::cpu
