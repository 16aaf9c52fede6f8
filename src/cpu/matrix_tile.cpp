// The routines of `tile.h` whose left operand is a plain float32 matrix. They choose the tile's
// shape so that it always has enough sums to hide the latency of a multiply-add.
#include "cpu/targets.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "cpu/lookahead.h"
#include "cpu/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/matrix_tile.cpp"
#include <hwy/foreach_target.h>

#include "cpu/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

void set_matrix_routines(TileRoutines<float>& /*plain*/) {}

#else

/// Two multiply-adds start in each of the four cycles that one takes.
constexpr int kSumsInFlight = 8;

/// A tile fetches lines no faster than one core gets them from memory, or it would wait for them.
constexpr int kStepsPerLine = 4;

/// What the tiles over some columns have in common.
struct TileStrides {
  /// The left operand's stride that is not 1.
  std::int64_t left;
  std::int64_t depth;
  std::int64_t panel_row;
  std::int64_t panel;
  std::int64_t target;
  std::int64_t addend;
  std::int64_t last_lanes;
  /// The addresses of cache lines to fetch on the way.
  const std::uintptr_t* lines;
  std::int64_t line_count;
};

using TileFunction = void (*)(const float* a, const float* b, float* c, const float* addend,
                              const TileStrides& strides);

template <bool kTransposed, int kRows, int kVectors>
HWY_FLATTEN void multiply_tile(const float* a, const float* b, float* c, const float* addend,
                               const TileStrides& strides) {
  const std::int64_t row_stride = kTransposed ? 1 : strides.left;
  const std::int64_t depth_stride = kTransposed ? strides.left : 1;
  RegisterTile<kRows, kVectors> tile;
  tile.clear();
  tile.prefetch_target({c, strides.target, kLanes, {addend, strides.addend}});
  const auto step = [&](std::int64_t k) HWY_ATTR {
    tile.add([&](int i) { return a[i * row_stride + k * depth_stride]; }, b + k * strides.panel_row,
             strides.panel);
  };
  std::int64_t k = 0;
  for (std::int64_t line = 0; line < strides.line_count; ++line) {
    Lookahead::fetch(strides.lines[line]);
#pragma GCC unroll 4
    for (int i = 0; i < kStepsPerLine; ++i) step(k++);
  }
#pragma GCC unroll 2
  for (; k < strides.depth; ++k) step(k);
  tile.write({c, strides.target, strides.last_lanes, {addend, strides.addend}});
}

/// The registers also hold a row of the panels and one broadcast element.
constexpr int most_rows(int vectors) {
  return std::min<int>(kTileRows, (kRegisters - vectors - 1) / vectors);
}

constexpr int kMostVectors = std::max(kPanelVectors + 1, 4);
using TilesByHeight = std::array<TileFunction, kTileRows + 1>;

template <bool kTransposed, int kVectors, int kRows = most_rows(kVectors)>
constexpr TilesByHeight tiles_by_height() {
  if constexpr (kRows == 0) {
    return {};
  } else {
    TilesByHeight tiles = tiles_by_height<kTransposed, kVectors, kRows - 1>();
    tiles[kRows] = multiply_tile<kTransposed, kRows, kVectors>;
    return tiles;
  }
}

struct TilesOfWidth {
  std::uint32_t most_rows;
  std::array<TilesByHeight, 2> by_layout;
};

template <int... kIndex>
constexpr auto tiles_by_width(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{
      TilesOfWidth{most_rows(kIndex + 1),
                   {tiles_by_height<false, kIndex + 1>(), tiles_by_height<true, kIndex + 1>()}}...};
}

constexpr auto kTilesByWidth = tiles_by_width(std::make_integer_sequence<int, kMostVectors>());

/// Each panel comes from memory once, and then from L1 for the other rows.
void multiply_matrix(const Matrix<const float>& a, const Panels<float>& b, const Matrix<float>& c,
                     const Addend<float>& addend) {
  const bool transposed = a.column_stride != 1;
  TileStrides strides{transposed ? a.column_stride : a.row_stride,
                      b.depth,
                      b.row_stride,
                      b.panel_stride,
                      c.row_stride,
                      addend.row_stride,
                      kLanes};
  Lookahead& lookahead = Lookahead::of_this_thread();
  strides.lines = lookahead.lines();
  std::int64_t panel = 0;
  const auto take = [&](std::int64_t vectors, std::int64_t times) HWY_ATTR {
    const TilesOfWidth& tiles = kTilesByWidth[vectors - 1];
    const TilesByHeight& by_height = tiles.by_layout[transposed ? 1 : 0];
    // The heights are as even as can be. Some processors take long to divide 64 bits.
    const auto all_rows = static_cast<std::uint32_t>(c.rows);
    const std::uint32_t count = (all_rows + tiles.most_rows - 1) / tiles.most_rows;
    const std::int64_t height = all_rows / count;
    const std::int64_t taller = all_rows % count;
    for (; times > 0; --times, panel += vectors / kPanelVectors) {
      for (std::int64_t tile = 0, row = 0; tile < count; ++tile) {
        const std::int64_t rows = tile < taller ? height + 1 : height;
        strides.line_count = lookahead.empty() ? 0 : lookahead.take(b.depth / kStepsPerLine);
        by_height[rows](a.data + row * a.row_stride, b.data + panel * b.panel_stride,
                        c.data + row * c.row_stride + panel * kPanelWidth,
                        addend.from(row, panel * kPanelWidth).data, strides);
        row += rows;
      }
    }
  };

  const std::int64_t vectors = divide_up(c.columns, kLanes);
  const std::int64_t width = c.rows <= 2 ? 4 : kPanelVectors;
  // A last vector that would be left on its own joins those before it.
  std::int64_t whole = (vectors - 1) / width;
  if (whole > 0 && vectors % width == 1 && width < kMostVectors) --whole;
  if (whole > 0) take(width, whole);
  strides.last_lanes = c.columns - (vectors - 1) * kLanes;
  take(vectors - whole * width, 1);
}

/// Where the columns give too few sums, several tiles take the steps of the depth in turn.
template <int kVectors>
HWY_FLATTEN void multiply_row_tile(const float* a, const float* b, float* c, const float* addend,
                                   const TileStrides& strides) {
  constexpr int kTurns = std::clamp(kSumsInFlight / kVectors, 1, 4);
  std::array<RegisterTile<1, kVectors>, kTurns> tiles;
#pragma GCC unroll 4
  for (auto& tile : tiles) tile.clear();
  const auto add = [&](int turn, std::int64_t k) HWY_ATTR {
    tiles[turn].add([&](int /*row*/) { return a[k]; }, b + k * kPanelWidth, strides.panel);
  };
  std::int64_t k = 0;
  for (; k + kTurns <= strides.depth; k += kTurns) {
#pragma GCC unroll 4
    for (int turn = 0; turn < kTurns; ++turn) add(turn, k + turn);
  }
  for (; k < strides.depth; ++k) add(0, k);
#pragma GCC unroll 4
  for (int turn = 1; turn < kTurns; ++turn) tiles[0].add(tiles[turn]);
  tiles[0].write({c, 0, strides.last_lanes, {addend}});
}

template <int... kIndex>
constexpr auto row_tiles_by_width(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array<TileFunction, sizeof...(kIndex)>{multiply_row_tile<kIndex + 1>...};
}

/// One row can go no faster than its weights arrive from L2. So every other product with the same
/// weights starts at the end, where some are still in L1. That changes no sum.
bool turns_back(const float* weights) {
  thread_local const float* went_forwards = nullptr;
  const bool backwards = went_forwards == weights;
  went_forwards = backwards ? nullptr : weights;
  return backwards;
}

void multiply_row(const Matrix<const float>& a, const Panels<float>& b, const Matrix<float>& c,
                  const Addend<float>& addend) {
  static constexpr auto kTiles =
      row_tiles_by_width(std::make_integer_sequence<int, kSumsInFlight>());
  TileStrides strides{.depth = b.depth, .panel = b.panel_stride};
  constexpr std::int64_t kWidth = kSumsInFlight * kLanes;
  const std::int64_t count = divide_up(c.columns, kWidth);
  const bool backwards = count > 1 && turns_back(b.data);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = (backwards ? count - 1 - i : i) * kWidth;
    const Range columns{first, std::min(first + kWidth, c.columns)};
    const std::int64_t whole_vectors = (columns.size() - 1) / kLanes;
    strides.last_lanes = columns.size() - whole_vectors * kLanes;
    kTiles[whole_vectors](a.data, b.data + columns.begin / kPanelWidth * b.panel_stride,
                          c.data + columns.begin, addend.from(0, columns.begin).data, strides);
  }
}

void set_matrix_routines(TileRoutines<float>& routines) {
  routines.multiply_matrix = multiply_matrix;
  routines.multiply_row = multiply_row;
}

#endif

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {

void set_matrix_routines(TileRoutines<float>& routines) {
  TIDEFLOW_CHOOSE(set_matrix_routines)(routines);
}

}  // namespace tideflow::cpu
#endif
