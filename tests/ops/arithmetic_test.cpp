#include <algorithm>
#include <cmath>
#include <cstdint>

#include "support/elementwise.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using Int32 = std::numeric_limits<std::int32_t>;
using Int64 = std::numeric_limits<std::int64_t>;
using ::testing::ElementsAre;

void check_numeric_binary(const Op& op, const Reference& reference) {
  check_op({.op = op,
            .reference = reference,
            .inputs = binary_inputs({-9, 9}),
            .range = {-9, 9},
            .dtypes = numeric_dtypes()});
}

void check_numeric_unary(const Op& op, const Reference& reference, int derivatives = 2) {
  check_op({.op = op,
            .reference = reference,
            .shapes = unary_shapes(),
            .range = {-9, 9},
            .dtypes = numeric_dtypes(),
            .derivatives = derivatives});
}

TEST(Arithmetic, SumsAndProductsMatchTheirDefinitions) {
  check_numeric_binary(add, [](double x, double y) { return x + y; });
  check_numeric_binary(subtract, [](double x, double y) { return x - y; });
  check_numeric_binary(multiply, [](double x, double y) { return x * y; });
  check_numeric_binary(squared_difference, [](double x, double y) { return (x - y) * (x - y); });
  check_numeric_binary(maximum, [](double x, double y) { return std::max(x, y); });
  check_numeric_binary(minimum, [](double x, double y) { return std::min(x, y); });
}

TEST(Arithmetic, QuotientsMatchTheirDefinitions) {
  const auto quotient = [](double x, double y) { return x / y; };
  check_op({.op = divide, .reference = quotient, .inputs = binary_inputs({0.5, 3})});
  check_op({.op = divide_no_nan, .reference = quotient, .inputs = binary_inputs({-3, -0.5})});
  check_op({.op = multiply_no_nan,
            .reference = [](double x, double y) { return x * y; },
            .inputs = binary_inputs()});
  for (const Range divisors : {Range{1, 5}, Range{-5, -1}}) {
    check_op({.op = floordiv,
              .reference = [](double x, double y) { return std::floor(x / y); },
              .inputs = binary_inputs(divisors),
              .range = {-20, 20},
              .dtypes = numeric_dtypes(),
              .derivatives = 0});
    check_op({.op = floormod,
              .reference = [](double x, double y) { return x - std::floor(x / y) * y; },
              .inputs = binary_inputs(divisors),
              .range = {-20, 20},
              .dtypes = numeric_dtypes()});
  }
}

TEST(Arithmetic, PowersMatchTheirDefinition) {
  const auto power = [](double x, double y) { return std::pow(x, y); };
  check_op({.op = pow, .reference = power, .inputs = binary_inputs(), .range = {0.5, 3}});
  check_op({.op = pow,
            .reference = power,
            .inputs = binary_inputs({0, 8}),
            .range = {-5, 5},
            .dtypes = {int32, int64}});
  check_op({.op = [](const Tensor& x) { return pow(x, 2) + pow(x, 3); },
            .reference = [](double x) { return x * x + x * x * x; },
            .shapes = {{11}}});
}

TEST(Arithmetic, UnaryOpsMatchTheirDefinitions) {
  check_numeric_unary(negative, [](double x) { return -x; });
  check_numeric_unary(abs, [](double x) { return std::abs(x); });
  check_numeric_unary(square, [](double x) { return x * x; });
  check_numeric_unary(sign, [](double x) { return x == 0 ? 0 : x / std::abs(x); });
  const int no_gradient = 0;
  check_numeric_unary(floor, [](double x) { return std::floor(x); }, no_gradient);
  check_numeric_unary(ceil, [](double x) { return std::ceil(x); }, no_gradient);
  check_numeric_unary(round, [](double x) { return std::nearbyint(x); }, no_gradient);
}

TEST(Arithmetic, AddNAndClipMatchTheirDefinitions) {
  check_op({.op = [](const Tensors& terms) { return add_n(terms); },
            .reference = [](double x, double y, double z) { return x + y + z; },
            .inputs = {{{2, 5}, {2, 5}, {2, 5}}},
            .dtypes = numeric_dtypes()});
  check_op({.op = clip_by_value,
            .reference = [](double x, double low, double high) { return std::clamp(x, low, high); },
            .inputs = {{{4, 5}, Input().in(-4, -1), Input({5}).in(1, 4)}},
            .range = {-6, 6},
            .dtypes = numeric_dtypes()});
}

TEST(Arithmetic, OperatorsGiveNumbersTheDtypeOfTheTensor) {
  const Tensor x = constant({1.0, 7.0});
  EXPECT_TRUE(is_close(-(x * 0.1 + 1) / 2 - x % 4, constant({-1.55, -3.85}), 1e-15));
  EXPECT_TRUE(is_close(10 - constant<std::int64_t>({3}), constant<std::int64_t>({7})));
  EXPECT_TRUE(is_close(Tensor(1) + 0.5, scalar(1.5, float32)));
  EXPECT_TRUE(is_close(Variable(x) * 2, constant({2.0, 14.0})));

  Tensor y = x;
  (((y += 3) *= 2) -= 4) /= 4;
  EXPECT_TRUE(has_values(y, {1, 4}));
  EXPECT_TRUE(has_values(x, {1, 7}));
}

TEST(Arithmetic, IntegersDivideTruly) {
  EXPECT_TRUE(is_close(constant({1, -7}) / 2, constant({0.5, -3.5})));
  EXPECT_TRUE(is_close(constant<std::uint8_t>({51, 255}) / 255, constant({0.2F, 1.0F})));
  EXPECT_TRUE(has_values(constant({1, 0}) / 0, {kInfinity, kNan}));
}

TEST(Arithmetic, IntegersWrap) {
  const Tensor limits = constant({Int32::max(), Int32::min()});
  EXPECT_THAT((limits + 1).to_vector<int>(), ElementsAre(Int32::min(), Int32::min() + 1));
  EXPECT_THAT((limits * 2).to_vector<int>(), ElementsAre(-2, 0));
  EXPECT_THAT((-limits).to_vector<int>(), ElementsAre(-Int32::max(), Int32::min()));
  EXPECT_THAT(abs(limits).to_vector<int>(), ElementsAre(Int32::max(), Int32::min()));
  EXPECT_THAT(square(limits).to_vector<int>(), ElementsAre(1, 0));
  EXPECT_THAT(pow(constant({2, 2, -1}), constant({31, 32, Int32::max()})).to_vector<int>(),
              ElementsAre(Int32::min(), 0, -1));

  const Tensor lowest = constant({Int64::min()});
  EXPECT_EQ((lowest - 1).item<std::int64_t>(), Int64::max());
  EXPECT_EQ(floordiv(lowest, -1).item<std::int64_t>(), Int64::min());
  EXPECT_EQ(floormod(lowest, -1).item<std::int64_t>(), 0);

  const Tensor bytes = constant<std::uint8_t>({3, 255});
  EXPECT_TRUE(has_values(bytes + 2, {5, 1}));
  EXPECT_TRUE(has_values(bytes - 4, {255, 251}));
  EXPECT_TRUE(has_values(bytes * bytes, {9, 1}));
  EXPECT_TRUE(has_values(floordiv(bytes, 255), {0, 1}));
  EXPECT_TRUE(has_values(abs(bytes), {3, 255}));
}

TEST(Arithmetic, ImpossibleIntegerResultsThrow) {
  const Tensor x = constant({5, 7});
  const Tensor y = constant({1, 0});
  EXPECT_TRUE(throws<ValueError>([&] { floordiv(x, y); }, {"floordiv", "7", "zero"}));
  EXPECT_TRUE(throws<ValueError>([&] { floormod(x, y); }, {"floormod", "7", "zero"}));
  EXPECT_TRUE(throws<ValueError>([&] { pow(x, -3); }, {"pow", "-3", "floats"}));
  const auto compiled = function([](const Tensor& a, const Tensor& b) { return (a + 1) % b; });
  EXPECT_TRUE(throws<ValueError>([&] { compiled(x, y); }, {"floormod", "8", "zero"}));
}

TEST(Arithmetic, BadOperandsThrow) {
  const Tensor x = constant({1.0F, 2.0F});
  const Tensor three = constant({1.0F, 2.0F, 3.0F});
  const Tensor integers = constant({1, 2});
  const Tensor flags = constant({true, false});
  EXPECT_TRUE(throws<ShapeError>([&] { add(x, three); }, {"add", "[2]", "[3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { multiply(x, integers); }, {"multiply", "int32", "Cast"}));
  EXPECT_TRUE(throws<DTypeError>([&] { divide(integers, constant({1.0})); }, {"divide", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([&] { multiply(integers, 0.5); }, {"multiply", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([&] { add(flags, flags); }, {"add", "bool"}));
  EXPECT_TRUE(throws<DTypeError>([&] { floor(flags); }, {"floor", "bool"}));
  EXPECT_TRUE(throws<ShapeError>([&] { squared_difference(x, three); }, {"squared_difference"}));
  EXPECT_TRUE(throws<ValueError>([&] { add_n({}); }, {"add_n", "at least one"}));
  EXPECT_TRUE(throws<ShapeError>([&] { add_n({x, constant({1.0F})}); }, {"add_n", "[2]", "[1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { clip_by_value(1.0, x, 3); }, {"clip_by_value", "[2]"}));
  EXPECT_TRUE(throws<ValueError>([&] { add(x, Tensor()); }, {"add"}));
}

TEST(Arithmetic, AWatchedExponentOfTwoGetsItsGradient) {
  EXPECT_TRUE(has_values(gradient_at([](const Tensor& y) { return pow(3.0, y); }, 2.0),
                         {9 * std::log(3.0)}));
}

using FloatArithmetic = FloatTest;
INSTANTIATE_TEST_SUITE_P(In, FloatArithmetic, float_dtypes(), dtype_label);

TEST_P(FloatArithmetic, NanPassesThroughChoices) {
  const Tensor x = floats({kNan, 1, kNan, -kInfinity});
  const Tensor y = floats({1, kNan, kNan, kInfinity});
  EXPECT_TRUE(has_values(maximum(x, y), {kNan, kNan, kNan, kInfinity}));
  EXPECT_TRUE(has_values(minimum(x, y), {kNan, kNan, kNan, -kInfinity}));
  EXPECT_TRUE(has_values(clip_by_value(x, 0, 0.5), {kNan, 0.5, kNan, 0}));
  EXPECT_TRUE(has_values(sign(floats({kNan, 0, -0.0, -kInfinity, 1e-30})), {kNan, 0, 0, -1, 1}));
}

TEST_P(FloatArithmetic, AZeroOnTheRightSilencesNan) {
  const Tensor x = floats({kNan, kInfinity, 0, 6, 0});
  const Tensor y = floats({0, 0, 0, 3, kNan});
  EXPECT_TRUE(has_values(multiply_no_nan(x, y), {0, 0, 0, 18, kNan}));
  EXPECT_TRUE(has_values(divide_no_nan(x, y), {0, 0, 0, 2, kNan}));
  EXPECT_TRUE(has_values(
      gradient_at([](const Tensor& d) { return divide_no_nan(8, d); }, floats({0, 2})), {0, -2}));
}

TEST_P(FloatArithmetic, HalvesRoundToEven) {
  const Tensor x = floats({0.5, 1.5, 2.5, -0.5, -1.5, 0.49999997, 8388609, kInfinity, kNan});
  EXPECT_TRUE(has_values(round(x), {0, 2, 2, 0, -2, 0, 8388609, kInfinity, kNan}, 0));
  EXPECT_TRUE(has_values(floor(x), {0, 1, 2, -1, -2, 0, 8388609, kInfinity, kNan}, 0));
  EXPECT_TRUE(has_values(ceil(x), {1, 2, 3, 0, -1, 1, 8388609, kInfinity, kNan}, 0));
}

TEST_P(FloatArithmetic, FloatsMayBeDividedByZero) {
  EXPECT_TRUE(has_values(floordiv(floats({1, -1, 0}), 0), {kInfinity, -kInfinity, kNan}));
  EXPECT_TRUE(has_values(floormod(floats({1}), 0), {kNan}));
}

TEST_P(FloatArithmetic, GradientsAtKinksFollowTensorFlow) {
  const Tensor x = floats({-1, 0, 1});
  EXPECT_TRUE(has_values(gradient_at(abs, x), {-1, 0, 1}));
  EXPECT_TRUE(has_values(gradient_at([](auto& t) { return maximum(t, 0); }, x), {0, 1, 1}));
  EXPECT_TRUE(has_values(gradient_at([](auto& t) { return maximum(0, t); }, x), {0, 0, 1}));
  EXPECT_TRUE(has_values(gradient_at([](auto& t) { return minimum(t, 0); }, x), {1, 1, 0}));
  EXPECT_TRUE(
      has_values(gradient_at([](auto& t) { return clip_by_value(t, 0, 1); }, x), {0, 1, 1}));
  EXPECT_TRUE(has_values(gradient_at([](auto& t) { return pow(t, 0); }, x), {0, 0, 0}));
  EXPECT_TRUE(has_values(gradient_at([&](auto& t) { return pow(x, t); }, x + 3), {0, 0, 0}));
  EXPECT_FALSE(gradient_at(floor, x).defined());
}

}  // namespace
}  // namespace tideflow::testing
