// The routines of `tile.h` as ordinary loops.
#include <algorithm>
#include <array>
#include <type_traits>

#include "cpu/tile.h"

namespace tideflow::cpu {
namespace {

constexpr std::int64_t kPanelWidth = 16;

/// Integers wrap around, which is only defined for unsigned ones.
template <class T>
T multiply_add(T a, T b, T sum) {
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    return static_cast<T>(static_cast<Unsigned>(a) * static_cast<Unsigned>(b) +
                          static_cast<Unsigned>(sum));
  } else {
    return a * b + sum;
  }
}

template <class T>
void pack(const Matrix<const T>& source, T* target, std::int64_t panel_stride) {
  for (const Range columns : Blocks({0, source.columns}, kPanelWidth)) {
    T* row = target + columns.begin / kPanelWidth * panel_stride;
    for (std::int64_t k = 0; k < source.rows; ++k, row += kPanelWidth) {
      for (std::int64_t j = 0; j < kPanelWidth; ++j) {
        row[j] = j < columns.size() ? *source.at(k, columns.begin + j) : T{};
      }
    }
  }
}

template <class T>
T element_of(const Scattered<T>& a, std::int64_t row, std::int64_t k) {
  return a.data[a.row_offsets[row] + a.depth_offsets[k]];
}

template <class T>
T element_of(const Matrix<const T>& a, std::int64_t row, std::int64_t k) {
  return *a.at(row, k);
}

template <class T, class Left>
void multiply(const Left& a, const Panels<T>& b, const Matrix<T>& c, const Addend<T>& addend) {
  for (const Range columns : Blocks({0, c.columns}, kPanelWidth)) {
    const T* panel = b.data + columns.begin / kPanelWidth * b.panel_stride;
    for (std::int64_t i = 0; i < c.rows; ++i) {
      std::array<T, kPanelWidth> sums{};
      for (std::int64_t k = 0; k < b.depth; ++k) {
        const T factor = element_of(a, i, k);
        const T* row = panel + k * b.row_stride;
// Unrolling this loop first would keep GCC from vectorising it.
#pragma GCC unroll 1
        for (std::int64_t j = 0; j < kPanelWidth; ++j) {
          sums[j] = multiply_add(factor, row[j], sums[j]);
        }
      }
      T* target = c.at(i, columns.begin);
      const T* terms = addend.from(i, columns.begin).data;
      for (std::int64_t j = 0; j < columns.size(); ++j) {
        target[j] = terms != nullptr ? multiply_add(T{1}, terms[j], sums[j]) : sums[j];
      }
    }
  }
}

template <class T>
void multiply_vector(const T* vector, const Matrix<const T>& matrix, T* result) {
  // Partial sums limit rounding errors, and a short block of either layout stays in L1.
  constexpr std::int64_t kDepthBlock = 256;
  std::fill_n(result, matrix.columns, T{});
  for (const Range depth : Blocks({0, matrix.rows}, kDepthBlock)) {
    for (std::int64_t j = 0; j < matrix.columns; ++j) {
      T sum{};
      for (std::int64_t k = depth.begin; k < depth.end; ++k) {
        sum = multiply_add(vector[k], *matrix.at(k, j), sum);
      }
      result[j] = multiply_add(T{1}, result[j], sum);
    }
  }
}

}  // namespace

template <class T>
TileRoutines<T> plain_tile_routines() {
  return {.lanes = kPanelWidth,
          .panel_width = kPanelWidth,
          .pack = pack<T>,
          .multiply = multiply<T, Scattered<T>>,
          .multiply_matrix = multiply<T, Matrix<const T>>,
          .multiply_row = multiply<T, Matrix<const T>>,
          .multiply_vector = multiply_vector<T>};
}

template TileRoutines<float> plain_tile_routines();
template TileRoutines<double> plain_tile_routines();
template TileRoutines<std::int32_t> plain_tile_routines();
template TileRoutines<std::int64_t> plain_tile_routines();
template TileRoutines<std::uint8_t> plain_tile_routines();

}  // namespace tideflow::cpu
