// The loop that every float32 product spends its time in. Its loops over the tile are unrolled by
// force: only then do the sums live in registers.

#if defined(TIDEFLOW_CPU_REGISTER_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEFLOW_CPU_REGISTER_TILE_INL_H
#undef TIDEFLOW_CPU_REGISTER_TILE_INL_H
#else
#define TIDEFLOW_CPU_REGISTER_TILE_INL_H
#endif

#include <array>
#include <cstdint>

#include "cpu/tile.h"
#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {

inline constexpr std::int64_t kLanes = kFloatLanes;
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX2 ? 16 : 32;
inline constexpr int kPanelVectors = kRegisters / 8;
inline constexpr std::int64_t kPanelWidth = kPanelVectors * kLanes;
inline constexpr std::int64_t kLine = kAlignment / sizeof(float);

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

/// Where a tile's sums go. The last vector of each row has `last_lanes` columns.
struct Target {
  float* data;
  std::int64_t row_stride;
  std::int64_t last_lanes;
  Addend<float> addend;
};

/// Sums for `kRows` rows of `kVectors` vectors, which may span several panels.
template <int kRows, int kVectors>
class RegisterTile {
 public:
  /// No constructor does this, because std::array's could not inline one for every target.
  HWY_INLINE void clear() {
    for_each([](Floats& sum, int /*row*/, int /*vector*/) HWY_ATTR { sum = hn::Zero(kFloats); });
  }

  /// Adds one step of the depth: `factor(i)` times a row of the panels, to each row i.
  template <class Factor>
  HWY_INLINE void add(const Factor& factor, const float* panel_row, std::int64_t panel_stride) {
    std::array<Floats, kVectors> right;
#pragma GCC unroll 16
    for (int j = 0; j < kVectors; ++j) {
      right[j] = hn::LoadU(
          kFloats, panel_row + j / kPanelVectors * panel_stride + j % kPanelVectors * kLanes);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      const Floats left = splat(factor(i));
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j) sums_[i][j] = hn::MulAdd(left, right[j], sums_[i][j]);
    }
  }

  HWY_INLINE void add(const RegisterTile& other) {
    for_each([&](Floats& sum, int i, int j) HWY_ATTR { sum = hn::Add(sum, other.sums_[i][j]); });
  }

  static HWY_INLINE void prefetch_target(const Target& c) {
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      for (std::int64_t j = 0; j < kVectors * kLanes; j += kLine) {
        prefetch(c.data, i * c.row_stride + j);
      }
    }
    if (c.addend.data == nullptr || c.addend.data == c.data) return;
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      for (std::int64_t j = 0; j < kVectors * kLanes; j += kLine) {
        prefetch(c.addend.data, i * c.addend.row_stride + j);
      }
    }
  }

  HWY_INLINE void write(const Target c) {
    if (c.last_lanes == kLanes) {
      write(c, kLanes);
    } else {
      write(c, c.last_lanes);
    }
  }

 private:
  HWY_INLINE void write(const Target& c, std::int64_t last_lanes) {
    const auto lanes = [&](int j) { return j + 1 < kVectors ? kLanes : last_lanes; };
    if (c.addend.data != nullptr) {
      for_each([&](Floats& sum, int i, int j) HWY_ATTR {
        sum = hn::Add(load_up_to(c.addend.data + i * c.addend.row_stride + j * kLanes, lanes(j)),
                      sum);
      });
    }
    for_each([&](Floats& sum, int i, int j)
                 HWY_ATTR { put(sum, c.data + i * c.row_stride + j * kLanes, lanes(j), false); });
  }

  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j) visit(sums_[i][j], i, j);
    }
  }

  std::array<std::array<Floats, kVectors>, kRows> sums_;
};

}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
