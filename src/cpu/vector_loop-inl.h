// Makes a routine of a function on vectors. `Floats` stand for float32, and `FloatMask` for bool.

#if defined(TIDEFLOW_CPU_VECTOR_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEFLOW_CPU_VECTOR_LOOP_INL_H
#undef TIDEFLOW_CPU_VECTOR_LOOP_INL_H
#else
#define TIDEFLOW_CPU_VECTOR_LOOP_INL_H
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "cpu/routines.h"
#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {

inline constexpr hn::Rebind<std::uint8_t, hn::ScalableTag<float>> kBytePerFloat;

HWY_INLINE Floats load(const float* source) { return hn::LoadU(kFloats, source); }
HWY_INLINE void store(Floats value, float* target) { hn::StoreU(value, kFloats, target); }

HWY_INLINE FloatMask load(const bool* source) {
  const auto bytes = hn::LoadU(kBytePerFloat, reinterpret_cast<const std::uint8_t*>(source));
  return hn::RebindMask(kFloats, hn::Gt(hn::PromoteTo(kFloatBits, bytes), hn::Zero(kFloatBits)));
}

HWY_INLINE void store(FloatMask value, bool* target) {
  const FloatBits ones =
      hn::IfThenElseZero(hn::RebindMask(kFloatBits, value), hn::Set(kFloatBits, 1));
  hn::StoreU(hn::DemoteTo(kBytePerFloat, ones), kBytePerFloat,
             reinterpret_cast<std::uint8_t*>(target));
}

HWY_INLINE FloatMask load_first(const bool* source, std::size_t count) {
  std::array<bool, kFloatLanes> lanes{};
  for (std::size_t i = 0; i < count; ++i) lanes[i] = source[i];
  return load(lanes.data());
}

// Not inlined, or the compiler would copy every routine's loop once for each count.
inline HWY_NOINLINE void store_short(Floats value, float* target, std::size_t count) {
  store_first(value, target, count);
}

inline HWY_NOINLINE void store_short(FloatMask value, bool* target, std::size_t count) {
  std::array<bool, kFloatLanes> lanes{};
  store(value, lanes.data());
  for (std::size_t i = 0; i < count; ++i) target[i] = lanes[i];
}

template <class Vector>
using ElementOf = std::conditional_t<std::is_same_v<Vector, FloatMask>, bool, float>;

template <auto kFunction, int kCost, class Pointer = decltype(kFunction)>
class VectorLoop;

template <auto kFunction, int kCost, class Result, class... Inputs>
class VectorLoop<kFunction, kCost, Result (*)(Inputs...)> {
 public:
  static constexpr DType kResult = dtype_of<ElementOf<Result>>();
  static constexpr DType kLastInput = std::array{dtype_of<ElementOf<Inputs>>()...}.back();

  static void run(const Operands& operands, std::int64_t rows, std::int64_t columns) {
    unpack(operands, rows, columns, std::index_sequence_for<Inputs...>());
  }

 private:
  static constexpr auto kLanes = static_cast<std::int64_t>(kFloatLanes);
  // Only the cheapest ops take less time than the loop around them.
  static constexpr std::int64_t kUnrolled = kCost == 1 && kLanes > 1 ? 4 * kLanes : 0;
  static_assert(kUnrolled <= kSplatSize);

  template <std::size_t... kIndex>
  static HWY_INLINE void unpack(const Operands& operands, std::int64_t rows, std::int64_t columns,
                                std::index_sequence<kIndex...> /*indices*/) {
    loop(rows, columns, Cursor<ElementOf<Result>>(*operands[0]),
         Cursor<const ElementOf<Inputs>>(*operands[1 + kIndex])...);
  }

  static HWY_INLINE void loop(std::int64_t rows, std::int64_t columns,
                              Cursor<ElementOf<Result>> result,
                              Cursor<const ElementOf<Inputs>>... inputs) {
    if (kLanes > 1 && columns < kLanes) {
      const auto count = static_cast<std::size_t>(columns);
      do {
        store_short(kFunction(load_first(inputs.at(0), count)...), result.at(0), count);
      } while (next_row(rows, result, inputs...));
      return;
    }
    // The last vector overlaps the one before it, which is cheaper than a partial one. It is
    // computed first, while a result that shares an input's memory has not yet changed that.
    const std::int64_t last = columns - kLanes;
    if (kCost <= 2 && kLanes > 1 && columns <= kSplatSize) {
      // A splatted scalar is as long as such a row, so it need not be told from one.
      do {
        const Result tail = kFunction(load(inputs.at(0) + last)...);
#pragma GCC unroll 1
        for (std::int64_t column = 0; column < last; column += kLanes) {
          store(kFunction(load(inputs.at(0) + column)...), result.at(0) + column);
        }
        store(tail, result.at(0) + last);
      } while (next_row(rows, result, inputs...));
      return;
    }
    do {
      ElementOf<Result>* const target = result.at(0);
      const Result tail = kFunction(load(inputs.at(last))...);
      std::int64_t column = 0;
      if constexpr (kUnrolled > 0) {
        for (; column + kUnrolled <= last; column += kUnrolled) {
          for (std::int64_t i = 0; i < kUnrolled; i += kLanes) {
            store(kFunction(load(inputs.at(column) + i)...), target + column + i);
          }
        }
      }
#pragma GCC unroll 1
      for (; column < last; column += kLanes) {
        store(kFunction(load(inputs.at(column))...), target + column);
      }
      store(tail, target + last);
    } while (next_row(rows, result, inputs...));
  }
};

}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
