// The routines of `tile.h` for float32, on vectors.
#include "cpu/tile.h"

#include "cpu/targets.h"

#include <algorithm>
#include <array>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tile.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

TileRoutines<float> float_tile_routines() { return plain_tile_routines<float>(); }

#else

constexpr std::int64_t kLanes = kFloatLanes;
// AVX2 has 16 vector registers, and the other targets have 32.
constexpr int kPanelVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr std::int64_t kPanelWidth = kPanelVectors * kLanes;

HWY_INLINE Floats load_up_to(const float* source, std::int64_t count) {
  return count >= kLanes ? hn::LoadU(kFloats, source) : load_first(source, count);
}

/// Stores, or adds to, the first `count` elements of `target`.
HWY_INLINE void put(Floats value, float* target, std::int64_t count, bool accumulate) {
  if (accumulate) value = hn::Add(load_up_to(target, count), value);
  if (count >= kLanes) {
    hn::StoreU(value, kFloats, target);
  } else {
    store_first(value, target, count);
  }
}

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

// Matrix times matrix. The loops over a tile are unrolled by force: only then do its sums live in
// registers.

/// The last vector has `last_lanes` columns.
template <int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Scattered<float>& a, const Panels<float>& b, float* c,
                              std::int64_t c_stride, std::int64_t last_lanes, bool accumulate) {
  std::array<const float*, kRows> rows;
  std::array<std::array<Floats, kVectors>, kRows> sums;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    rows[i] = a.data + a.row_offsets[i];
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::Zero(kFloats);
  }

  std::int64_t b_offset = 0;
  const std::int64_t* end = a.depth_offsets + b.depth;
  for (const std::int64_t* offset = a.depth_offsets; offset != end; ++offset) {
    std::array<Floats, kVectors> panel_row;
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      panel_row[j] = hn::LoadU(kFloats, b.data + b_offset + j * kLanes);
    }
    b_offset += b.row_stride;
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const Floats factor = splat(rows[i][*offset]);
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, panel_row[j], sums[i][j]);
    }
  }

#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      put(sums[i][j], c + i * c_stride + j * kLanes, j + 1 < kVectors ? kLanes : last_lanes,
          accumulate);
    }
  }
}

/// The tile for a last panel, of at most `kVectors` vectors.
template <int kRows, int kVectors = kPanelVectors>
HWY_NOINLINE void multiply_edge(const Scattered<float> a, const Panels<float> b, float* c,
                                std::int64_t c_stride, std::int64_t columns, bool accumulate) {
  const std::int64_t last_lanes = columns - (kVectors - 1) * kLanes;
  if constexpr (kVectors > 1) {
    if (last_lanes <= 0) {
      return multiply_edge<kRows, kVectors - 1>(a, b, c, c_stride, columns, accumulate);
    }
  }
  multiply_tile<kRows, kVectors>(a, b, c, c_stride, last_lanes, accumulate);
}

/// These rows of `a` stay in L1, while the panels stream past them from L2.
template <int kRows>
void multiply_rows(const Scattered<float>& a, const Panels<float>& b, const Matrix<float>& c,
                   bool accumulate) {
  const Scattered<float> rows = a;
  Panels<float> panel = b;
  const std::int64_t c_stride = c.row_stride;
  const std::int64_t columns = c.columns;
  float* const first = c.data;
  std::int64_t column = 0;
  for (std::int64_t index = 0; column < columns; column += kPanelWidth, ++index) {
    panel.data = b.data + index * b.panel_stride;
    if (column + kPanelWidth > columns) {
      return multiply_edge<kRows>(rows, panel, first + column, c_stride, columns - column,
                                  accumulate);
    }
    multiply_tile<kRows, kPanelVectors>(rows, panel, first + column, c_stride, kLanes, accumulate);
  }
}

void multiply(const Scattered<float>& a, const Panels<float>& b, const Matrix<float>& c,
              bool accumulate) {
  static constexpr std::array kByRows = {multiply_rows<1>, multiply_rows<2>, multiply_rows<3>,
                                         multiply_rows<4>, multiply_rows<5>, multiply_rows<6>};
  static_assert(kByRows.size() == kTileRows);
  for (std::int64_t row = 0; row < c.rows;) {
    // A low tile has too few sums to hide the latency of a multiply-add, so the last two share.
    const std::int64_t left = c.rows - row;
    const std::int64_t rows = left <= kTileRows ? left : std::min(kTileRows, divide_up(left, 2));
    kByRows[rows - 1](a.from(row, 0), b, c.row_part({row, row + rows}), accumulate);
    row += rows;
  }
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
  // Few enough rows for the prefetcher to follow each, or as much of the vector as stays in L1.
  constexpr std::int64_t kRowBlock = 32;
  constexpr std::int64_t kDotBlock = 4096;
  const bool by_dots = matrix.row_stride == 1 && matrix.rows > 1;
  for (const Range depth : Blocks({0, matrix.rows}, by_dots ? kDotBlock : kRowBlock)) {
    const auto routine = by_dots ? dot_columns<4> : add_scaled_rows<8>;
    routine(vector + depth.begin, matrix.row_part(depth), 0, result, depth.begin > 0);
  }
}

TileRoutines<float> float_tile_routines() {
  return {kLanes, kPanelWidth, pack, multiply, multiply_vector};
}

#endif

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {

template <>
TileRoutines<float> tile_routines<float>() {
  return TIDEFLOW_CHOOSE(float_tile_routines)();
}

}  // namespace tideflow::cpu
#endif
