#include "tideflow/ops/creation.h"

#include <cmath>

#include "ops/tabulate.h"

namespace tideflow::testing {
namespace {

TEST(Fill, GivesEveryElementTheValue) {
  for (const DType dtype : plain_dtypes()) {
    EXPECT_TRUE(is_close(zeros({2, 9}, dtype), NdArray({2, 9}, 0).to_tensor(dtype)));
    EXPECT_TRUE(is_close(ones({9}, dtype), NdArray({9}, 1).to_tensor(dtype)));
    EXPECT_TRUE(is_close(ones({}, dtype), NdArray(Shape{}, 1).to_tensor(dtype)));
  }
  EXPECT_EQ(zeros({0, 3}).spec(), (TensorSpec{{0, 3}, float32}));
  EXPECT_TRUE(is_close(fill({2}, 7), constant({7, 7})));
  EXPECT_FALSE(fill({}, 7).is_literal());
  EXPECT_EQ(zeros({2}, DType::string).to_vector<std::string>(), (Strings{"", ""}));
  EXPECT_EQ(fill({9}, strings({"a"}, {})).to_vector<std::string>(), Strings(9, "a"));
}

TEST(Fill, PassesTheGradientToItsValue) {
  check_op({.op = [](const Tensor& value) { return fill({2, 3}, value); },
            .reference = [](const NdArray& value) { return NdArray({2, 3}, value.at({})); },
            .inputs = {{Input()}}});
}

TEST(Fill, FollowsTheShapeOfAnotherTensor) {
  check_op({.op = [](const Tensor& x) { return Tensors{zeros_like(x), ones_like(x, int64)}; },
            .reference =
                [](const NdArray& x) { return NdArrays{NdArray(x.shape), NdArray(x.shape, 1)}; },
            .shapes = {{}, {0}, {3, 5}},
            .dtypes = {float32},
            .output_dtypes = {float32, int64},
            .derivatives = 0});
}

TEST(Fill, RejectsBadArguments) {
  EXPECT_TRUE(throws<ShapeError>([] { zeros({2, -1}); }, {"zeros", "negative"}));
  EXPECT_TRUE(throws<ShapeError>([] { fill({2}, ones({2})); }, {"fill", "scalar"}));
  EXPECT_TRUE(throws<DTypeError>([] { ones({2}, DType::string); }, {"ones", "string"}));
  EXPECT_TRUE(throws<AllocationError>([] { zeros({kLargestInt64, 2}); }, {"too many"}));
  EXPECT_TRUE(throws<AllocationError>([] { ones({1 << 25, 1 << 25}); }, {"ones"}));
}

TEST(Range, CountsUpAndDown) {
  EXPECT_TRUE(is_close(range(4), constant({0, 1, 2, 3})));
  EXPECT_TRUE(is_close(range(3, 10, 3), constant({3, 6, 9})));
  EXPECT_TRUE(is_close(range(3, -3, -2), constant({3, 1, -1})));
  EXPECT_TRUE(is_close(range(3, 1, -0.5), constant({3.0F, 2.5F, 2.0F, 1.5F})));
  EXPECT_TRUE(is_close(range(0, 0.25, 0.1, float64), constant({0.0, 0.1, 0.2}), 0));
  EXPECT_TRUE(is_close(range(scalar(2, int64)), constant<std::int64_t>({0, 1})));
  EXPECT_EQ(range(5, 5).shape(), Shape{0});
  EXPECT_EQ(range(-kLargestInt64, kLargestInt64, kLargestInt64).to_vector<std::int64_t>(),
            (Ints{-kLargestInt64, 0}));
}

TEST(Range, TakesBoundsThatTheGraphComputes) {
  const auto between = function([](const Tensor& start, const Tensor& limit) {
    EXPECT_EQ(range(0, 1, 0.25).shape(), Shape{4});
    return range(start, limit, 2);
  });
  EXPECT_TRUE(has_values(between(scalar(1, int32), scalar(6, int32)), {1, 3, 5}));
  EXPECT_TRUE(has_values(between(scalar(0, int32), scalar(1, int32)), {0}));
  EXPECT_TRUE(has_values(between(scalar(0.5, float32), scalar(3, float32)), {0.5, 2.5}));
  EXPECT_TRUE(throws<ValueError>([&] { between(scalar(1, int32), scalar(0, int32)); }, {"lead"}));
  EXPECT_TRUE(is_close(
      with_unknown_sizes([](const Tensors& in) { return range(dim(in[0], 0)); }, {zeros({3})}),
      constant({0, 1, 2})));
}

TEST(Range, RejectsBadBounds) {
  EXPECT_TRUE(throws<ValueError>([] { range(0, 5, 0); }, {"range", "steps of 0"}));
  EXPECT_TRUE(throws<ValueError>([] { range(5, 0); }, {"from 5 to 0"}));
  EXPECT_TRUE(throws<ValueError>([] { range(std::nan("")); }, {"nan"}));
  EXPECT_TRUE(throws<AllocationError>([] { range(1e30); }, {"too many"}));
  EXPECT_TRUE(throws<AllocationError>([] { range(-kLargestInt64, kLargestInt64); }, {"too many"}));
  EXPECT_TRUE(throws<ShapeError>([] { range(constant({1, 2})); }, {"scalar"}));
  EXPECT_TRUE(throws<DTypeError>([] { range(2.5, int32); }, {"int32", "float32"}));
  EXPECT_TRUE(throws<DTypeError>([] { range(std::int64_t{1} << 40, int32); }, {"int32"}));
}

TEST(Linspace, InterpolatesBetweenBroadcastEnds) {
  check_op(
      {.op = [](const Tensor& start, const Tensor& stop) { return linspace(start, stop, 4, -1); },
       .reference =
           [](const NdArrays& in) {
             return tabulate({3, 4}, [&](const Ints& i) {
               return std::lerp(in[0].at({i[0]}), in[1].at({}), static_cast<double>(i[1]) / 3);
             });
           },
       .inputs = {{{3}, Input()}}});
}

TEST(Linspace, HitsBothEndsExactly) {
  EXPECT_EQ(linspace(0.1, 0.7, 38).to_vector<float>().back(), 0.7F);
  EXPECT_TRUE(is_close(linspace(0, 1, 3), constant({0.0, 0.5, 1.0})));
  EXPECT_TRUE(has_values(linspace(2.0, 5.0, 1), {2}));
  EXPECT_EQ(linspace(2.0, 5.0, 0).shape(), Shape{0});
  EXPECT_TRUE(throws<ShapeError>([] { linspace(0.0, 1.0, -1); }, {"linspace", "negative"}));
}

TEST(Eye, HasOnesOnTheDiagonal) {
  EXPECT_TRUE(is_close(eye(2), constant({1.0F, 0.0F, 0.0F, 1.0F}, {2, 2})));
  EXPECT_TRUE(is_close(eye(1, {.num_columns = 2, .batch_shape = {2}, .dtype = int32}),
                       constant({1, 0, 1, 0}, {2, 1, 2})));
  EXPECT_TRUE(has_values(
      with_unknown_sizes([](const Tensors& in) { return eye(dim(in[0], 0)); }, {zeros({2})}),
      {1, 0, 0, 1}));
}

TEST(OneHot, IsAllOffOutsideTheDepth) {
  EXPECT_TRUE(
      is_close(one_hot(constant({1, -1, 2}), 2), constant<float>({0, 1, 0, 0, 0, 0}, {3, 2})));
  EXPECT_TRUE(is_close(
      one_hot(constant<std::uint8_t>({2, 0}), 3, {.on_value = 5, .off_value = -1, .axis = 0}),
      constant({-1, 5, -1, -1, 5, -1}, {3, 2})));
  EXPECT_TRUE(is_close(one_hot(1, 2, {.dtype = boolean}), constant({false, true})));
}

TEST(OneHot, PassesGradientsToItsValues) {
  check_op({.op =
                [](const Tensor& indices, const Tensor& on, const Tensor& off) {
                  return one_hot(indices, 3, {.on_value = on, .off_value = off, .axis = 1});
                },
            .reference =
                [](const NdArrays& in) {
                  return tabulate({2, 3, 2}, [&](const Ints& i) {
                    return in[index_at(in[0], {i[0], i[2]}) == i[1] ? 1 : 2].at({});
                  });
                },
            .inputs = {{constant({0, 2, 1, 7}, {2, 2}), Input(), Input()}}});
}

TEST(OneHot, RejectsBadArguments) {
  EXPECT_TRUE(throws<DTypeError>([] { one_hot(1.5, 3); }, {"one_hot", "integers"}));
  EXPECT_TRUE(throws<ShapeError>([] { one_hot(1, -1); }, {"negative"}));
  EXPECT_TRUE(throws<ShapeError>([] { one_hot(1, 3, {.axis = 1}); }, {"axis 1"}));
  EXPECT_TRUE(throws<ShapeError>([] { one_hot(1, 3, {.on_value = ones({3})}); }, {"scalar"}));
}

TEST(SequenceMask, MarksThePositionsBelowEachLength) {
  const Tensor lengths = constant({1, 0, 2});
  const Tensor expected = constant({true, false, false, false, true, true}, {3, 2});
  EXPECT_TRUE(is_close(sequence_mask(lengths), expected));
  EXPECT_TRUE(is_close(
      with_unknown_sizes([](const Tensors& in) { return sequence_mask(in[0]); }, {lengths}),
      expected));
  EXPECT_TRUE(is_close(sequence_mask(lengths, 1, float32), constant<float>({1, 0, 1}, {3, 1})));
  EXPECT_EQ(sequence_mask(zeros({0}, int32)).shape(), (Shape{0, 0}));
}

}  // namespace
}  // namespace tideflow::testing
