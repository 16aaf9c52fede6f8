// Plain loops, for all that `vector_routines.cpp` leaves out.
#include "cpu/routines.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/dispatch.h"

namespace tideflow::cpu {
namespace {

constexpr int kLoopCost = 4;
constexpr int kLibraryCallCost = 100;

template <class Function, class Result, class... Inputs>
void loop(std::int64_t rows, std::int64_t columns, Cursor<Result> result,
          Cursor<const Inputs>... inputs) {
  const auto run = [](std::int64_t count, Result* out, const Inputs*... in) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<Result>(Function{}(in[i]...));
  };
  do {
    for (std::int64_t column = 0; column < columns; column += kSplatSize) {
      run(std::min(kSplatSize, columns - column), result.at(column), inputs.at(column)...);
    }
  } while (next_row(rows, result, inputs...));
}

template <class Function, class Result, class... Inputs>
void routine(const Operands& operands, std::int64_t rows, std::int64_t columns) {
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    loop<Function, Result, Inputs...>(rows, columns, Cursor<Result>(*operands[0]),
                                      Cursor<const Inputs>(*operands[1 + kIndex])...);
  }(std::index_sequence_for<Inputs...>());
}

// A function that returns bool gives bool, and any other gives its inputs' type.
template <class Function, class T>
constexpr auto routine_for() {
  if constexpr (std::invocable<Function, T>) {
    constexpr bool kIsTest = std::same_as<std::invoke_result_t<Function, T>, bool>;
    return routine<Function, std::conditional_t<kIsTest, bool, T>, T>;
  } else if constexpr (std::invocable<Function, T, T>) {
    constexpr bool kIsTest = std::same_as<std::invoke_result_t<Function, T, T>, bool>;
    return routine<Function, std::conditional_t<kIsTest, bool, T>, T, T>;
  } else {
    return routine<Function, T, bool, T, T>;
  }
}

struct Entry {
  std::string_view op;
  std::array<Routine, static_cast<std::size_t>(DType::string)> by_dtype;
};

template <class... T>
struct Types {};

// Most ops leave float32 to the vector routines.
constexpr Types<double> kDouble;
constexpr Types<bool> kBool;
constexpr Types<double, std::int32_t, std::int64_t, std::uint8_t> kNumbers;
constexpr Types<double, std::int32_t, std::int64_t, std::uint8_t, bool> kNumbersAndBool;
constexpr Types<float, double> kFloatAndDouble;
constexpr Types<float, double, std::int32_t, std::int64_t, std::uint8_t> kFloatAndNumbers;

template <class Function, class... T>
constexpr Entry entry(std::string_view op, Types<T...> /*types*/, Function /*function*/,
                      int cost = kLoopCost) {
  Entry made{op, {}};
  ((made.by_dtype[static_cast<std::size_t>(dtype_of<T>())] = {routine_for<Function, T>(), cost}),
   ...);
  return made;
}

template <class Function, class... T>
constexpr Entry slow(std::string_view op, Types<T...> types, Function function) {
  return entry(op, types, function, kLibraryCallCost);
}

template <class Function>
constexpr Entry throwing_for_integers(std::string_view op, Function function) {
  Entry made = slow(op, kFloatAndNumbers, function);
  for (const DType dtype : {int32, int64, uint8}) {
    made.by_dtype[static_cast<std::size_t>(dtype)].throws = true;
  }
  return made;
}

// An integer as unsigned, whose overflow is defined.
template <class T>
auto wrapping(T x) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

template <class T>
T negated(T x) {
  return static_cast<T>(-wrapping(x));
}

template <class T>
bool is_nan(T x) {
  if constexpr (std::floating_point<T>) return std::isnan(x);
  return false;
}

template <class T>
T absolute(T x) {
  if constexpr (std::floating_point<T>) return std::abs(x);
  return x > 0 ? x : negated(x);
}

template <class T>
T sign(T x) {
  if (is_nan(x)) return x;
  return static_cast<T>(static_cast<int>(x > 0) - static_cast<int>(x < 0));
}

[[noreturn]] void reject_division(std::int64_t dividend) {
  throw ValueError(fmt::format("cannot divide the integer {} by zero.", dividend));
}

template <class T>
T floor_remainder(T x, T y) {
  T remainder = 0;
  if constexpr (std::floating_point<T>) {
    remainder = std::fmod(x, y);
  } else {
    if (y == 0) reject_division(x);
    // The lowest integer over -1 traps.
    if (!std::cmp_equal(y, -1)) remainder = static_cast<T>(x % y);
  }
  return remainder != 0 && (remainder < 0) != (y < 0) ? static_cast<T>(remainder + y) : remainder;
}

template <class T>
T floor_quotient(T x, T y) {
  if constexpr (std::floating_point<T>) {
    return std::floor(x / y);
  } else {
    if (y == 0) reject_division(x);
    if (std::cmp_equal(y, -1)) return negated(x);
    const bool was_rounded_up = x % y != 0 && (x < 0) != (y < 0);
    return static_cast<T>(x / y - (was_rounded_up ? 1 : 0));
  }
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::floating_point<T>) {
    return std::pow(base, exponent);
  } else {
    if (std::cmp_less(exponent, 0)) {
      throw ValueError(fmt::format(
          "cannot raise the integer {} to the negative power {}. Cast both to floats first.", base,
          exponent));
    }
    std::uint64_t result = 1;
    for (std::uint64_t factor = wrapping(base); exponent > 0; exponent /= 2, factor *= factor) {
      if (exponent % 2 == 1) result *= factor;
    }
    return static_cast<T>(result);
  }
}

double sigmoid(double x) {
  const double decay = std::exp(-std::abs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
}

// The exponent is never positive, so a large x cannot overflow.
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

template <class To>
struct CastTo {
  template <class From>
  To operator()(From x) const {
    if constexpr (std::floating_point<From> && is_integer(dtype_of<To>())) {
      using Limits = std::numeric_limits<To>;
      if (std::isnan(x)) return 0;
      if (x <= static_cast<From>(Limits::min())) return Limits::min();
      // The limit may round up to a power of two, but every float below that fits.
      if (x >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(x);
  }
};

constexpr std::array kEntries = {
    entry("add", kNumbers, [](auto x, auto y) { return wrapping(x) + wrapping(y); }),
    entry("subtract", kNumbers, [](auto x, auto y) { return wrapping(x) - wrapping(y); }),
    entry("multiply", kNumbers, [](auto x, auto y) { return wrapping(x) * wrapping(y); }),
    entry("divide", kDouble, [](double x, double y) { return x / y; }),
    entry("multiply_no_nan", kDouble, [](double x, double y) { return y == 0 ? 0 : x * y; }),
    entry("divide_no_nan", kDouble, [](double x, double y) { return y == 0 ? 0 : x / y; }),
    entry("xdivy", kDouble, [](double x, double y) { return x == 0 ? 0 : x / y; }),
    throwing_for_integers("floordiv", [](auto x, auto y) { return floor_quotient(x, y); }),
    throwing_for_integers("floormod", [](auto x, auto y) { return floor_remainder(x, y); }),
    throwing_for_integers("pow", [](auto x, auto y) { return power(x, y); }),
    entry("maximum", kNumbers, [](auto x, auto y) { return x < y || is_nan(y) ? y : x; }),
    entry("minimum", kNumbers, [](auto x, auto y) { return x > y || is_nan(y) ? y : x; }),
    entry("negative", kNumbers, [](auto x) { return negated(x); }),
    entry("abs", kNumbers, [](auto x) { return absolute(x); }),
    entry("sign", kNumbers, [](auto x) { return sign(x); }),
    entry("square", kNumbers, [](auto x) { return wrapping(x) * wrapping(x); }),
    entry("floor", kDouble, [](double x) { return std::floor(x); }),
    entry("ceil", kDouble, [](double x) { return std::ceil(x); }),
    entry("round", kDouble, [](double x) { return std::nearbyint(x); }),

    entry("reciprocal", kDouble, [](double x) { return 1 / x; }),
    entry("sqrt", kDouble, [](double x) { return std::sqrt(x); }),
    entry("rsqrt", kDouble, [](double x) { return 1 / std::sqrt(x); }),
    slow("exp", kDouble, [](double x) { return std::exp(x); }),
    slow("expm1", kDouble, [](double x) { return std::expm1(x); }),
    slow("log", kDouble, [](double x) { return std::log(x); }),
    slow("log1p", kDouble, [](double x) { return std::log1p(x); }),
    slow("erf", kDouble, [](double x) { return std::erf(x); }),
    slow("sin", kFloatAndDouble, [](auto x) { return std::sin(x); }),
    slow("cos", kFloatAndDouble, [](auto x) { return std::cos(x); }),
    slow("tan", kFloatAndDouble, [](auto x) { return std::tan(x); }),
    slow("atan", kFloatAndDouble, [](auto x) { return std::atan(x); }),
    slow("atan2", kFloatAndDouble, [](auto y, auto x) { return std::atan2(y, x); }),
    slow("asin", kFloatAndDouble, [](auto x) { return std::asin(x); }),
    slow("acos", kFloatAndDouble, [](auto x) { return std::acos(x); }),
    slow("sinh", kFloatAndDouble, [](auto x) { return std::sinh(x); }),
    slow("cosh", kFloatAndDouble, [](auto x) { return std::cosh(x); }),
    slow("asinh", kFloatAndDouble, [](auto x) { return std::asinh(x); }),
    slow("acosh", kFloatAndDouble, [](auto x) { return std::acosh(x); }),
    slow("atanh", kFloatAndDouble, [](auto x) { return std::atanh(x); }),
    slow("erfc", kFloatAndDouble, [](auto x) { return std::erfc(x); }),

    entry("relu", kNumbers, [](auto x) { return std::max<decltype(x)>(x, 0); }),
    slow("sigmoid", kDouble, [](double x) { return sigmoid(x); }),
    slow("tanh", kDouble, [](double x) { return std::tanh(x); }),
    slow("softplus", kDouble, [](double x) { return softplus(x); }),
    entry("relu_gradient", kDouble, [](double g, double y) { return y > 0 ? g : 0; }),
    entry("sigmoid_gradient", kDouble,
          [](double g, double y) { return g == 0 ? 0 : y * (1 - y) * g; }),
    entry("tanh_gradient", kDouble,
          [](double g, double y) { return g == 0 ? 0 : (1 - y * y) * g; }),

    entry("is_nan", kDouble, [](double x) { return std::isnan(x); }),
    entry("is_inf", kDouble, [](double x) { return std::isinf(x); }),
    entry("is_finite", kDouble, [](double x) { return std::isfinite(x); }),
    entry("equal", kNumbersAndBool, [](auto x, auto y) { return x == y; }),
    entry("not_equal", kNumbersAndBool, [](auto x, auto y) { return x != y; }),
    entry("less", kNumbers, [](auto x, auto y) { return x < y; }),
    entry("less_equal", kNumbers, [](auto x, auto y) { return x <= y; }),
    entry("greater", kNumbers, [](auto x, auto y) { return x > y; }),
    entry("greater_equal", kNumbers, [](auto x, auto y) { return x >= y; }),
    entry("logical_and", kBool, [](bool x, bool y) { return x && y; }),
    entry("logical_or", kBool, [](bool x, bool y) { return x || y; }),
    entry("logical_xor", kBool, [](bool x, bool y) { return x != y; }),
    entry("logical_not", kBool, [](bool x) { return !x; }),
    entry("where", kNumbersAndBool, [](bool first, auto x, auto y) { return first ? x : y; }),
};

constexpr std::string_view kCast = "cast";

Routine cast_routine(DType from, DType to) {
  return dispatch_plain(from, [to]<class From>() {
    return dispatch_plain(
        to, []<class To>() { return Routine{routine<CastTo<To>, To, From>, kLoopCost}; });
  });
}

}  // namespace

Operand Operand::splat(const void* value, DType dtype, void* storage) {
  dispatch_plain(dtype, [&]<class T>() {
    const T element = *static_cast<const T*>(value);
    std::fill_n(static_cast<T*>(storage), kSplatSize, element);
  });
  return {storage, 0, 0};
}

Routine find_routine(std::string_view op, DType input, DType result) {
  if (const Routine fast = find_vector_routine(op, input, result); fast.run != nullptr) return fast;
  if (op == kCast) return cast_routine(input, result);
  for (const Entry& candidate : kEntries) {
    if (candidate.op != op || input == DType::string) continue;
    const Routine found = candidate.by_dtype[static_cast<std::size_t>(input)];
    if (found.run != nullptr) return found;
  }
  throw DTypeError(fmt::format("the CPU has no kernel for {} of {}.", op, input));
}

std::vector<std::string_view> routine_names() {
  std::vector<std::string_view> names = {kCast};
  for (const Entry& candidate : kEntries) names.push_back(candidate.op);
  return names;
}

}  // namespace tideflow::cpu
