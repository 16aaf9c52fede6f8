// The routines for float32, compiled once per instruction set.
#include "cpu/targets.h"

#include <array>
#include <string_view>

#include "cpu/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/vector_routines.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vector_loop-inl.h"
#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE FloatMask is_zero(Floats x) { return hn::Eq(x, splat(0)); }

HWY_INLINE Floats add(Floats x, Floats y) { return hn::Add(x, y); }
HWY_INLINE Floats subtract(Floats x, Floats y) { return hn::Sub(x, y); }
HWY_INLINE Floats multiply(Floats x, Floats y) { return hn::Mul(x, y); }
HWY_INLINE Floats divide(Floats x, Floats y) { return hn::Div(x, y); }
HWY_INLINE Floats multiply_no_nan(Floats x, Floats y) {
  return hn::IfThenZeroElse(is_zero(y), multiply(x, y));
}
HWY_INLINE Floats divide_no_nan(Floats x, Floats y) {
  return hn::IfThenZeroElse(is_zero(y), divide(x, y));
}
HWY_INLINE Floats xdivy(Floats x, Floats y) { return hn::IfThenZeroElse(is_zero(x), divide(x, y)); }

HWY_INLINE Floats copy(Floats x) { return x; }
HWY_INLINE Floats negative(Floats x) { return hn::Neg(x); }
HWY_INLINE Floats abs(Floats x) { return hn::Abs(x); }
HWY_INLINE Floats square(Floats x) { return multiply(x, x); }
HWY_INLINE Floats reciprocal(Floats x) { return divide(splat(1), x); }
HWY_INLINE Floats sqrt(Floats x) { return hn::Sqrt(x); }
HWY_INLINE Floats rsqrt(Floats x) { return reciprocal(sqrt(x)); }
HWY_INLINE Floats floor(Floats x) { return hn::Floor(x); }
HWY_INLINE Floats ceil(Floats x) { return hn::Ceil(x); }

HWY_INLINE Floats sign(Floats x) {
  const Floats unit = hn::IfThenZeroElse(is_zero(x), hn::CopySign(splat(1), x));
  return hn::IfThenElse(hn::IsNaN(x), x, unit);
}

// Highway's portable `Round` is wrong just below a half.
HWY_INLINE Floats round(Floats x) {
  const Floats no_fraction = splat(0x1p23F);
  const Floats rounded = subtract(add(abs(x), no_fraction), no_fraction);
  return hn::IfThenElse(hn::Lt(abs(x), no_fraction), hn::CopySign(rounded, x), x);
}

HWY_INLINE Floats relu(Floats x) { return at_least(x, splat(0)); }
HWY_INLINE Floats relu_gradient(Floats upstream, Floats y) {
  return hn::IfThenElseZero(hn::Gt(y, splat(0)), upstream);
}
HWY_INLINE Floats sigmoid_gradient(Floats upstream, Floats y) {
  return multiply_no_nan(multiply(y, subtract(splat(1), y)), upstream);
}
HWY_INLINE Floats tanh_gradient(Floats upstream, Floats y) {
  return multiply_no_nan(hn::NegMulAdd(y, y, splat(1)), upstream);
}

HWY_INLINE FloatMask is_nan(Floats x) { return hn::IsNaN(x); }
HWY_INLINE FloatMask is_inf(Floats x) { return hn::IsInf(x); }
HWY_INLINE FloatMask is_finite(Floats x) { return hn::IsFinite(x); }
HWY_INLINE FloatMask equal(Floats x, Floats y) { return hn::Eq(x, y); }
// Highway's `Ne` is false for NaN on some targets.
HWY_INLINE FloatMask not_equal(Floats x, Floats y) { return hn::Not(equal(x, y)); }
HWY_INLINE FloatMask less(Floats x, Floats y) { return hn::Lt(x, y); }
HWY_INLINE FloatMask less_equal(Floats x, Floats y) { return hn::Le(x, y); }
HWY_INLINE FloatMask greater(Floats x, Floats y) { return hn::Gt(x, y); }
HWY_INLINE FloatMask greater_equal(Floats x, Floats y) { return hn::Ge(x, y); }

HWY_INLINE Floats where(FloatMask first, Floats x, Floats y) { return hn::IfThenElse(first, x, y); }
HWY_INLINE Floats from_bool(FloatMask x) { return hn::IfThenElseZero(x, splat(1)); }

// Two ops in one loop. Each still rounds, so the result is that of two loops.
template <auto kOuter, auto kInner>
HWY_INLINE Floats on_left(Floats x, Floats y, Floats other) {
  return kOuter(kInner(x, y), other);
}
template <auto kOuter, auto kInner>
HWY_INLINE Floats on_right(Floats x, Floats y, Floats other) {
  return kOuter(other, kInner(x, y));
}
template <auto kOuter, auto kInner>
HWY_INLINE Floats unary_on_left(Floats x, Floats other) {
  return kOuter(kInner(x), other);
}
template <auto kOuter, auto kInner>
HWY_INLINE Floats unary_of(Floats x, Floats y) {
  return kOuter(kInner(x, y));
}

template <auto kFirst>
HWY_INLINE Floats moved_average(Floats x, Floats average, Floats rate) {
  return add(average, multiply(subtract(kFirst(x), average), rate));
}

void spread(const Operands& operands, std::int64_t rows, std::int64_t columns) {
  constexpr auto kLanes = static_cast<std::int64_t>(kFloatLanes);
  Cursor<float> result(*operands[0]);
  Cursor<const float> input(*operands[1]);
  do {
    const Floats value = splat(*input.at(0));
    if (columns < kLanes) {
      store_short(value, result.at(0), columns);
      continue;
    }
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < columns - kLanes; i += kLanes) store(value, result.at(0) + i);
    store(value, result.at(0) + columns - kLanes);
  } while (next_row(rows, result, input));
}

constexpr int kDivisionCost = 4;
constexpr int kSeriesCost = 12;

struct Single {
  std::string_view op;
  DType input;
  DType result;
  Routine routine;
};

template <auto kFunction, int kCost = 1>
constexpr Single single(std::string_view op) {
  using Loop = VectorLoop<kFunction, kCost>;
  return {op, Loop::kLastInput, Loop::kResult, {Loop::run, kCost}};
}

enum class Side : std::uint8_t { left, right, either };

struct Pair {
  std::string_view outer;
  Side side;
  std::string_view inner;
  Routine routine;
};

template <auto kFunction, int kCost = 1>
constexpr Pair pair(std::string_view outer, Side side, std::string_view inner) {
  return {outer, side, inner, {VectorLoop<kFunction, kCost>::run, kCost}};
}

constexpr std::array kSingles = {
    single<add>("add"),
    single<subtract>("subtract"),
    single<multiply>("multiply"),
    single<divide, kDivisionCost>("divide"),
    single<multiply_no_nan>("multiply_no_nan"),
    single<divide_no_nan, kDivisionCost>("divide_no_nan"),
    single<xdivy, kDivisionCost>("xdivy"),
    single<maximum>("maximum"),
    single<minimum>("minimum"),
    single<negative>("negative"),
    single<abs>("abs"),
    single<sign, 2>("sign"),
    single<square>("square"),
    single<floor, 2>("floor"),
    single<ceil, 2>("ceil"),
    single<round, 2>("round"),
    single<reciprocal, kDivisionCost>("reciprocal"),
    single<sqrt, kDivisionCost>("sqrt"),
    single<rsqrt, 2 * kDivisionCost>("rsqrt"),
    single<exp, kSeriesCost>("exp"),
    single<expm1, 2 * kSeriesCost>("expm1"),
    single<log, kSeriesCost>("log"),
    single<log1p, kSeriesCost>("log1p"),
    single<erf, 2 * kSeriesCost>("erf"),
    single<relu>("relu"),
    single<sigmoid, kSeriesCost>("sigmoid"),
    single<tanh, kSeriesCost>("tanh"),
    single<softplus, 2 * kSeriesCost>("softplus"),
    single<relu_gradient>("relu_gradient"),
    single<sigmoid_gradient>("sigmoid_gradient"),
    single<tanh_gradient>("tanh_gradient"),
    single<is_nan, 2>("is_nan"),
    single<is_inf, 2>("is_inf"),
    single<is_finite, 2>("is_finite"),
    single<equal, 2>("equal"),
    single<not_equal, 2>("not_equal"),
    single<less, 2>("less"),
    single<less_equal, 2>("less_equal"),
    single<greater, 2>("greater"),
    single<greater_equal, 2>("greater_equal"),
    single<where, 2>("where"),
    single<copy>("cast"),
    single<from_bool, 2>("cast"),
};

// A cheap op is limited by its one store per cycle, so a second comes free. These are the pairs
// that dense layers, optimizers and gated cells are made of.
constexpr std::array kPairs = {
    pair<unary_of<relu, add>>("relu", Side::left, "add"),
    pair<on_left<add, add>>("add", Side::either, "add"),
    pair<on_left<add, multiply>>("add", Side::either, "multiply"),
    pair<on_left<add, multiply_no_nan>>("add", Side::either, "multiply_no_nan"),
    pair<unary_on_left<add, sqrt>, kDivisionCost>("add", Side::either, "sqrt"),
    pair<on_left<subtract, multiply>>("subtract", Side::left, "multiply"),
    pair<unary_on_left<subtract, square>>("subtract", Side::left, "square"),
    pair<on_right<subtract, multiply>>("subtract", Side::right, "multiply"),
    pair<on_right<subtract, divide>, kDivisionCost>("subtract", Side::right, "divide"),
    pair<on_left<multiply, subtract>>("multiply", Side::either, "subtract"),
    pair<on_left<multiply, multiply>>("multiply", Side::either, "multiply"),
    pair<unary_on_left<multiply, square>>("multiply", Side::either, "square"),
    pair<unary_of<sigmoid, add>, kSeriesCost>("sigmoid", Side::left, "add"),
    pair<unary_of<tanh, add>, kSeriesCost>("tanh", Side::left, "add"),
    pair<unary_on_left<add, negative>>("add", Side::either, "negative"),
    pair<on_left<multiply, add>>("multiply", Side::either, "add"),
    pair<on_left<add, tanh_gradient>, 2>("add", Side::either, "tanh_gradient"),
    pair<on_left<sigmoid_gradient, multiply_no_nan>, 2>("sigmoid_gradient", Side::left,
                                                        "multiply_no_nan"),
    pair<on_left<tanh_gradient, multiply_no_nan>, 2>("tanh_gradient", Side::left,
                                                     "multiply_no_nan"),
};

}  // namespace

Routine find_single(std::string_view op, DType input, DType result) {
  for (const Single& entry : kSingles) {
    if (entry.input == input && entry.result == result && entry.op == op) return entry.routine;
  }
  return {};
}

Routine find_averaging(bool squares) {
  return {
      squares ? VectorLoop<moved_average<square>, 1>::run : VectorLoop<moved_average<copy>, 1>::run,
      2};
}

Routine find_pair(std::string_view outer, std::size_t position, std::string_view inner) {
  const Side side = position == 0 ? Side::left : Side::right;
  for (const Pair& entry : kPairs) {
    const bool side_fits = entry.side == side || entry.side == Side::either;
    if (side_fits && entry.outer == outer && entry.inner == inner) return entry.routine;
  }
  return {};
}

}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {

Routine find_vector_routine(std::string_view op, DType input, DType result) {
  return TIDEFLOW_CHOOSE(find_single)(op, input, result);
}

Routine find_averaging_routine(bool squares) { return TIDEFLOW_CHOOSE(find_averaging)(squares); }

Routine find_spreading_routine() { return {TIDEFLOW_CHOOSE(spread), 1}; }

Routine find_paired_routine(std::string_view outer, std::size_t position, std::string_view inner) {
  return TIDEFLOW_CHOOSE(find_pair)(outer, position, inner);
}

}  // namespace tideflow::cpu
#endif
