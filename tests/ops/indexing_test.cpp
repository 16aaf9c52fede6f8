#include "tideflow/ops/indexing.h"

#include <algorithm>
#include <cmath>

#include "ops/tabulate.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::testing {
namespace {

Input coordinates(const std::vector<int>& values, const Shape& shape) {
  return Input(constant(values, shape)).known({shape.rank() - 1}, "it decides the result's rank");
}

NdArray gathered(const NdArray& x, const NdArray& indices, int axis, int batch_dims) {
  const int picks = indices.shape.rank() - batch_dims;
  Ints sizes(x.shape.begin(), x.shape.begin() + axis);
  sizes.insert(sizes.end(), indices.shape.begin() + batch_dims, indices.shape.end());
  sizes.insert(sizes.end(), x.shape.begin() + axis + 1, x.shape.end());
  return tabulate(sizes, [&](const Ints& i) {
    Ints pick(i.begin(), i.begin() + batch_dims);
    pick.insert(pick.end(), i.begin() + axis, i.begin() + axis + picks);
    Ints source(i.begin(), i.begin() + axis);
    source.push_back(index_at(indices, pick));
    source.insert(source.end(), i.begin() + axis + picks, i.end());
    return x.at(source);
  });
}

TEST(Gather, PicksAlongAnyAxis) {
  for (const int axis : {0, 1, 2}) {
    check_op({.op = [&](const Tensor& x, const Tensor& i) { return gather(x, i, {.axis = axis}); },
              .reference = [&](const NdArrays& in) { return gathered(in[0], in[1], axis, 0); },
              .inputs = {{{3, 3, 3}, constant({2, 0, 2, 1}, {2, 2})},
                         {{2, 2, 2}, scalar(1, int64)},
                         {{2, 0, 2}, zeros({0}, int32)}},
              .dtypes = plain_dtypes()});
  }
  EXPECT_EQ(gather(strings({"a", "b"}, {2}), constant({1, 1, 0})).to_vector<std::string>(),
            (Strings{"b", "b", "a"}));
}

TEST(Gather, GivesEachBatchEntryItsOwnIndices) {
  for (const int axis : {1, 2}) {
    check_op(
        {.op = [&](const Tensor& x,
                   const Tensor& i) { return gather(x, i, {.axis = axis, .batch_dims = 1}); },
         .reference = [&](const NdArrays& in) { return gathered(in[0], in[1], axis, 1); },
         .inputs = {{{2, 3, 3}, constant({2, 2, 1, 0}, {2, 2})}, {{2, 3, 3}, constant({0, 2})}}});
  }
  EXPECT_TRUE(
      has_values(gather(counting({2, 2}), constant({1, 0}, {2, 1}), {.batch_dims = -1}), {1, 2}));
}

TEST(Gather, SplitsLargeWorkBothWays) {
  for (const int axis : {0, 1}) {
    const Tensor table = counting({201, 201});
    const Tensor indices = random_tensor({499}, int32, 1, {0, 201});
    GradientTape tape;
    tape.watch(table);
    const Tensor rows = gather(table, indices, {.axis = axis});
    const NdArray expected = gathered(NdArray::of(table), NdArray::of(indices), axis, 0);
    EXPECT_TRUE(is_close(rows, expected.to_tensor(float32), 0));
    // Each element of the table is its own flat position.
    NdArray uses(table.shape());
    for (const double position : expected.values) ++uses.values[static_cast<std::size_t>(position)];
    EXPECT_TRUE(is_close(tape.gradient(rows, table), uses.to_tensor(float32), 0));
  }
}

TEST(Gather, NamesAnIndexOutsideTheTable) {
  const auto compiled = function([](const Tensor& x, const Tensor& i) { return gather(x, i); });
  const Tensor x = zeros({5, 2});
  EXPECT_TRUE(
      throws<IndexError>([&] { gather(x, constant({1, 5})); }, {"gather", "index 5", "[0, 5)"}));
  EXPECT_TRUE(throws<IndexError>([&] { gather(x, -1); }, {"index -1", "[0, 5)"}));
  EXPECT_TRUE(
      throws<IndexError>([&] { compiled(x, constant({7})); }, {"gather", "index 7", "[0, 5)"}));
  EXPECT_TRUE(throws<IndexError>([&] { compiled(zeros({5, 0}), constant({7})); }, {"index 7"}));
  EXPECT_TRUE(throws<IndexError>([] { gather(zeros({0}), 0); }, {"[0, 0)"}));
}

TEST(Gather, RejectsBadArguments) {
  const Tensor x = zeros({2, 3});
  const Tensor indices = zeros({2}, int32);
  EXPECT_TRUE(throws<DTypeError>([&] { gather(x, 1.0); }, {"indices", "float32"}));
  EXPECT_TRUE(throws<ShapeError>([&] { gather(x, 0, {.axis = 2}); }, {"axis 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { gather(1.0, 0); }, {"lacks"}));
  EXPECT_TRUE(throws<ShapeError>([&] { gather(x, indices, {.batch_dims = 2}); }, {"2 batch axes"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { gather(x, indices, {.axis = 0, .batch_dims = 1}); }, {"among"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { gather(x, zeros({3}, int32), {.batch_dims = 1}); }, {"differ"}));
}

TEST(SparseGradient, SumsARowThatIsGatheredTwice) {
  const Variable table(zeros({1000, 1}));
  const auto norm_of_gradient = [&](const Tensor& indices) {
    GradientTape tape;
    const std::optional<SparseRows> rows =
        tape.gradient(gather(table, indices), table).sparse_rows();
    return rows ? sqrt(reduce_sum(square(rows->values))) : Tensor();
  };
  EXPECT_TRUE(has_values(norm_of_gradient(constant({7, 7})), {2}));
  EXPECT_TRUE(has_values(function(norm_of_gradient)(constant({7, 7})), {2}));
}

TEST(SparseGradient, StaysSparseThroughAddition) {
  const Variable table(zeros({4}));
  GradientTape tape({.persistent = true});
  const Tensor sparse =
      reduce_sum(gather(table, constant({3, 1}))) + 2 * gather(table, scalar(3, int64));
  const Tensor mixed = sparse + reduce_sum(table);

  const Tensor gradient = tape.gradient(sparse, table);
  const SparseRows rows = gradient.sparse_rows().value_or(SparseRows{});
  EXPECT_EQ(rows.indices.shape(), Shape{3});
  EXPECT_TRUE(has_values(reduce_sum(square(rows.values)), {10}));
  EXPECT_TRUE(has_values(gradient, {0, 1, 0, 3}));
  EXPECT_TRUE(has_values(tape.gradient(mixed, table), {1, 2, 1, 4}));
}

TEST(GatherNd, FollowsCoordinates) {
  check_op({.op = [](const Tensor& x, const Tensor& i) { return gather_nd(x, i); },
            .reference =
                [](const NdArrays& in) {
                  return tabulate({in[1].shape[0], 2}, [&](const Ints& i) {
                    return in[0].at({index_at(in[1], {i[0], 0}), index_at(in[1], {i[0], 1}), i[1]});
                  });
                },
            .inputs = {{{2, 3, 2}, coordinates({1, 2, 0, 0, 1, 2}, {3, 2})},
                       {{2, 3, 2}, coordinates({}, {0, 2})}}});
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(has_values(gather_nd(x, constant({2, 0}, {2, 1}), 1), {2, 3}));
  EXPECT_EQ(gather_nd(x, zeros({4, 0}, int32)).shape(), (Shape{4, 2, 3}));
  EXPECT_TRUE(throws<IndexError>([&] { gather_nd(x, constant({0, 3})); },
                                 {"gather_nd", "index 3", "[0, 3)", "axis 1"}));
  EXPECT_TRUE(throws<ShapeError>([&] { gather_nd(x, constant({0, 0, 0})); }, {"3 axes"}));
  EXPECT_TRUE(throws<ShapeError>([&] { gather_nd(x, 0); }, {"last axis"}));
}

TEST(TakeAlongAxis, BroadcastsAndCountsFromTheEnd) {
  check_op({.op = [](const Tensor& x, const Tensor& i) { return take_along_axis(x, i, 0); },
            .reference =
                [](const NdArrays& in) {
                  return tabulate({2, 2}, [&](const Ints& i) {
                    const auto row = static_cast<std::int64_t>(in[1].broadcast_at(i));
                    return in[0].broadcast_at({(row + 3) % 3, i[1]});
                  });
                },
            .inputs = {{{3, 2}, constant({2, -3, -1, 1}, {2, 2})},
                       {{3, 2}, constant({1, 0}, {2, 1})},
                       {{3, 1}, constant({2, 0, 1, 1}, {2, 2})}}});
  EXPECT_TRUE(throws<IndexError>([] { take_along_axis(zeros({3}), constant({-4}), 0); },
                                 {"-4", "[-3, 3)"}));
  EXPECT_TRUE(throws<ShapeError>([] { take_along_axis(zeros({3}), 0, 0); }, {"same rank"}));
}

TEST(BooleanMask, KeepsTheTrueEntries) {
  check_op({.op = [](const Tensor& x, const Tensor& mask) { return boolean_mask(x, mask, 1); },
            .reference =
                [](const NdArrays& in) {
                  std::vector<Ints> kept = indices_of(in[1].shape);
                  std::erase_if(kept, [&](const Ints& i) { return in[1].at(i) == 0; });
                  return tabulate({2, std::ssize(kept)}, [&](const Ints& i) {
                    return in[0].at({i[0], kept[i[1]][0], kept[i[1]][1]});
                  });
                },
            .inputs = {{{2, 2, 2}, constant({true, false, true, true}, {2, 2})},
                       {{2, 1, 3}, zeros({1, 3}, boolean)}}});
}

TEST(BooleanMask, RejectsAMaskThatDoesNotFit) {
  const auto masked = [](const Tensors& in) { return boolean_mask(in[0], in[1]); };
  const Tensors too_short = {zeros({3}), ones({2}, boolean)};
  EXPECT_TRUE(throws<ShapeError>([&] { masked(too_short); }, {"boolean_mask", "[2]", "[3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { with_unknown_sizes(masked, too_short); }, {"[2]", "[3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { masked({zeros({3}), true}); }, {"one or more"}));
  EXPECT_TRUE(throws<DTypeError>([&] { masked({zeros({3}), zeros({3})}); }, {"bool"}));
}

TEST(WhereTrue, HasAsManyRowsAsTheDataSay) {
  const auto compiled = function([](const Tensor& x) { return where(x); });
  EXPECT_TRUE(is_close(compiled(constant({0.0F, 2.0F, -1.0F, 0.0F}, {2, 2})),
                       constant<std::int64_t>({0, 1, 1, 0}, {2, 2})));
  EXPECT_EQ(compiled(zeros({2, 2})).shape(), (Shape{0, 2}));
  EXPECT_EQ(compiled.trace_count(), 1);
  EXPECT_EQ(where(true).shape(), (Shape{1, 0}));
}

TEST(UniqueOp, KeepsTheOrderOfFirstAppearance) {
  const Unique words = unique(strings({"b", "a", "b", "c", "a"}, {5}));
  EXPECT_EQ(words.values.to_vector<std::string>(), (Strings{"b", "a", "c"}));
  EXPECT_TRUE(is_close(words.indices, constant({0, 1, 0, 2, 1})));
  EXPECT_TRUE(
      has_values(unique(constant({0.0, std::nan(""), -0.0, std::nan("")})).indices, {0, 1, 0, 2}));
  EXPECT_TRUE(throws<ShapeError>([] { unique(zeros({2, 2})); }, {"unique", "vector"}));

  check_op({.op =
                [](const Tensor& x) {
                  const Unique found = unique(x, int64);
                  return Tensors{found.values, found.indices};
                },
            .reference =
                [](const NdArray& x) {
                  std::vector<double> seen;
                  const NdArray places = tabulate(x.shape, [&](const Ints& i) {
                    const auto place = std::find(seen.begin(), seen.end(), x.at(i)) - seen.begin();
                    if (place == std::ssize(seen)) seen.push_back(x.at(i));
                    return static_cast<double>(place);
                  });
                  return NdArrays{NdArray::of(constant(seen)), places};
                },
            .shapes = {{0}, {1}, {500}},
            .range = {-150, 150},
            .dtypes = {int64}});
}

TEST(TensorScatter, AppliesRepeatedIndicesInOrder) {
  const auto check_scatter = [](const Op& op, double (*combine)(double old, double update)) {
    check_op({.op = op,
              .reference =
                  [&](const NdArrays& in) {
                    NdArray result = in[0];
                    for (const Ints& i : indices_of(in[2].shape)) {
                      double& place =
                          result.at({index_at(in[1], {i[0], 0}), index_at(in[1], {i[0], 1}), i[1]});
                      place = combine(place, in[2].at(i));
                    }
                    return result;
                  },
              .inputs = {{{2, 3, 2}, coordinates({1, 2, 0, 0, 1, 2}, {3, 2}), {3, 2}},
                         {{2, 1, 2}, coordinates({}, {0, 2}), {0, 2}}},
              .range = {-20, 20},
              .dtypes = {float32, float64, int32, int64}});
  };
  check_scatter(tensor_scatter_nd_update, [](double /*old*/, double update) { return update; });
  check_scatter(tensor_scatter_nd_add, [](double old, double update) { return old + update; });
  check_scatter(tensor_scatter_nd_sub, [](double old, double update) { return old - update; });
  check_scatter(tensor_scatter_nd_max,
                [](double old, double update) { return std::max(old, update); });
  check_scatter(tensor_scatter_nd_min,
                [](double old, double update) { return std::min(old, update); });
}

TEST(TensorScatter, LeavesItsInputAlone) {
  const Tensor words = strings({"a", "b"}, {2});
  EXPECT_EQ(
      tensor_scatter_nd_update(words, constant({1}), strings({"c"}, {})).to_vector<std::string>(),
      (Strings{"a", "c"}));
  EXPECT_EQ(words.to_vector<std::string>(), (Strings{"a", "b"}));
}

TEST(TensorScatter, KeepsANaN) {
  const double nan = std::nan("");
  EXPECT_TRUE(has_values(
      tensor_scatter_nd_max(constant({nan, 1.0}), constant({0, 1}, {2, 1}), constant({1.0, nan})),
      {nan, nan}));
}

TEST(ScatterNd, AddsIntoZeros) {
  const Tensor indices = constant({2, 0, 2}, {3, 1});
  EXPECT_TRUE(is_close(scatter_nd(indices, constant({1, 2, 3}), {4}), constant({2, 0, 4, 0})));
  EXPECT_TRUE(is_close(scatter_nd(indices, constant({true, false, false}), {3}),
                       constant({false, false, true})));
  EXPECT_TRUE(throws<IndexError>([&] { scatter_nd(indices, zeros({3}), {2}); },
                                 {"scatter_nd", "index 2", "[0, 2)"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { scatter_nd(indices, zeros({2}), {4}); }, {"updates", "[3]", "[2]"}));
  EXPECT_TRUE(throws<DTypeError>(
      [&] { tensor_scatter_nd_add(zeros({4}), indices, zeros({3}, int32)); }, {"int32"}));
}

}  // namespace
}  // namespace tideflow::testing
