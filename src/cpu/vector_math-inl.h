// Functions on vectors of float32, compiled once per instruction set; see `targets.h`.
// Each is within a few ulp, passes NaN on, and is right at the infinities. Lanes never affect each
// other. Denormals count as zero, as they do in every kernel.

// Highway's form of include guard, which opens again for each target.
#if defined(TIDEFLOW_CPU_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIDEFLOW_CPU_VECTOR_MATH_INL_H
#undef TIDEFLOW_CPU_VECTOR_MATH_INL_H
#else
#define TIDEFLOW_CPU_VECTOR_MATH_INL_H
#endif

#include "cpu/targets.h"

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<std::int32_t> kFloatBits;
using Floats = hn::Vec<hn::ScalableTag<float>>;
using FloatBits = hn::Vec<hn::ScalableTag<std::int32_t>>;
using FloatMask = hn::Mask<hn::ScalableTag<float>>;

/// None of our targets has vectors whose length is only known at run time.
inline constexpr std::size_t kFloatLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

/// The first `count` lanes from memory, and `fill` in the others. Reads nothing beyond them.
HWY_INLINE Floats load_first(const float* source, std::size_t count, float fill = 0) {
#if HWY_TARGET == HWY_AVX3
  const FloatMask mask = hn::FirstN(kFloats, count);
  return hn::IfThenElse(mask, hn::MaskedLoad(mask, kFloats, source), splat(fill));
#elif HWY_TARGET == HWY_AVX2
  // Highway's `MaskedLoad` reads the whole vector on this target.
  const FloatMask mask = hn::FirstN(kFloats, count);
  const FloatBits bits = hn::BitCast(kFloatBits, hn::VecFromMask(kFloats, mask));
  return hn::IfThenElse(mask, Floats{_mm256_maskload_ps(source, bits.raw)}, splat(fill));
#else
  std::array<float, kFloatLanes> lanes{};
  for (std::size_t i = 0; i < kFloatLanes; ++i) lanes[i] = i < count ? source[i] : fill;
  return hn::LoadU(kFloats, lanes.data());
#endif
}

/// Writes the first `count` lanes, and touches nothing beyond them.
template <class Vector>
HWY_INLINE void store_first(Vector value, float* target, std::size_t count) {
  using Tag = hn::DFromV<Vector>;
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(Tag(), count), Tag(), target);
#elif HWY_TARGET == HWY_SCALAR
  if (count > 0) hn::StoreU(value, Tag(), target);
#else
  constexpr std::size_t kHalf = hn::MaxLanes(Tag()) / 2;
  if (count == 0) return;
  if constexpr (kHalf == 0) {
    hn::StoreU(value, Tag(), target);
  } else {
    const hn::Half<Tag> half;
    auto rest = hn::LowerHalf(half, value);
    if (count >= kHalf) {
      hn::StoreU(rest, half, target);
      rest = hn::UpperHalf(half, value);
      target += kHalf;
      count -= kHalf;
    }
    store_first(rest, target, count);
  }
#endif
}

/// `x < limit ? limit : x`, so a NaN in x stays. That is x86's own maximum.
HWY_INLINE Floats at_least(Floats x, Floats limit) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::Max(limit, x);
#else
  return hn::IfThenElse(hn::Lt(x, limit), limit, x);
#endif
}

/// `x > limit ? limit : x`
HWY_INLINE Floats at_most(Floats x, Floats limit) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::Min(limit, x);
#else
  return hn::IfThenElse(hn::Gt(x, limit), limit, x);
#endif
}

/// NaN if either is.
HWY_INLINE Floats maximum(Floats x, Floats y) {
  return hn::IfThenElse(hn::IsNaN(y), y, at_least(x, y));
}
HWY_INLINE Floats minimum(Floats x, Floats y) {
  return hn::IfThenElse(hn::IsNaN(y), y, at_most(x, y));
}

/// The coefficients start with the constant term. Those in this file are minimax fits for the
/// relative error of the function that uses them, each good to within an ulp.
template <class... Higher>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

inline constexpr int kMantissaBits = 23;
inline constexpr int kExponentBias = 127;
// ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
// Floats of this size have no fraction, so adding it rounds, and leaves the integer in the bits.
inline constexpr float kShifter = 0x1.8p23F + kExponentBias;

/// exp(x) as 2^n * (1 + fraction).
struct ExpParts {
  /// The low bits hold n + kExponentBias.
  FloatBits exponent;
  Floats fraction;
};

HWY_INLINE ExpParts split_exp(Floats x) {
  const Floats shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kShifter));
  const Floats n = hn::Sub(shifted, splat(kShifter));
  const Floats r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  const Floats higher_terms =
      polynomial(r, 0.49999997F, 0.166665465F, 0.0416674353F, 0.00836625323F, 0.0013870626F);
  return {hn::BitCast(kFloatBits, shifted), hn::MulAdd(hn::Mul(r, r), higher_terms, r)};
}

/// 2^n from bits that end in n + kExponentBias. It is 0 for n = -127.
HWY_INLINE Floats power_of_two(FloatBits exponent) {
  return hn::BitCast(kFloats, hn::ShiftLeft<kMantissaBits>(exponent));
}

/// exp(x) for x <= 0, where it cannot overflow and so costs less.
HWY_INLINE Floats exp_nonpositive(Floats x) {
  const ExpParts parts = split_exp(at_least(x, splat(-88.0F)));
  return hn::Mul(hn::Add(parts.fraction, splat(1)), power_of_two(parts.exponent));
}

HWY_INLINE Floats exp(Floats x) {
  const ExpParts parts = split_exp(at_most(at_least(x, splat(-88.0F)), splat(89.0F)));
  // The largest results have n = 128, and 2^128 is no float. So for a positive x, one factor of two
  // moves to the other side.
  const FloatMask positive = hn::Gt(x, splat(0));
  const FloatBits minus_one = hn::BitCast(kFloatBits, hn::VecFromMask(kFloats, positive));
  const Floats mantissa = hn::Add(parts.fraction, splat(1));
  return hn::Mul(hn::Add(mantissa, hn::IfThenElseZero(positive, mantissa)),
                 power_of_two(hn::Add(parts.exponent, minus_one)));
}

/// exp(x) - 1 for x < 88, without the cancellation near zero.
HWY_INLINE Floats expm1_bounded(Floats x) {
  const ExpParts parts = split_exp(at_least(x, splat(-88.0F)));
  const Floats scale = power_of_two(parts.exponent);
  return hn::MulAdd(parts.fraction, scale, hn::Sub(scale, splat(1)));
}

HWY_INLINE Floats expm1(Floats x) {
  return hn::IfThenElse(hn::Gt(x, splat(80.0F)), exp(x), hn::CopySign(expm1_bounded(x), x));
}

/// log(x) for a positive, finite and normal x.
HWY_INLINE Floats log_ordinary(Floats x) {
  // x = 2^n * (1 + f), with 1 + f between the roots of a half and of two.
  const FloatBits bits = hn::BitCast(kFloatBits, x);
  const FloatBits lowest = hn::BitCast(kFloatBits, splat(std::numbers::sqrt2_v<float> / 2));
  const FloatBits exponent = hn::ShiftRight<kMantissaBits>(hn::Sub(bits, lowest));
  const FloatBits mantissa = hn::Sub(bits, hn::ShiftLeft<kMantissaBits>(exponent));
  const Floats f = hn::Sub(hn::BitCast(kFloats, mantissa), splat(1));
  const Floats n = hn::ConvertTo(kFloats, exponent);
  const Floats higher_terms =
      polynomial(f, -0.499999881F, 0.333333254F, -0.250016004F, 0.20002F, -0.166087627F,
                 0.14181219F, -0.132446885F, 0.129084989F, -0.0762286186F);
  const Floats small = hn::MulAdd(hn::Mul(f, f), higher_terms, hn::Mul(n, splat(kLn2Low)));
  return hn::MulAdd(n, splat(kLn2High), hn::Add(small, f));
}

/// `ordinary`, but the logarithm of x where that is infinite or NaN.
HWY_INLINE Floats with_limits_of_log(Floats x, Floats ordinary) {
  using Limits = std::numeric_limits<float>;
  Floats result = hn::IfThenElse(hn::Lt(x, splat(Limits::infinity())), ordinary, x);
  result = hn::IfThenElse(hn::Lt(x, splat(Limits::min())), splat(-Limits::infinity()), result);
  return hn::IfThenElse(hn::Lt(x, splat(0)), splat(Limits::quiet_NaN()), result);
}

HWY_INLINE Floats log(Floats x) { return with_limits_of_log(x, log_ordinary(x)); }

HWY_INLINE Floats log1p(Floats x) {
  const Floats sum = hn::Add(x, splat(1));
  // What the sum rounded away comes back through the derivative of log.
  const Floats lost = hn::Sub(x, hn::Sub(sum, splat(1)));
  const Floats ordinary = hn::Add(log_ordinary(sum), hn::Div(lost, sum));
  return with_limits_of_log(sum, hn::CopySign(ordinary, x));
}

HWY_INLINE Floats negative_abs(Floats x) { return hn::Or(x, splat(-0.0F)); }

// With c = h coth(h), exp(2h) is (c + h) / (c - h). That needs half the terms of a polynomial, and
// its division merges with the one that sigmoid and tanh have anyway. This is for |h| <= ln(2) / 4.
inline constexpr float kCothSquare = 0.333332509F;
inline constexpr float kCothFourth = -0.0221338216F;

HWY_INLINE Floats sigmoid(Floats x) {
  // At these limits the power of two is infinite, or zero.
  x = at_most(at_least(x, splat(-89.0F)), splat(88.0F));
  // -x = n ln(2) - r
  const Floats shifted = hn::NegMulAdd(x, splat(std::numbers::log2e_v<float>), splat(kShifter));
  const Floats n = hn::Sub(shifted, splat(kShifter));
  const Floats r = hn::MulAdd(n, splat(kLn2Low), hn::MulAdd(n, splat(kLn2High), x));
  const Floats c = polynomial(hn::Mul(r, r), 2.0F, kCothSquare / 2, kCothFourth / 8);
  const Floats scale = power_of_two(hn::BitCast(kFloatBits, shifted));
  const Floats sum = hn::Add(c, r);
  return hn::Div(sum, hn::MulAdd(scale, hn::Sub(c, r), sum));
}

HWY_INLINE Floats tanh(Floats x) {
  // Beyond the limit it rounds to one.
  const Floats size = at_most(hn::Abs(x), splat(10.0F));
  // size = n ln(2) / 2 + h. Where n is large, tanh is too flat to notice an error in h.
  const Floats shifted = hn::MulAdd(size, splat(2 * std::numbers::log2e_v<float>), splat(kShifter));
  const Floats n = hn::Sub(shifted, splat(kShifter));
  const Floats h = hn::NegMulAdd(n, splat(std::numbers::ln2_v<float> / 2), size);
  const Floats c = polynomial(hn::Mul(h, h), 1.0F, kCothSquare, kCothFourth);
  const Floats scale = power_of_two(hn::BitCast(kFloatBits, shifted));
  const Floats numerator = hn::MulAdd(hn::Sub(scale, splat(1)), c, hn::MulAdd(scale, h, h));
  return hn::CopySignToAbs(hn::Div(numerator, hn::MulAdd(hn::Sub(c, h), splat(2), numerator)), x);
}

HWY_INLINE Floats softplus(Floats x) {
  return hn::Add(at_least(x, splat(0)), log1p(exp_nonpositive(negative_abs(x))));
}

HWY_INLINE Floats erf(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats near_zero =
      hn::Mul(polynomial(hn::Mul(x, x), 1.12837917F, -0.37612626F, 0.112835787F, -0.0268533472F,
                         0.0051871622F, -0.00079978531F, 7.80690316e-05F),
              size);
  // From 4 on, erf rounds to 1.
  const Floats beyond_one = hn::Sub(at_most(size, splat(4)), splat(1));
  const Floats log_of_complement =
      polynomial(beyond_one, -1.84960556F, -2.63896275F, -0.843173623F, -0.0412519723F,
                 0.00942699891F, -0.00145654264F, 8.23632436e-05F);
  const Floats far = hn::Sub(splat(1), exp_nonpositive(log_of_complement));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, splat(1)), near_zero, far), x);
}

}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
