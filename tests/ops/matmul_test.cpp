#include "tideflow/ops/matmul.h"

#include <cstdint>
#include <limits>
#include <vector>

#include "support/check_op.h"
#include "support/products.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

const std::vector<MatmulOptions> kLayouts = {
    {false, false}, {false, true}, {true, false}, {true, true}};

/// [batch..., rows, columns], or its transpose.
Shape matrices(Ints batch, std::int64_t rows, std::int64_t columns, bool transposed) {
  batch.push_back(transposed ? columns : rows);
  batch.push_back(transposed ? rows : columns);
  return batch;
}

/// Where the matrix that broadcasts to this index of the batch starts.
const double* matrix_at(const NdArray& x, const Ints& index) {
  std::int64_t matrix = 0;
  const int batch_rank = x.shape.rank() - 2;
  for (int axis = 0; axis < batch_rank; ++axis) {
    matrix = matrix * x.shape[axis] + index[index.size() - batch_rank + axis] % x.shape[axis];
  }
  return x.values.data() + matrix * x.shape[-2] * x.shape[-1];
}

NdArray slow_matmul(const NdArray& a, const NdArray& b, MatmulOptions options) {
  const std::int64_t m = a.shape[options.transpose_a ? -1 : -2];
  const std::int64_t depth = a.shape[options.transpose_a ? -2 : -1];
  const std::int64_t n = b.shape[options.transpose_b ? -2 : -1];
  const Shape batch = broadcast_shapes(Ints(a.shape.begin(), a.shape.end() - 2),
                                       Ints(b.shape.begin(), b.shape.end() - 2));
  NdArray result(matrices(batch.sizes(), m, n, false));
  double* next = result.values.data();
  for (const Ints& index : indices_of(batch)) {
    const double* left = matrix_at(a, index);
    const double* right = matrix_at(b, index);
    for (std::int64_t i = 0; i < m; ++i) {
      for (std::int64_t j = 0; j < n; ++j, ++next) {
        for (std::int64_t k = 0; k < depth; ++k) {
          *next += left[options.transpose_a ? k * m + i : i * depth + k] *
                   right[options.transpose_b ? j * depth + k : k * n + j];
        }
      }
    }
  }
  return result;
}

struct Sizes {
  std::int64_t m;
  std::int64_t k;
  std::int64_t n;
  Ints a_batch{};
  Ints b_batch{};

  Shape a(MatmulOptions options) const { return matrices(a_batch, m, k, options.transpose_a); }
  Shape b(MatmulOptions options) const { return matrices(b_batch, k, n, options.transpose_b); }
};

::testing::AssertionResult is_exact(const Sizes& sizes, MatmulOptions options,
                                    DType dtype = float32) {
  const Tensor a = small_integers(sizes.a(options), dtype, 1);
  const Tensor b = small_integers(sizes.b(options), dtype, 2);
  const NdArray expected = slow_matmul(NdArray::of(a), NdArray::of(b), options);
  return equals_on_any_threads([&] { return matmul(a, b, options); }, expected.to_tensor(dtype))
         << " from " << to_string(a.spec()) << " and " << to_string(b.spec()) << ", transposed "
         << options.transpose_a << options.transpose_b;
}

// One for each way of blocking a product, or of sharing it among workers.
const std::vector<Sizes> kLargeSizes = {
    {100, 130, 100},             // columns shared
    {500, 40, 70},               // rows shared
    {20, 300, 500},              // several blocks of columns
    {7, 700, 800},               // the same, deep enough to be fetched ahead
    {400, 530, 17},              // several blocks of depth and of rows
    {101, 520, 70},              // a right side read in place, up to its ragged end
    {512, 9, 70},                // a transposed left side copied
    {9, 9000, 10},               // depth shared
    {1, 20000, 1},               // a long dot product
    {1, 70, 9000},               // a row of several strips
    {9000, 70, 1},               // a column of several strips
    {300, 1, 300},               // an outer product
    {40, 30, 70, {7}, {7}},      // batch shared
    {90, 60, 90, {3}, {3}},      // batch, and each of its matrices, shared
    {3, 5, 2, {9, 100}, {100}},  // many matrices to a strip
    {16, 128, 1, {64}, {64}},    // many columns to a strip
    {50, 40, 60, {4, 3}, {}},    // one right operand for all
};

TEST(Matmul, MultipliesLiterals) {
  const Tensor a = constant<float>({1, 2, 3, 4, 5, 6}, {2, 3});
  EXPECT_TRUE(has_values(matmul(a, constant<float>({1, 0, 0, 1, 1, 1}, {3, 2})), {4, 5, 10, 11}));
  EXPECT_TRUE(has_values(matmul(a, a, {.transpose_b = true}), {14, 32, 32, 77}));
}

TEST(Matmul, MatchesItsDefinition) {
  const std::vector<Sizes> all_sizes = {{3, 4, 5},
                                        {1, 3, 1},
                                        {0, 2, 3},
                                        {2, 0, 3},
                                        {2, 3, 4, {2}, {2}},
                                        {2, 3, 2, {2, 3}, {}},
                                        {2, 3, 2, {}, {3}},
                                        {2, 2, 3, {2, 1}, {3}},
                                        {2, 3, 2, {2}, {1, 1}},
                                        {2, 3, 2, {0}, {}}};
  for (const MatmulOptions options : kLayouts) {
    for (const Sizes& sizes : all_sizes) {
      check_op({.op = [=](const Tensor& a, const Tensor& b) { return matmul(a, b, options); },
                .reference = [=](const NdArrays& in) { return slow_matmul(in[0], in[1], options); },
                .inputs = {{sizes.a(options), sizes.b(options)}}});
    }
  }
}

TEST(Matmul, IsExactAtEveryEdgeOfATile) {
  for (const MatmulOptions options : kLayouts) {
    for (const std::int64_t m : {1, 2, 3, 4, 5, 6, 7, 11, 13}) {
      for (const std::int64_t n : {1, 3, 8, 10, 16, 24, 33, 48, 63, 64, 100, 131}) {
        for (const std::int64_t k : {1, 4, 19}) ASSERT_TRUE(is_exact({m, k, n}, options));
      }
    }
  }
}

TEST(Matmul, IsExactInBlocksAndOnThreads) {
  for (const MatmulOptions options : kLayouts) {
    for (const Sizes& sizes : kLargeSizes) EXPECT_TRUE(is_exact(sizes, options));
  }
}

TEST(Matmul, IsExactInOtherDtypes) {
  for (const DType dtype : {float64, int32, int64}) {
    for (const Sizes& sizes :
         std::vector<Sizes>{{13, 7, 37}, {1, 300, 5}, {5, 300, 1}, {30, 530, 40}, {9, 9000, 10}}) {
      EXPECT_TRUE(is_exact(sizes, {}, dtype));
      EXPECT_TRUE(is_exact(sizes, {true, true}, dtype));
    }
  }
}

TEST(Matmul, IntegersWrapAround) {
  const Tensor large =
      constant<std::int32_t>({std::numeric_limits<std::int32_t>::max(), 1}, {1, 2});
  EXPECT_TRUE(has_values(matmul(large, constant({2, 5}, {2, 1})), {3}));
  const Tensor bytes = constant<std::uint8_t>({200, 100, 1, 2}, {2, 2});
  EXPECT_TRUE(has_values(matmul(bytes, bytes), {40100 % 256, 20200 % 256, 202, 104}));
}

TEST(Matmul, ANanReachesOnlyItsOwnRow) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(
      has_values(matmul(constant<float>({nan, 1, 2, 3}, {2, 2}), eye(2)), {nan, nan, 2, 3}));
}

TEST(Matmul, AnEpilogueChangesNoNumber) {
  std::vector<Sizes> all_sizes = kLargeSizes;
  all_sizes.insert(all_sizes.end(), {{7, 5, 10}, {1, 1, 1}, {4, 0, 3}, {32, 32, 1}});
  for (const MatmulOptions options : {MatmulOptions{}, MatmulOptions{true, true}}) {
    for (const Sizes& sizes : all_sizes) {
      EXPECT_TRUE(carries_an_epilogue(
          "matmul", [=](const Tensor& a, const Tensor& b) { return matmul(a, b, options); },
          sizes.a(options), sizes.b(options)));
    }
  }
}

TEST(Matmul, AnEpilogueDoesNotOverwriteAnOperand) {
  const auto body = [](const Tensor& x) {
    const Tensor doubled = x + x;
    return matmul(matmul(doubled, doubled, {.transpose_a = true}) - doubled, x);
  };
  const Tensor x = small_integers({600, 600}, float32, 1);
  EXPECT_TRUE(is_close(function(body)(x), body(x), 0));
}

TEST(Matmul, SaysWhatDoesNotFit) {
  EXPECT_TRUE(throws<ShapeError>(
      [] { matmul(zeros({32, 7, 64}), zeros({448, 10})); },
      {"matmul", "float32[32, 7, 64]", "float32[448, 10]", "64 columns", "448 rows"}));
  EXPECT_TRUE(
      throws<ShapeError>([] { matmul(zeros({2, 3}), zeros({3, 2}), {.transpose_b = true}); },
                         {"(transposed)", "3 columns", "2 rows"}));
  EXPECT_TRUE(
      throws<ShapeError>([] { matmul(zeros({3, 3}), zeros({3})); }, {"two axes", "matvec"}));
  EXPECT_TRUE(throws<ShapeError>([] { matmul(zeros({2, 1, 1}), zeros({3, 1, 1})); },
                                 {"batch", "[2]", "[3]"}));
  EXPECT_TRUE(throws<DTypeError>([] { matmul(zeros({1, 1}), zeros({1, 1}, float64)); },
                                 {"float32", "float64"}));
  EXPECT_TRUE(throws<DTypeError>([] { matmul(zeros({1, 1}, boolean), zeros({1, 1}, boolean)); },
                                 {"numbers"}));
}

TEST(Matvec, MatchesItsDefinition) {
  for (const bool transposed : {false, true}) {
    check_op({.op = [=](const Tensor& a, const Tensor& b) { return matvec(a, b, {transposed}); },
              .reference =
                  [=](const NdArrays& in) {
                    Ints sizes = in[1].shape.sizes();
                    sizes.push_back(1);
                    NdArray column = in[1];
                    column.shape = sizes;
                    NdArray result = slow_matmul(in[0], column, {.transpose_a = transposed});
                    result.shape = Ints(result.shape.begin(), result.shape.end() - 1);
                    return result;
                  },
              .inputs = {{matrices({}, 2, 3, transposed), Shape{3}},
                         {matrices({4}, 2, 3, transposed), Shape{2, 1, 3}}}});
  }
  EXPECT_TRUE(throws<ShapeError>([] { matvec(zeros({3}), zeros({3})); }, {"matvec", "matrices"}));
  EXPECT_TRUE(throws<ShapeError>([] { matvec(zeros({2, 3}), zeros({4})); }, {"matvec", "3", "4"}));
}

}  // namespace
}  // namespace tideflow::testing
