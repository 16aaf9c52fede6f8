#include <cmath>
#include <cstdint>
#include <string>

#include "support/elementwise.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using Int32 = std::numeric_limits<std::int32_t>;
using Int64 = std::numeric_limits<std::int64_t>;
using ::testing::ElementsAre;

void check_predicate(const Op& op, const Reference& reference, std::vector<DType> dtypes) {
  check_op({.op = op,
            .reference = reference,
            .inputs = binary_inputs(),
            .dtypes = std::move(dtypes),
            .output_dtypes = {boolean},
            .derivatives = 0});
}

TEST(Logic, ComparisonsMatchTheirDefinitions) {
  const std::vector<DType> numbers = {float32, float64, int32, int64, uint8};
  const std::vector<DType> plain = {float32, float64, int32, int64, uint8, boolean};
  check_predicate(equal, [](double x, double y) { return x == y; }, plain);
  check_predicate(not_equal, [](double x, double y) { return x != y; }, plain);
  check_predicate(less, [](double x, double y) { return x < y; }, numbers);
  check_predicate(less_equal, [](double x, double y) { return x <= y; }, numbers);
  check_predicate(greater, [](double x, double y) { return x > y; }, numbers);
  check_predicate(greater_equal, [](double x, double y) { return x >= y; }, numbers);
}

TEST(Logic, ConnectivesMatchTheirDefinitions) {
  check_predicate(logical_and, [](double x, double y) { return x + y == 2; }, {boolean});
  check_predicate(logical_or, [](double x, double y) { return x + y >= 1; }, {boolean});
  check_predicate(logical_xor, [](double x, double y) { return x + y == 1; }, {boolean});

  const Tensor a = constant({false, false, true, true});
  const Tensor b = constant({false, true, false, true});
  EXPECT_TRUE(is_close(a & (!b), constant({false, false, true, false})));
  EXPECT_TRUE(is_close((a ^ b) | false, constant({false, true, true, false})));
}

TEST(Logic, WhereMatchesItsDefinition) {
  const auto mask = [](const Shape& shape) { return random_tensor(shape, boolean); };
  check_op({.op = [](const Tensors& in) { return where(in[0], in[1], in[2]); },
            .reference = [](double first, double x, double y) { return first != 0 ? x : y; },
            .inputs = {{mask({}), {}, {}},
                       {mask({0}), {0}, {}},
                       {mask({37}), {37}, {37}},
                       {constant({true}), {19}, {}},
                       {mask({5, 1}), {}, {5, 9}},
                       {mask({9}), {2, 1, 1}, {3, 9}}},
            .dtypes = {float32, float64, int32, int64, uint8, boolean}});
  EXPECT_TRUE(is_close(where(constant({true, false}), 1, 0.5), constant({1.0F, 0.5F})));
}

TEST(Logic, StringsCanBeComparedAndChosen) {
  const Tensor column = constant<std::string>({"ebb", "flood"}, {2, 1});
  const Tensor row = constant<std::string>({"flood", "", "ebb"});
  EXPECT_TRUE(is_close(column == row, constant({false, false, true, true, false, false}, {2, 3})));
  EXPECT_TRUE(has_values(column != row, {1, 1, 0, 0, 1, 1}));

  const auto choose = [](const Tensor& a, const Tensor& b) { return where(!(a == b), a, b) != b; };
  EXPECT_TRUE(has_values(function(choose)(column, row), {1, 1, 0, 0, 1, 1}));
  EXPECT_THAT(where(constant({true, false, true}), column, row).to_vector<std::string>(),
              ElementsAre("ebb", "", "ebb", "flood", "", "flood"));
}

TEST(Logic, BadOperandsThrow) {
  const Tensor x = constant({1.0F, 2.0F});
  const Tensor flags = constant({true, false});
  const Tensor words = constant<std::string>({"a"});
  EXPECT_TRUE(throws<DTypeError>([&] { less(flags, flags); }, {"less", "bool"}));
  EXPECT_TRUE(throws<DTypeError>([&] { greater(words, words); }, {"greater", "string"}));
  EXPECT_TRUE(throws<DTypeError>([&] { equal(x, words); }, {"equal", "float32", "string"}));
  EXPECT_TRUE(throws<DTypeError>([&] { logical_and(flags, x); }, {"logical_and", "needs bool"}));
  EXPECT_TRUE(throws<DTypeError>([&] { is_nan(constant({1})); }, {"is_nan", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([&] { where(x, x, x); }, {"where", "condition", "bool"}));
  EXPECT_TRUE(throws<DTypeError>([&] { where(flags, x, flags); }, {"where", "different dtypes"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { where(constant({true, true, true}), x, x); }, {"where", "[3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { cast(words, float32); }, {"cast", "string"}));
  EXPECT_TRUE(throws<DTypeError>([&] { cast(x, DType::string); }, {"cast", "string"}));
}

TEST(Cast, ConvertsBetweenAllPlainDtypes) {
  for (const DType to : {float32, float64, int32, int64, uint8, boolean}) {
    check_op({.op = [to](const Tensor& x) { return cast(x, to); },
              .reference = [to](double x) -> double {
                if (to == boolean) return x == 0 ? 0 : 1;
                if (to == float32) return static_cast<float>(x);
                return is_integer(to) ? std::trunc(x) : x;
              },
              .shapes = {{}, {0}, {3}, {2, 67}},
              .range = {0, 4},
              .dtypes = {float32, float64, int32, int64, uint8, boolean},
              .output_dtypes = {to},
              .derivatives = 0});
  }
}

TEST(Cast, WrapsIntegers) {
  EXPECT_TRUE(has_values(cast(constant({-1, 256, 300}), uint8), {255, 0, 44}));
  EXPECT_TRUE(has_values(cast(constant({Int64::max(), Int64::min()}), int32), {-1, 0}));
}

TEST(Cast, KeepsTheDigitsOfAPlainNumberAndFixesItsDtype) {
  EXPECT_EQ(cast(0.1, float64).item<double>(), 0.1);
  EXPECT_EQ(cast(-2.7, int32).item<int>(), -2);
  EXPECT_TRUE(throws<DTypeError>([] { add(cast(1.0, float32), constant({1.0})); }, {"float32"}));
}

TEST(Cast, PassesGradientsBetweenFloatsOnly) {
  const Tensor x = constant({1.5F, -2.0F});
  EXPECT_TRUE(is_close(gradient_at([](auto& t) { return square(cast(t, float64)); }, x),
                       constant({3.0F, -4.0F})));
  EXPECT_FALSE(gradient_at([](auto& t) { return cast(cast(t, int32), float32); }, x).defined());
}

using FloatLogic = FloatTest;
INSTANTIATE_TEST_SUITE_P(In, FloatLogic, float_dtypes(), dtype_label);

TEST_P(FloatLogic, NanIsUnequalToEverything) {
  const Tensor x = floats({kNan, kNan, 1, 0, 1, kInfinity});
  const Tensor y = floats({kNan, 1, kNan, -0.0, 2, 2});
  EXPECT_TRUE(has_values(x == y, {0, 0, 0, 1, 0, 0}));
  EXPECT_TRUE(has_values(x != y, {1, 1, 1, 0, 1, 1}));
  EXPECT_TRUE(has_values(x < y, {0, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(has_values(x <= y, {0, 0, 0, 1, 1, 0}));
  EXPECT_TRUE(has_values(x > y, {0, 0, 0, 0, 0, 1}));
  EXPECT_TRUE(has_values(x >= y, {0, 0, 0, 1, 0, 1}));
}

TEST_P(FloatLogic, SpecialValuesAreRecognised) {
  const Tensor x = floats({kNan, -kNan, kInfinity, -kInfinity, 0, -3e38});
  EXPECT_TRUE(has_values(is_nan(x), {1, 1, 0, 0, 0, 0}));
  EXPECT_TRUE(has_values(is_inf(x), {0, 0, 1, 1, 0, 0}));
  EXPECT_TRUE(has_values(is_finite(x), {0, 0, 0, 0, 1, 1}));
}

TEST_P(FloatLogic, CastsToIntegersSaturate) {
  const Tensor x = floats({kNan, kInfinity, -kInfinity, 0x1p31, 0x1p63, -1.9, 255.9});
  EXPECT_THAT(cast(x, int32).to_vector<int>(),
              ElementsAre(0, Int32::max(), Int32::min(), Int32::max(), Int32::max(), -1, 255));
  EXPECT_THAT(cast(x, int64).to_vector<std::int64_t>(),
              ElementsAre(0, Int64::max(), Int64::min(), 2147483648, Int64::max(), -1, 255));
  EXPECT_TRUE(has_values(cast(x, uint8), {0, 255, 0, 255, 255, 0, 255}));
  EXPECT_TRUE(has_values(cast(floats({kNan, -0.0, 0.1}), boolean), {1, 0, 1}));
}

}  // namespace
}  // namespace tideflow::testing
