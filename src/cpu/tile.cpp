// The routines of `tile.h` for float32, on vectors.
#include "cpu/tile.h"

#include "cpu/targets.h"

#include <algorithm>
#include <array>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tile.cpp"
#include <hwy/foreach_target.h>

#include "cpu/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

TileRoutines<float> float_tile_routines() { return plain_tile_routines<float>(); }

#else

// Packing

void pack_rows(const Matrix<const float> source, float* target, std::int64_t panel_stride) {
  // Several rows at a time, so that reads and writes both run on for a few cache lines.
  constexpr std::int64_t kRowsAtOnce = 8;
  for (const Range rows : Blocks({0, source.rows}, kRowsAtOnce)) {
    float* panel = target;
    std::int64_t column = 0;
    for (; column + kPanelWidth <= source.columns; column += kPanelWidth, panel += panel_stride) {
      for (std::int64_t k = rows.begin; k < rows.end; ++k) {
        const float* from = source.data + k * source.row_stride + column;
        for (std::int64_t j = 0; j < kPanelWidth; j += kLine) {
          prefetch(from, kRowsAtOnce * source.row_stride + j);
        }
        for (std::int64_t j = 0; j < kPanelWidth; j += kLanes) {
          hn::StoreU(hn::LoadU(kFloats, from + j), kFloats, panel + k * kPanelWidth + j);
        }
      }
    }
    for (std::int64_t j = 0; column + j < source.columns; j += kLanes) {
      for (std::int64_t k = rows.begin; k < rows.end; ++k) {
        const Floats values = load_up_to(source.at(k, column + j), source.columns - column - j);
        hn::StoreU(values, kFloats, panel + k * kPanelWidth + j);
      }
    }
  }
}

/// Fills each 128-bit block of a vector from a place of its own, `step` after the one before.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const float* source, std::int64_t step) {
  constexpr std::int64_t kBlocks = hn::MaxLanes(Tag()) / 4;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(tag, source);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, source + kBlocks / 2 * step, step),
                       load_blocks(half, source, step));
  }
}

/// Turns four elements from each of `kLanes` runs into four rows of a panel. The loads carry data
/// between 128-bit blocks, which leaves only the cheap shuffles within them.
HWY_INLINE void transpose_four(const float* source, std::int64_t stride, float* target) {
  const auto load = [&](int run) HWY_ATTR {
    return load_blocks(kFloats, source + run * stride, 4 * stride);
  };
  const Floats a = load(0);
  const Floats b = load(1);
  const Floats c = load(2);
  const Floats d = load(3);
  const Floats ac_low = hn::InterleaveLower(kFloats, a, c);
  const Floats ac_high = hn::InterleaveUpper(kFloats, a, c);
  const Floats bd_low = hn::InterleaveLower(kFloats, b, d);
  const Floats bd_high = hn::InterleaveUpper(kFloats, b, d);
  hn::StoreU(hn::InterleaveLower(kFloats, ac_low, bd_low), kFloats, target);
  hn::StoreU(hn::InterleaveUpper(kFloats, ac_low, bd_low), kFloats, target + kPanelWidth);
  hn::StoreU(hn::InterleaveLower(kFloats, ac_high, bd_high), kFloats, target + 2 * kPanelWidth);
  hn::StoreU(hn::InterleaveUpper(kFloats, ac_high, bd_high), kFloats, target + 3 * kPanelWidth);
}

void pack_columns(const Matrix<const float> source, float* target, std::int64_t panel_stride) {
  for (const Range columns : Blocks({0, source.columns}, kLanes)) {
    const float* from = source.at(0, columns.begin);
    float* to = target + columns.begin / kPanelWidth * panel_stride + columns.begin % kPanelWidth;
    std::int64_t k = 0;
    if (columns.size() == kLanes) {
      for (; k + 4 <= source.rows; k += 4) {
        transpose_four(from + k, source.column_stride, to + k * kPanelWidth);
      }
    }
    for (; k < source.rows; ++k) {
      hn::StoreU(hn::Zero(kFloats), kFloats, to + k * kPanelWidth);
      for (std::int64_t j = 0; j < columns.size(); ++j) {
        to[k * kPanelWidth + j] = from[j * source.column_stride + k];
      }
    }
  }
}

void pack(const Matrix<const float>& source, float* target, std::int64_t panel_stride) {
  if (source.column_stride == 1) {
    pack_rows(source, target, panel_stride);
  } else {
    pack_columns(source, target, panel_stride);
  }
}

// Scattered elements times a matrix

template <int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Scattered<float>& a, const float* panel, std::int64_t depth,
                              std::int64_t panel_row_stride, const Target& c) {
  std::array<const float*, kRows> rows;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) rows[i] = a.data + a.row_offsets[i];
  RegisterTile<kRows, kVectors> tile;
  tile.clear();
  tile.prefetch_target(c);
  for (std::int64_t k = 0; k < depth; ++k) {
    const std::int64_t offset = a.depth_offsets[k];
    tile.add([&](int i) { return rows[i][offset]; }, panel + k * panel_row_stride, 0);
  }
  tile.write(c);
}

/// The tile for a last panel, of at most `kVectors` vectors.
template <int kRows, int kVectors = kPanelVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_edge(const Scattered<float>& a, const float* panel,
                                            const Panels<float>& b, const Target& c) {
  if constexpr (kVectors > 1) {
    if (c.last_lanes <= 0) {
      return multiply_edge<kRows, kVectors - 1>(
          a, panel, b, {c.data, c.row_stride, c.last_lanes + kLanes, c.addend});
    }
  }
  multiply_tile<kRows, kVectors>(a, panel, b.depth, b.row_stride, Target(c));
}

/// Takes `rows` in tiles of `kRows`. Those stay in L1, while the panels stream past them from L2.
template <int kRows>
HWY_FLATTEN void multiply_rows(const Scattered<float>& a, const Panels<float>& b,
                               const Matrix<float>& c, Range rows, const Addend<float>& addend) {
  const std::int64_t whole_panels = c.columns / kPanelWidth;
  const std::int64_t edge_columns = c.columns % kPanelWidth;
  for (std::int64_t row = rows.begin; row < rows.end; row += kRows) {
    const Scattered<float> left = a.from(row, 0);
    const auto target = [&](std::int64_t panel, std::int64_t last_lanes) {
      return Target{c.data + row * c.row_stride + panel * kPanelWidth, c.row_stride, last_lanes,
                    addend.from(row, panel * kPanelWidth)};
    };
    for (std::int64_t panel = 0; panel < whole_panels; ++panel) {
      multiply_tile<kRows, kPanelVectors>(left, b.data + panel * b.panel_stride, b.depth,
                                          b.row_stride, target(panel, kLanes));
    }
    if (edge_columns == 0) continue;
    multiply_edge<kRows>(a.from(row, 0), b.data + whole_panels * b.panel_stride, b,
                         target(whole_panels, edge_columns - kPanelWidth + kLanes));
  }
}

void multiply(const Scattered<float>& a, const Panels<float>& b, const Matrix<float>& c,
              const Addend<float>& addend) {
  static constexpr std::array kByHeight = {multiply_rows<1>, multiply_rows<2>, multiply_rows<3>,
                                           multiply_rows<4>, multiply_rows<5>, multiply_rows<6>};
  static_assert(kByHeight.size() == kTileRows);
  std::int64_t row = 0;
  const auto take = [&](std::int64_t height, std::int64_t tiles) {
    if (height * tiles == 0) return;
    kByHeight[height - 1](a, b, c, {row, row + height * tiles}, addend);
    row += height * tiles;
  };
  // A low tile has too few sums to hide the latency of a multiply-add, so the last two share.
  const bool has_low_tile = c.rows > kTileRows && c.rows % kTileRows != 0;
  take(kTileRows, c.rows / kTileRows - (has_low_tile ? 1 : 0));
  if (has_low_tile) take(divide_up(c.rows - row, 2), 1);
  take(c.rows - row, 1);
}

// Vector times matrix

/// Scales and adds contiguous rows, over the columns from `column` on. Takes `kVectors` at a time
/// while they last, and then fewer.
template <int kVectors>
void add_scaled_rows(const float* factors, const Matrix<const float> matrix, std::int64_t column,
                     float* result, bool accumulate) {
  for (; column + (kVectors > 1 ? kVectors * kLanes : 1) <= matrix.columns;
       column += kVectors * kLanes) {
    const std::int64_t lanes = kVectors > 1 ? kLanes : matrix.columns - column;
    std::array<Floats, kVectors> sums;
    for (Floats& sum : sums) sum = hn::Zero(kFloats);
    for (std::int64_t k = 0; k < matrix.rows; ++k) {
      const float* row = matrix.data + k * matrix.row_stride + column;
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) {
        sums[j] = hn::MulAdd(splat(factors[k]), load_up_to(row + j * kLanes, lanes), sums[j]);
      }
    }
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      put(sums[j], result + column + j * kLanes, lanes, accumulate);
    }
  }
  if constexpr (kVectors > 1) {
    add_scaled_rows<kVectors / 2>(factors, matrix, column, result, accumulate);
  }
}

/// The dot products with contiguous columns, from `column` on. Takes `kColumns` at a time while
/// they last, and then one.
template <int kColumns>
void dot_columns(const float* vector, const Matrix<const float> matrix, std::int64_t column,
                 float* result, bool accumulate) {
  for (; column + kColumns <= matrix.columns; column += kColumns) {
    std::array<Floats, kColumns> sums;
    for (Floats& sum : sums) sum = hn::Zero(kFloats);
    for (std::int64_t k = 0; k < matrix.rows; k += kLanes) {
      const Floats factors = load_up_to(vector + k, matrix.rows - k);
#pragma GCC unroll 8
      for (int j = 0; j < kColumns; ++j) {
        const float* source = matrix.data + (column + j) * matrix.column_stride + k;
        sums[j] = hn::MulAdd(factors, load_up_to(source, matrix.rows - k), sums[j]);
      }
    }
#pragma GCC unroll 8
    for (int j = 0; j < kColumns; ++j) {
      const float sum = hn::GetLane(hn::SumOfLanes(kFloats, sums[j]));
      result[column + j] = accumulate ? result[column + j] + sum : sum;
    }
  }
  if constexpr (kColumns > 1) dot_columns<1>(vector, matrix, column, result, accumulate);
}

void multiply_vector(const float* vector, const Matrix<const float>& matrix, float* result) {
  // Long rows come from memory, and the prefetcher follows only a few at once.
  const std::int64_t row_block = matrix.row_stride > 256 ? 8 : 64;
  // As much of the vector as stays in L1.
  constexpr std::int64_t kDotBlock = 4096;
  const bool by_dots = matrix.row_stride == 1 && matrix.rows > 1;
  for (const Range depth : Blocks({0, matrix.rows}, by_dots ? kDotBlock : row_block)) {
    const auto routine = by_dots ? dot_columns<4> : add_scaled_rows<8>;
    routine(vector + depth.begin, matrix.row_part(depth), 0, result, depth.begin > 0);
  }
}

TileRoutines<float> float_tile_routines() {
  return {.lanes = kLanes,
          .panel_width = kPanelWidth,
          .pack = pack,
          .multiply = multiply,
          .multiply_vector = multiply_vector};
}

#endif

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {

template <>
TileRoutines<float> tile_routines<float>() {
  TileRoutines<float> routines = TIDEFLOW_CHOOSE(float_tile_routines)();
  set_matrix_routines(routines);
  return routines;
}

}  // namespace tideflow::cpu
#endif
