#include "cpu/folds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/dispatch.h"
#include "cpu/targets.h"
#include "cpu/wrapping.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/folds.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

constexpr auto kLanes = static_cast<std::int64_t>(kFloatLanes);

template <FoldKind kKind>
struct FloatFold {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr float kIdentity =
      kKind == FoldKind::sum ? 0 : (kKind == FoldKind::maximum ? -kInfinity : kInfinity);

  static HWY_INLINE Floats join(Floats a, Floats b) {
    if constexpr (kKind == FoldKind::sum) return hn::Add(a, b);
    if constexpr (kKind == FoldKind::maximum) return maximum(a, b);
    return minimum(a, b);
  }

  static HWY_INLINE float join_lanes(Floats v) {
    if constexpr (kKind == FoldKind::sum) return hn::GetLane(hn::SumOfLanes(kFloats, v));
    if (!hn::AllFalse(kFloats, hn::IsNaN(v))) return std::numeric_limits<float>::quiet_NaN();
    if constexpr (kKind == FoldKind::maximum) return hn::GetLane(hn::MaxOfLanes(kFloats, v));
    return hn::GetLane(hn::MinOfLanes(kFloats, v));
  }

  /// Down the rows, for `kVectors` adjacent vectors that stay in registers.
  template <std::size_t kVectors>
  static HWY_INLINE std::array<Floats, kVectors> strip(const float* x, std::int64_t rows,
                                                       std::int64_t stride) {
    std::array<Floats, kVectors> totals;
    for (Floats& total : totals) total = splat(kIdentity);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::size_t v = 0; v < kVectors; ++v) {
        totals[v] = join(totals[v], hn::LoadU(kFloats, x + row * stride + v * kFloatLanes));
      }
    }
    return totals;
  }

  template <std::size_t kVectors>
  static HWY_INLINE std::int64_t whole_strips(const float* x, std::int64_t rows,
                                              std::int64_t column, std::int64_t width,
                                              std::int64_t stride, float* out) {
    constexpr std::int64_t kWidth = kVectors * kFloatLanes;
    for (; column + kWidth <= width; column += kWidth) {
      const std::array<Floats, kVectors> totals = strip<kVectors>(x + column, rows, stride);
      for (std::size_t v = 0; v < kVectors; ++v) {
        hn::StoreU(totals[v], kFloats, out + column + v * kFloatLanes);
      }
    }
    return column;
  }

  static void columns(const void* input, std::int64_t rows, std::int64_t width, std::int64_t stride,
                      void* output) {
    const auto* x = static_cast<const float*>(input);
    auto* out = static_cast<float*>(output);
    // Four independent totals hide the latency of an addition.
    std::int64_t column = whole_strips<4>(x, rows, 0, width, stride, out);
    column = whole_strips<2>(x, rows, column, width, stride, out);
    column = whole_strips<1>(x, rows, column, width, stride, out);
    if (column == width) return;
    Floats total = splat(kIdentity);
    for (std::int64_t row = 0; row < rows; ++row) {
      total = join(total, load_first(x + row * stride + column, width - column));
    }
    store_first(total, out + column, width - column);
  }

  static void rows(const void* input, std::int64_t rows, std::int64_t length, void* output) {
    const std::int64_t groups = length / (4 * kLanes);
    for (std::int64_t row = 0; row < rows; ++row) {
      const float* x = static_cast<const float*>(input) + row * length;
      Floats total = splat(kIdentity);
      if (groups > 0) {
        const std::array<Floats, 4> parts = strip<4>(x, groups, 4 * kLanes);
        total = join(join(parts[0], parts[1]), join(parts[2], parts[3]));
      }
      std::int64_t i = groups * 4 * kLanes;
      for (; i + kLanes <= length; i += kLanes) total = join(total, hn::LoadU(kFloats, x + i));
      if (i < length) total = join(total, load_first(x + i, length - i, kIdentity));
      static_cast<float*>(output)[row] = join_lanes(total);
    }
  }
};

template <FoldKind kKind>
Fold float_fold() {
  return {sizeof(float), &FloatFold<kKind>::rows, &FloatFold<kKind>::columns};
}

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {
namespace {

/// A rule whose running total is just another element.
template <class T>
struct PlainRule {
  using Element = T;
  using Total = T;
  static T enter(T x) { return x; }
  static T finish(T total) { return total; }
};

template <class T>
struct Sum : PlainRule<T> {
  static constexpr T kIdentity = 0;
  static T join(T a, T b) { return wrapping_add(a, b); }
};

template <class T>
struct Product : PlainRule<T> {
  static constexpr T kIdentity = 1;
  static T join(T a, T b) { return wrapping_multiply(a, b); }
};

template <class T>
struct Maximum : PlainRule<T> {
  using Limits = std::numeric_limits<T>;
  static constexpr T kIdentity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static T join(T a, T b) { return a < b || std::isnan(b) ? b : a; }
};

template <class T>
struct Minimum : PlainRule<T> {
  using Limits = std::numeric_limits<T>;
  static constexpr T kIdentity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static T join(T a, T b) { return b < a || std::isnan(b) ? b : a; }
};

/// Squares are added in a type whose exponents reach more than twice as far, so none is lost.
template <class T>
struct EuclideanNorm {
  using Element = T;
  using Total = std::conditional_t<std::is_same_v<T, float>, double, long double>;
  static constexpr Total kIdentity = 0;
  static Total enter(T x) { return Total{x} * x; }
  static Total join(Total a, Total b) { return a + b; }
  static T finish(Total total) { return static_cast<T>(std::sqrt(total)); }
};

/// The folds that are not worth compiling for each instruction set.
template <class Rule>
struct ScalarFold {
  using T = typename Rule::Element;
  using Total = typename Rule::Total;
  /// Independent totals, which the compiler may keep in vectors.
  static constexpr std::int64_t kChains = 8;

  static std::array<Total, kChains> strip(const T* x, std::int64_t rows, std::int64_t stride) {
    std::array<Total, kChains> totals;
    totals.fill(Rule::kIdentity);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t c = 0; c < kChains; ++c) {
        totals[c] = Rule::join(totals[c], Rule::enter(x[row * stride + c]));
      }
    }
    return totals;
  }

  static T chain(Total total, const T* x, std::int64_t count, std::int64_t stride) {
    for (std::int64_t i = 0; i < count; ++i) total = Rule::join(total, Rule::enter(x[i * stride]));
    return Rule::finish(total);
  }

  static void columns(const void* input, std::int64_t rows, std::int64_t width, std::int64_t stride,
                      void* output) {
    const auto* x = static_cast<const T*>(input);
    auto* out = static_cast<T*>(output);
    std::int64_t column = 0;
    while (column + kChains <= width) {
      for (const Total total : strip(x + column, rows, stride)) out[column++] = Rule::finish(total);
    }
    for (; column < width; ++column) out[column] = chain(Rule::kIdentity, x + column, rows, stride);
  }

  static void rows(const void* input, std::int64_t rows, std::int64_t length, void* output) {
    const std::int64_t groups = length / kChains;
    for (std::int64_t row = 0; row < rows; ++row) {
      const T* x = static_cast<const T*>(input) + row * length;
      Total total = Rule::kIdentity;
      for (const Total part : strip(x, groups, kChains)) total = Rule::join(total, part);
      static_cast<T*>(output)[row] = chain(total, x + groups * kChains, length % kChains, 1);
    }
  }
};

template <class Rule>
Fold scalar_fold() {
  return {sizeof(typename Rule::Element), &ScalarFold<Rule>::rows, &ScalarFold<Rule>::columns};
}

/// `any` and `all`, which stop at the first element that is `kDecisive`.
template <bool kDecisive>
struct BoolFold {
  static bool chain(const bool* x, std::int64_t count, std::int64_t stride) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (x[i * stride] == kDecisive) return kDecisive;
    }
    return !kDecisive;
  }

  static void columns(const void* x, std::int64_t rows, std::int64_t width, std::int64_t stride,
                      void* out) {
    for (std::int64_t c = 0; c < width; ++c) {
      static_cast<bool*>(out)[c] = chain(static_cast<const bool*>(x) + c, rows, stride);
    }
  }

  static void rows(const void* x, std::int64_t rows, std::int64_t length, void* out) {
    for (std::int64_t r = 0; r < rows; ++r) {
      static_cast<bool*>(out)[r] = chain(static_cast<const bool*>(x) + r * length, length, 1);
    }
  }
};

template <FoldKind kKind, template <class> class Rule>
Fold vectorised_for_float(DType dtype) {
  return dispatch_numeric(dtype, []<class T>() {
    if constexpr (std::is_same_v<T, float>) {
      return TIDEFLOW_CHOOSE(float_fold<kKind>)();
    } else {
      return scalar_fold<Rule<T>>();
    }
  });
}

}  // namespace

Fold fold_for(FoldKind kind, DType dtype) {
  switch (kind) {
    case FoldKind::sum: return vectorised_for_float<FoldKind::sum, Sum>(dtype);
    case FoldKind::maximum:
      if (dtype == boolean) return {1, &BoolFold<true>::rows, &BoolFold<true>::columns};
      return vectorised_for_float<FoldKind::maximum, Maximum>(dtype);
    case FoldKind::minimum:
      if (dtype == boolean) return {1, &BoolFold<false>::rows, &BoolFold<false>::columns};
      return vectorised_for_float<FoldKind::minimum, Minimum>(dtype);
    case FoldKind::product:
      return dispatch_numeric(dtype, []<class T>() { return scalar_fold<Product<T>>(); });
    case FoldKind::euclidean_norm: break;
  }
  return dispatch_floating(dtype, []<class T>() { return scalar_fold<EuclideanNorm<T>>(); });
}

}  // namespace tideflow::cpu
#endif
