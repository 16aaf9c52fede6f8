#include <cmath>
#include <limits>

#include "support/expect.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow::testing {
namespace {

TEST(Shape, BroadcastsByNumPysRules) {
  EXPECT_EQ(broadcast_shapes({8, 1, 6, 1}, {7, 1, 5}), (Shape{8, 7, 6, 5}));
  EXPECT_EQ(broadcast_shapes({}, {0, 3}), (Shape{0, 3}));
  EXPECT_EQ(broadcast_shapes({kUnknown, kUnknown, 1}, {4, 1, kUnknown}),
            (Shape{4, kUnknown, kUnknown}));
  EXPECT_TRUE(throws<ShapeError>([] { broadcast_shapes({2, 3}, {4, 3}); }, {"[2, 3]", "[4, 3]"}));
}

TEST(Shape, RejectsBadSizesAndAxes) {
  EXPECT_TRUE(throws<ShapeError>([] { Shape({2, -3}); }, {"[2, -3]", "negative"}));
  EXPECT_TRUE(throws<ShapeError>([] { Shape({2, 3})[2]; }, {"axis 2", "[-2, 2)"}));
  EXPECT_TRUE(throws<AllocationError>([] { Shape({0, 1L << 40, 1L << 40}); }, {"too many"}));
}

TEST(Tensor, HoldsEveryDType) {
  EXPECT_EQ(to_string(constant({1.5F, 2.0F})), "float32[2] [1.5, 2]");
  EXPECT_EQ(to_string(constant({0.1}, {1, 1})), "float64[1, 1] [[0.1]]");
  EXPECT_EQ(to_string(constant({1, 2, 3, 4}, {2, 2})), "int32[2, 2] [[1, 2], [3, 4]]");
  EXPECT_EQ(to_string(constant<std::int64_t>({}, {0, 3})), "int64[0, 3] []");
  EXPECT_EQ(to_string(constant<std::uint8_t>({255})), "uint8[1] [255]");
  EXPECT_EQ(to_string(constant({true, false})), "bool[2] [true, false]");
  EXPECT_EQ(to_string(constant<std::string>({"a\"\n"})), R"(string[1] ["a\"\x0a"])");
  EXPECT_EQ(to_string(range(1000)), "int32[1000] [0, 1, 2, ..., 997, 998, 999]");
}

TEST(Tensor, ALiteralTakesTheDTypeThatItMeets) {
  EXPECT_EQ(Tensor(0.1).dtype(), float32);
  EXPECT_EQ(Tensor(1L << 40).dtype(), int64);
  EXPECT_EQ((constant({1.0}) * 0.1).item<double>(), 0.1);  // Not rounded to float32 on the way.
  EXPECT_EQ((constant<std::uint8_t>({1}) + 2).dtype(), uint8);
  EXPECT_EQ((Tensor(1) + 0.5).item(), 1.5F);
  EXPECT_TRUE(throws<DTypeError>([] { constant({1}) * 0.5; }, {"0.5", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([] { constant<std::uint8_t>({1}) + 256; }, {"256", "uint8"}));
}

TEST(Tensor, MisuseIsExplained) {
  const Tensor pair = constant({1.0F, 2.0F});
  EXPECT_TRUE(throws<ShapeError>([] { constant({1, 2, 3}, {2, 2}); }, {"3 elements", "[2, 2]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { pair.item(); }, {"one element", "float32[2]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { pair.values<double>(); }, {"float32[2]", "float64"}));
  EXPECT_TRUE(throws<ValueError>([&] { pair + Tensor(); }, {"undefined"}));
  EXPECT_TRUE(throws<DTypeError>([] { dtype_named("float16"); }, {"float16", "float32"}));
}

TEST(Tensor, AnImpossibleAllocationThrows) {
  EXPECT_TRUE(throws<AllocationError>([] { zeros({1000000, 1000000, 1000}); },
                                      {"float32[1000000, 1000000, 1000]", "GiB"}));
}

TEST(Tensor, ErrorsLeadWithTheOpAndItsScope) {
  const NameScope outer("model");
  const NameScope inner("head");
  EXPECT_TRUE(
      throws<ShapeError>([] { ones({2}) + ones({3}); }, {"add in \"model/head\": ", "[3]"}));
}

TEST(Tensor, KernelsLeaveTheCallersFloatingPointModeAlone) {
  exp(ones({1000, 1000}));
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  EXPECT_EQ(std::fpclassify(smallest_normal / 4), FP_SUBNORMAL);
}

TEST(Array, ABorrowedBufferIsNeverWritable) {
  const auto owner = std::make_shared<float>(3.0F);
  Array borrowed = Array::borrow({{}, float32}, owner.get(), owner);
  EXPECT_EQ(borrowed.data(), owner.get());
  EXPECT_FALSE(borrowed.is_sole_owner());
  EXPECT_TRUE(borrowed.clone().is_sole_owner());
  borrowed = Array();
  EXPECT_EQ(owner.use_count(), 1);
}

}  // namespace
}  // namespace tideflow::testing
