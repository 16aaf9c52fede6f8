#include "tideflow/ops/shapes.h"

#include <algorithm>

#include "ops/tabulate.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"

namespace tideflow::testing {
namespace {

NdArray reshaped(NdArray x, const Shape& shape) {
  x.shape = shape;
  return x;
}

NdArray transposed(const NdArray& x, const Ints& perm) {
  Ints sizes;
  for (const std::int64_t axis : perm) sizes.push_back(x.shape[axis]);
  return tabulate(sizes, [&](const Ints& index) {
    Ints source(index.size());
    for (std::size_t axis = 0; axis < index.size(); ++axis) source[perm[axis]] = index[axis];
    return x.at(source);
  });
}

TEST(Dim, ComputesAlikeWhetherKnownOrNot) {
  const auto results = [](const Tensors& in) {
    const Dim a = dim(in[0], 0);
    const Dim b = 0 - dim(in[0], 1);
    return to_tensor({a + b, a - 2, a * b, a / b, a % b, a / 2, min_dim(a, b), max_dim(a, b)});
  };
  const std::vector<double> expected = {4, 5, -21, -3, -2, 3, -3, 7};
  EXPECT_TRUE(has_values(results({zeros({7, 3})}), expected));
  EXPECT_TRUE(has_values(with_unknown_sizes(results, {zeros({7, 3})}), expected));
}

TEST(Dim, RejectsOverflowAndDivisionByZero) {
  EXPECT_TRUE(throws<ShapeError>([] { Dim(kLargestInt64) + 1; }, {"64 bits"}));
  EXPECT_TRUE(throws<ShapeError>([] { Dim(kLargestInt64) * 2; }, {"64 bits"}));
  EXPECT_TRUE(throws<ShapeError>([] { Dim(-kLargestInt64) - 2; }, {"64 bits"}));
  EXPECT_TRUE(throws<ValueError>([] { Dim(1) / 0; }, {"zero"}));
  EXPECT_TRUE(throws<DTypeError>([] { to_tensor(Dim(kLargestInt64)); }, {"int32"}));
}

TEST(ShapeOps, ReportSizes) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(is_close(shape(x), constant({2, 3})));
  EXPECT_TRUE(is_close(size(x, int64), scalar(6, int64)));
  EXPECT_TRUE(is_close(rank(x), scalar(2, int32)));
  EXPECT_EQ(shape(1.0).spec(), (TensorSpec{{0}, int32}));
  EXPECT_TRUE(
      has_values(with_unknown_sizes([](const Tensors& in) { return size(in[0]); }, {x}), {6}));
  EXPECT_TRUE(throws<DTypeError>([&] { shape(x, float32); }, {"shape", "int32 or int64"}));
  EXPECT_TRUE(throws<ShapeError>([] { to_dims(zeros({1, 2}, int32)); }, {"vector"}));
}

TEST(ShapeOps, KeepKnownSizesKnown) {
  const auto flatten = function(
      [](const Tensor& x) {
        const Tensor sizes = shape(x);
        EXPECT_TRUE(sizes[0].is_symbolic());
        EXPECT_EQ(sizes[-1].item<int>(), 4);
        EXPECT_EQ(unstack(sizes)[1].item<int>(), 3);
        EXPECT_TRUE(has_values(sizes[Slice{1}], {3, 4}));
        const Tensor joined = concat({sizes[Slice{0, 2}], constant({2, 2})}, 0);
        EXPECT_EQ(reshape(x, to_dims(joined)).shape(), (Shape{kUnknown, 3, 2, 2}));
        Tensor flat = reshape(x, to_dims(stack({sizes[0], sizes[1] * sizes[2]})));
        EXPECT_EQ(flat.shape(), (Shape{kUnknown, 12}));
        return flat;
      },
      {.input_signature = {{{{kUnknown, 3, 4}, float32}}}});
  EXPECT_TRUE(is_close(flatten(counting({2, 3, 4})), counting({2, 12})));
  EXPECT_TRUE(is_close(flatten(counting({5, 3, 4})), counting({5, 12})));
}

TEST(Identity, IsAnotherTensorToATape) {
  const Tensor x = constant({3.0F});
  const Tensor y = identity(x);
  GradientTape tape;
  tape.watch(y);
  EXPECT_TRUE(has_values(tape.gradient(x * y, y), {3}));
  EXPECT_EQ(y.array().data(), x.array().data());
  check_op({.op = identity, .reference = [](double value) { return value; }, .shapes = {{}, {3}}});
}

TEST(EnsureShape, ChecksWhenTheSizesAreKnown) {
  const auto three_wide = [](const Tensors& in) {
    Tensor checked = ensure_shape(in[0], {-1, 3});
    EXPECT_EQ(checked.shape()[1], 3);
    return checked;
  };
  EXPECT_TRUE(is_close(with_unknown_sizes(three_wide, {counting({2, 3})}), counting({2, 3})));
  EXPECT_TRUE(throws<ShapeError>([&] { with_unknown_sizes(three_wide, {zeros({2, 4})}); },
                                 {"[?, 3]", "[2, 4]"}));
}

TEST(Reshape, KeepsTheOrderOfTheElements) {
  check_op({.op = [](const Tensor& x) { return reshape(x, {dim(x, 0), -1}); },
            .reference = [](const NdArray& x) { return reshaped(x, {x.shape[0], 12}); },
            .shapes = {{2, 3, 4}, {1, 12}, {0, 3, 4}}});
  check_op({.op = [](const Tensor& x) { return squeeze(expand_dims(x, -1), {0}); },
            .reference = [](const NdArray& x) { return reshaped(x, {x.shape[1], 1}); },
            .shapes = {{1, 3}, {1, 1}, {1, 0}}});
  const Tensor x = counting({1, 6, 1});
  EXPECT_EQ(squeeze(x).shape(), Shape{6});
  EXPECT_EQ(reshape(x, {2, 3}).array().data(), x.array().data());
  EXPECT_EQ(reshape(x, {1, 6, 1}).id(), x.id());
}

TEST(Reshape, RejectsShapesThatDoNotFit) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { reshape(x, {4, 2}); }, {"reshape", "[2, 3]", "[4, 2]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { reshape(x, {4, -1}); }, {"6 elements", "[4, -1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { reshape(x, {0, -1}); }, {"6 elements"}));
  EXPECT_TRUE(throws<ShapeError>([&] { reshape(x, {-1, -1}); }, {"only one"}));
  EXPECT_TRUE(throws<ShapeError>([&] { reshape(x, {-2, -3}); }, {"negative"}));
  EXPECT_TRUE(throws<ShapeError>([&] { expand_dims(x, 3); }, {"expand_dims", "axis 3"}));
  EXPECT_TRUE(throws<ShapeError>([&] { squeeze(x, {1}); }, {"squeeze", "size 3"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] { with_unknown_sizes([](const Tensors& in) { return squeeze(in[0]); }, {x[Slice{1}]}); },
      {"Name the axes"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] { with_unknown_sizes([](const Tensors& in) { return squeeze(in[0], {0}); }, {x}); },
      {"[2, 3]"}));
}

TEST(Transpose, FollowsEveryPermutation) {
  Ints perm = {0, 1, 2};
  while (std::next_permutation(perm.begin(), perm.end())) {
    check_op({.op = [&](const Tensor& x) { return transpose(x, perm); },
              .reference = [&](const NdArray& x) { return transposed(x, perm); },
              .shapes = {{2, 3, 4}, {3, 1, 2}, {2, 0, 3}},
              .dtypes = plain_dtypes()});
  }
  EXPECT_EQ(transpose(zeros({2, 3, 4})).shape(), (Shape{4, 3, 2}));
  EXPECT_EQ(transpose(zeros({2, 3, 4}), {-1, 0, 1}).shape(), (Shape{4, 2, 3}));
  EXPECT_EQ(move_axis(zeros({2, 3, 4}), 0, -1).shape(), (Shape{3, 4, 2}));
  EXPECT_EQ(transpose(strings({"a", "b", "c", "d"}, {2, 2})).to_vector<std::string>(),
            (Strings{"a", "c", "b", "d"}));
}

TEST(Transpose, HandlesPartialTilesAndSeveralWorkers) {
  const Tensor x = counting({3, 37, 19, 35});
  for (const Ints& perm : {Ints{0, 3, 1, 2}, Ints{2, 1, 0, 3}, Ints{3, 2, 1, 0}}) {
    EXPECT_TRUE(
        is_close(transpose(x, perm), transposed(NdArray::of(x), perm).to_tensor(float32), 0));
  }
}

TEST(Transpose, RejectsWhatIsNotAPermutation) {
  for (const Ints& perm : {Ints{0}, Ints{1, 1}, Ints{0, 2}, Ints{-3, 0}, Ints{0, 1, 2}}) {
    EXPECT_TRUE(throws<ShapeError>([&] { transpose(zeros({2, 3}), perm); }, {"each axis"}));
  }
}

TEST(BroadcastTo, RepeatsAlongNewAxesAndThoseOfSizeOne) {
  for (const Shape& target : {Shape{2, 3, 9}, Shape{0, 3, 9}}) {
    check_op({.op = [&](const Tensor& x) { return broadcast_to(x, target); },
              .reference =
                  [&](const NdArray& x) {
                    return tabulate(target, [&](const Ints& i) { return x.broadcast_at(i); });
                  },
              .shapes = {{}, {9}, {3, 1}, {1, 3, 9}},
              .dtypes = plain_dtypes()});
  }
  EXPECT_TRUE(throws<ShapeError>([] { broadcast_to(zeros({2}), {3}); }, {"[2]", "[3]"}));
  EXPECT_TRUE(throws<ShapeError>([] { broadcast_to(zeros({1, 2}), {2}); }, {"[1, 2]"}));
}

TEST(Tile, LaysCopiesEndToEnd) {
  check_op({.op = [](const Tensor& x) { return tile(x, {2, 3}); },
            .reference =
                [](const NdArray& x) {
                  return tabulate({2 * x.shape[0], 3 * x.shape[1]}, [&](const Ints& i) {
                    return x.at({i[0] % x.shape[0], i[1] % x.shape[1]});
                  });
                },
            .shapes = {{2, 3}, {1, 1}, {0, 2}}});
  EXPECT_EQ(tile(zeros({2}), {0}).shape(), Shape{0});
  EXPECT_TRUE(throws<ShapeError>([] { tile(zeros({2}), {1, 1}); }, {"tile", "each axis"}));
  EXPECT_TRUE(throws<ShapeError>([] { tile(zeros({1}), {-1}); }, {"negative"}));
  EXPECT_TRUE(throws<ShapeError>([] { tile(zeros({4}), {kLargestInt64}); }, {"64 bits"}));
}

TEST(Repeat, RepeatsEachElement) {
  check_op({.op = [](const Tensor& x, const Tensor& counts) { return repeat(x, counts, 1); },
            .reference =
                [](const NdArrays& in) {
                  Ints columns;
                  for (std::int64_t column = 0; column < 3; ++column) {
                    const auto count = static_cast<std::size_t>(in[1].broadcast_at({column}));
                    columns.insert(columns.end(), count, column);
                  }
                  return tabulate({2, std::ssize(columns)},
                                  [&](const Ints& i) { return in[0].at({i[0], columns[i[1]]}); });
                },
            .inputs = {{{2, 3}, scalar(2, int32)},
                       {{2, 3}, constant({2})},
                       {{2, 3}, constant({2, 0, 3})},
                       {{2, 3}, constant({0, 0, 0})}}});
  EXPECT_TRUE(is_close(repeat(counting({2, 1}), 2), constant<float>({0, 0, 1, 1})));
}

TEST(Repeat, RejectsBadCounts) {
  const Tensor x = zeros({3});
  EXPECT_TRUE(throws<ShapeError>([&] { repeat(x, -1); }, {"repeat", "negative"}));
  EXPECT_TRUE(throws<ValueError>([&] { repeat(x, constant({1, -2, 0})); }, {"-2 times"}));
  EXPECT_TRUE(throws<ShapeError>([&] { repeat(x, constant({1, 2})); }, {"one for each"}));
  EXPECT_TRUE(throws<DTypeError>([&] { repeat(x, 1.5); }, {"repeats"}));
  EXPECT_TRUE(throws<AllocationError>(
      [&] { repeat(x, constant<std::int64_t>({kLargestInt64, kLargestInt64, 3})); }, {"too many"}));
}

}  // namespace
}  // namespace tideflow::testing
