// Ops that join, cut and pad.
#include <limits>

#include "ops/tabulate.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::testing {
namespace {

NdArray columns_of(const NdArray& x, std::int64_t begin, std::int64_t end) {
  return tabulate({x.shape[0], end - begin},
                  [&](const Ints& i) { return x.at({i[0], begin + i[1]}); });
}

TEST(Concat, JoinsAlongAnyAxis) {
  for (const std::int64_t axis : {0, 1, 2}) {
    const auto shaped = [&](std::int64_t size) {
      Ints sizes = {2, 2, 3};
      sizes[axis] = size;
      return Shape(sizes);
    };
    check_op({.op = [&](const Tensors& parts) { return concat(parts, axis - 3); },
              .reference =
                  [&](const NdArrays& parts) {
                    return tabulate(shaped(4), [&](Ints index) {
                      auto part = parts.begin();
                      while (index[axis] >= part->shape[axis]) index[axis] -= (part++)->shape[axis];
                      return part->at(index);
                    });
                  },
              .inputs = {{shaped(1), shaped(0), shaped(3)}, {shaped(4)}},
              .dtypes = plain_dtypes()});
  }
  EXPECT_EQ(concat({strings({"a"}, {1}), strings({"b", "c"}, {2})}, 0).to_vector<std::string>(),
            (Strings{"a", "b", "c"}));
}

TEST(Concat, RejectsPartsThatDoNotFit) {
  EXPECT_TRUE(throws<ShapeError>([] { concat({zeros({2, 3}), zeros({3, 3})}, 1); },
                                 {"concat", "[2, 3]", "[3, 3]", "axis 1"}));
  EXPECT_TRUE(throws<ShapeError>([] { concat({zeros({2, 3}), zeros({2})}, 1); }, {"[2]"}));
  EXPECT_TRUE(throws<DTypeError>([] { concat({zeros({2}), zeros({2}, int32)}, 0); }, {"int32"}));
  EXPECT_TRUE(throws<ShapeError>([] { concat({zeros({2})}, 1); }, {"axis 1"}));
  EXPECT_TRUE(throws<ShapeError>([] { concat({1, 2}, 0); }, {"stack"}));
  EXPECT_TRUE(throws<ValueError>([] { concat({}, 0); }, {"at least one"}));
}

TEST(Stack, AddsAnAxis) {
  check_op({.op = [](const Tensors& parts) { return stack(parts, -1); },
            .reference =
                [](const NdArrays& parts) {
                  return tabulate({parts[0].shape[0], std::ssize(parts)},
                                  [&](const Ints& i) { return parts[i[1]].at({i[0]}); });
                },
            .inputs = {{{3}, {3}}, {{2}}, {{0}, {0}}}});
  EXPECT_TRUE(is_close(stack({1, scalar(2, float64)}), constant({1.0, 2.0})));
  EXPECT_TRUE(throws<ShapeError>([] { stack({zeros({2}), zeros({3})}); }, {"stack", "[2]", "[3]"}));
}

TEST(Unstack, RemovesAnAxis) {
  check_op({.op = [](const Tensor& x) { return unstack(x, 1, 2); },
            .reference =
                [](const NdArray& x) {
                  return NdArrays{
                      tabulate({x.shape[0]}, [&](const Ints& i) { return x.at({i[0], 0}); }),
                      tabulate({x.shape[0]}, [&](const Ints& i) { return x.at({i[0], 1}); })};
                },
            .shapes = {{3, 2}, {0, 2}}});
  EXPECT_TRUE(unstack(zeros({0, 2})).empty());
  EXPECT_TRUE(throws<ShapeError>([] { unstack(zeros({2}), 0, 3); }, {"unstack", "2, not 3"}));
  EXPECT_TRUE(throws<ShapeError>([] { unstack(1.0); }, {"scalar"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] { with_unknown_sizes([](const Tensors& in) { return unstack(in[0])[0]; }, {zeros({2})}); },
      {"Give the count"}));
}

TEST(Split, CutsByCountOrBySizes) {
  check_op({.op = [](const Tensor& x) { return split(x, 2, -1); },
            .reference =
                [](const NdArray& x) { return NdArrays{columns_of(x, 0, 2), columns_of(x, 2, 4)}; },
            .shapes = {{3, 4}, {0, 4}},
            .dtypes = plain_dtypes()});
  check_op({.op = [](const Tensor& x) { return split(x, {1, -1, 2}, 1); },
            .reference =
                [](const NdArray& x) {
                  const std::int64_t end = x.shape[1];
                  return NdArrays{columns_of(x, 0, 1), columns_of(x, 1, end - 2),
                                  columns_of(x, end - 2, end)};
                },
            .shapes = {{2, 12}, {2, 3}}});
  EXPECT_EQ(split(zeros({3}), {3}).size(), 1);
  EXPECT_EQ(split(strings({"a", "b"}, {2}), 2)[1].to_vector<std::string>(), Strings{"b"});
}

TEST(Split, GivesUnusedPiecesZeroGradient) {
  const Tensor x = counting({4});
  GradientTape tape;
  tape.watch(x);
  EXPECT_TRUE(has_values(tape.gradient(split(x, {1, 2, 1})[1], x), {0, 1, 1, 0}));
}

TEST(Split, RejectsPiecesThatDoNotFit) {
  const Tensor x = zeros({5});
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, 2); }, {"split", "5 elements", "2 equal"}));
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, 0); }, {"asked for 0"}));
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, {2, 2}); }, {"5 elements", "[2, 2]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, {6, -1}); }, {"[6, -1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, {-1, -1}); }, {"only one"}));
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, {5, -2}); }, {"negative"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] { with_unknown_sizes([](const Tensors& in) { return split(in[0], 2)[0]; }, {x}); },
      {"5 elements"}));
}

TEST(SliceOp, TakesABlock) {
  check_op({.op = [](const Tensor& x) { return slice(x, {1, 2}, {2, -1}); },
            .reference =
                [](const NdArray& x) {
                  return tabulate({2, x.shape[1] - 2},
                                  [&](const Ints& i) { return x.at({i[0] + 1, i[1] + 2}); });
                },
            .shapes = {{4, 11}, {3, 3}, {3, 2}},
            .dtypes = plain_dtypes()});
}

TEST(SliceOp, RejectsABlockOutsideTheTensor) {
  const Tensor x = zeros({4});
  EXPECT_TRUE(throws<IndexError>([&] { slice(x, {2}, {3}); }, {"slice", "position 2", "[0, 4)"}));
  EXPECT_TRUE(throws<IndexError>([&] { slice(x, {-1}, {0}); }, {"position -1"}));
  EXPECT_TRUE(throws<IndexError>([&] { slice(x, {5}, {-1}); }, {"position 5"}));
  EXPECT_TRUE(throws<IndexError>([&] { slice(x, {std::numeric_limits<std::int64_t>::max()}, {2}); },
                                 {"[0, 4)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { slice(x, {0}, {-2}); }, {"negative"}));
  EXPECT_TRUE(throws<ShapeError>([&] { slice(x, {0, 0}, {1}); }, {"each axis"}));
  const auto pair_at =
      function([&](const Tensor& begin) { return slice(counting({4}), {begin}, {2}); });
  EXPECT_TRUE(has_values(pair_at(scalar(2, int32)), {2, 3}));
  EXPECT_TRUE(throws<IndexError>([&] { pair_at(scalar(3, int32)); }, {"position 3", "[0, 4)"}));
}

TEST(Reverse, FlipsTheListedAxes) {
  check_op({.op = [](const Tensor& x) { return reverse(x, {0, -1}); },
            .reference =
                [](const NdArray& x) {
                  return tabulate(x.shape, [&](const Ints& i) {
                    return x.at({x.shape[0] - 1 - i[0], i[1], x.shape[2] - 1 - i[2]});
                  });
                },
            .shapes = {{2, 2, 9}, {3, 1, 2}, {0, 2, 1}}});
  EXPECT_TRUE(throws<ShapeError>([] { reverse(zeros({2}), {0, -1}); }, {"reverse", "twice"}));
}

TEST(Roll, WrapsAround) {
  for (const std::int64_t shift : {0, 2, -1, 13}) {
    check_op({.op = [&](const Tensor& x) { return roll(x, shift, 1); },
              .reference =
                  [&](const NdArray& x) {
                    return tabulate(x.shape, [&](const Ints& i) {
                      return x.at({i[0], (i[1] - shift + 15) % 5});
                    });
                  },
              .shapes = {{2, 5}, {2, 0}}});
  }
}

TEST(Pad, SurroundsWithAConstant) {
  check_op({.op =
                [](const Tensor& x, const Tensor& value) {
                  return pad(x, {{1, 0}, {2, 1}}, {.constant_values = value});
                },
            .reference =
                [](const NdArrays& in) {
                  NdArray padded({in[0].shape[0] + 1, in[0].shape[1] + 3}, in[1].at({}));
                  for (const Ints& i : indices_of(in[0].shape)) {
                    padded.at({i[0] + 1, i[1] + 2}) = in[0].at(i);
                  }
                  return padded;
                },
            .inputs = {{{2, 3}, Input()}, {{0, 2}, Input()}}});
  EXPECT_TRUE(is_close(pad(constant({7}), {{1, 2}}), constant({0, 7, 0, 0})));
  EXPECT_EQ(pad(strings({"a"}, {1}), {{1, 0}}).to_vector<std::string>(), (Strings{"", "a"}));
}

TEST(Pad, MirrorsAtTheEdges) {
  const auto check_mirror = [](PadMode mode, const Ints& rows, const Ints& columns) {
    check_op({.op = [&](const Tensor& x) { return pad(x, {{0, 1}, {2, 2}}, {.mode = mode}); },
              .reference =
                  [&](const NdArray& x) {
                    return tabulate(
                        {3, 7}, [&](const Ints& i) { return x.at({rows[i[0]], columns[i[1]]}); });
                  },
              .shapes = {{2, 3}}});
  };
  check_mirror(PadMode::reflect, {0, 1, 0}, {2, 1, 0, 1, 2, 1, 0});
  check_mirror(PadMode::symmetric, {0, 1, 1}, {1, 0, 0, 1, 2, 2, 1});
}

TEST(Pad, RejectsBadWidths) {
  const Tensor x = zeros({3});
  const auto too_wide = [](const Tensors& in) {
    return pad(in[0], {{0, 3}}, {.mode = PadMode::reflect});
  };
  EXPECT_TRUE(throws<ShapeError>([&] { too_wide({x}); }, {"pad", "at most 2"}));
  EXPECT_TRUE(throws<ValueError>([&] { with_unknown_sizes(too_wide, {x}); }, {"[0, 3)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { pad(x, {{-1, 1}}); }, {"negative"}));
  EXPECT_TRUE(throws<ShapeError>([&] { pad(x, {}); }, {"each axis"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] { pad(x, {{1, 1}}, {.mode = PadMode::reflect, .constant_values = 1}); },
      {"constant_values"}));
}

}  // namespace
}  // namespace tideflow::testing
