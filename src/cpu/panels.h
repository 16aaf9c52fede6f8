// Getting a product's operands ready for the register tile, one cache-sized block at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "cpu/blocks.h"
#include "cpu/tile.h"
#include "tideflow/core/shape.h"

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
    const std::int64_t extent = source.rows * source.row_stride;
    const bool is_a_panel = source.row_stride == tile_.panel_width;
    const bool is_aligned_in_l1 = extent <= kL1Size && source.row_stride % tile_.lanes == 0;
    const bool is_hardly_reused = extent <= kRightBlockSize<T> && rows <= 2 * kTileRows;
    return !is_a_panel && !is_aligned_in_l1 && !is_hardly_reused;
  }

  const TileRoutines<T>& tile_;
  Panels<T> in_place_;
  Panels<T> packed_;
  std::int64_t columns_in_place_;
};

/// Shows strips of a matrix to the tile as a left operand: in place, unless the matrix is
/// transposed in such a way that a tile's part of it would not stay in L1.
template <class T>
class LeftStrips {
 public:
  /// Packing reads whole cache lines only from strips of at least this many rows.
  static constexpr std::int64_t kPackedRows = 8 * kTileRows;

  /// Whether to pack a matrix whose depth has this stride, to meet blocks of this size.
  static bool repays_packing(std::int64_t depth_stride, const Blocking& blocking) {
    // Each step in depth is another cache line. Lines a multiple of this apart compete for a set.
    constexpr std::int64_t kWayBytes = 4096;
    constexpr std::int64_t kWaysToSpare = 4;
    constexpr auto kLineBytes = static_cast<std::int64_t>(kAlignment);
    const std::int64_t stride_bytes = depth_stride * std::int64_t{sizeof(T)};
    const std::int64_t sets = kWayBytes / std::max(std::gcd(stride_bytes, kWayBytes), kLineBytes);
    return stride_bytes >= kLineBytes && blocking.depth > sets * kWaysToSpare &&
           blocking.columns >= 64;
  }

  LeftStrips() = default;
  /// For strips like `largest`, whose data is not read. A buffer is added to `layout` if `packs`.
  LeftStrips(const Matrix<const T>& largest, bool packs, ScratchLayout& layout)
      : packs_(packs), row_offsets_(largest.rows), depth_offsets_(largest.columns) {
    for (std::int64_t i = 0; i < largest.rows; ++i) {
      const std::int64_t in_tile = i % kTileRows;
      row_offsets_[i] = packs ? (i - in_tile) * largest.columns + in_tile : i * largest.row_stride;
    }
    for (std::int64_t k = 0; k < largest.columns; ++k) {
      depth_offsets_[k] = k * (packs ? kTileRows : largest.column_stride);
    }
    if (packs) buffer_ = layout.add<T>(round_up(largest.rows, kTileRows) * largest.columns);
  }

  Scattered<T> show(const Matrix<const T>& strip, std::byte* scratch) const {
    if (!packs_) {
      return {strip.data, row_offsets_.data(), depth_offsets_.data(), kTileRows * strip.row_stride};
    }
    pack(strip, buffer_.in(scratch));
    return {buffer_.in(scratch), row_offsets_.data(), depth_offsets_.data()};
  }

 private:
  void pack(const Matrix<const T> strip, T* target) const {
    constexpr std::int64_t kLookahead = 8;
    const auto depth = static_cast<std::int64_t>(depth_offsets_.size());
    for (std::int64_t k = 0; k < strip.columns; ++k, target += kTileRows) {
      const T* source = strip.at(0, k);
      std::int64_t i = 0;
      for (; i + kTileRows <= strip.rows; i += kTileRows) {
        prefetch(source, i + kLookahead * strip.column_stride);
        std::memcpy(target + i * depth, source + i, kTileRows * sizeof(T));
      }
      if (i < strip.rows) std::copy(source + i, source + strip.rows, target + i * depth);
    }
  }

  bool packs_ = false;
  Ints row_offsets_;
  Ints depth_offsets_;
  ScratchSlot<T> buffer_;
};

}  // namespace tideflow::cpu
