#include <cstdint>
#include <string>

#include "support/elementwise.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

// Small whole numbers, whose products are exact in any order of summation.
Tensor small_integers(const Shape& shape, std::uint64_t seed) {
  return cast(random_tensor(shape, int32, seed, {-2, 3}), float32);
}

using Product = std::function<Tensor(const Tensor& rows, const Tensor& weights)>;

// Carries `product` out of a loop whose left operand changes at each step. In float64 and eagerly,
// no tile of the packed product takes part.
void expect_packed_and_exact(const Product& product, const Shape& left, const Shape& right) {
  const auto loop = [&](const Tensor& first, const Tensor& weights) {
    const auto step = [&](const Nest& state, const Nest& /*inputs*/) -> Recurred {
      const auto [rows, last] = from_nest<std::pair<Tensor, Tensor>>(state);
      return {to_nest(std::pair(1 - rows, product(rows, weights) - last))};
    };
    const Nest start = to_nest(std::pair(first, product(first, weights)));
    return from_nest<std::pair<Tensor, Tensor>>(recur(step, start, {}, {.steps = 2}).state).second;
  };
  const Tensor first = small_integers(left, 0);
  const Tensor weights = small_integers(right, 1);
  const auto compiled = function(loop);
  SCOPED_TRACE(to_string(left) + " by " + to_string(right));
  ASSERT_TRUE(has_words(compiled.optimized_graph(first, weights), {"packed_matmul"}));
  const Tensor exact = loop(cast(first, float64), cast(weights, float64));
  EXPECT_TRUE(is_close(compiled(first, weights), cast(exact, float32), 0));
}

Tensor plain_product(const Tensor& rows, const Tensor& weights) { return matmul(rows, weights); }

TEST(PackedMatmul, EveryShapeOfTileIsExact) {
  for (const std::int64_t rows : {1, 2, 3, 5, 10, 16}) {
    for (const std::int64_t columns : {1, 16, 20, 39, 75, 137}) {
      expect_packed_and_exact(plain_product, {rows, 7}, {7, columns});
    }
  }
}

TEST(PackedMatmul, TakesTransposedWeightsAndLeadingAxes) {
  const Product product = [](const Tensor& rows, const Tensor& weights) {
    return matmul(rows, weights, {.transpose_b = true});
  };
  expect_packed_and_exact(product, {1, 21}, {70, 21});
  expect_packed_and_exact(product, {3, 19, 6}, {33, 6});
}

TEST(PackedMatmul, CarriesAnAdditionOrAnEpilogue) {
  const Product biased = [](const Tensor& rows, const Tensor& weights) {
    return matmul(rows, weights) + rows[Slice{0, 1}];
  };
  const Product summed = [](const Tensor& rows, const Tensor& weights) {
    return matmul(matmul(rows, weights) + rows, weights);
  };
  for (const std::int64_t rows : {1, 11}) {
    expect_packed_and_exact(biased, {rows, 68}, {68, 68});
    expect_packed_and_exact(summed, {rows, 68}, {68, 68});
  }
}

TEST(PackedMatmul, WorkersShareALargeOne) {
  const int saved_threads = num_threads();
  set_num_threads(3);
  expect_packed_and_exact(plain_product, {1, 1030}, {1030, 200});
  expect_packed_and_exact(plain_product, {5, 500}, {500, 260});
  set_num_threads(saved_threads);
}

}  // namespace
}  // namespace tideflow::testing
