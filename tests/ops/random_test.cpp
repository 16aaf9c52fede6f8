#include "tideflow/ops/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/check_op.h"
#include "support/elementwise.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::testing {
namespace {

constexpr std::int64_t kDraws = 20001;

Tensor key(std::int64_t a = 7, std::int64_t b = 3) { return constant({a, b}); }

double normal_below(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// Kolmogorov and Smirnov's test, which a right sampler fails for one key in a thousand.
void expect_distribution(const Tensor& draws, double (*probability_below)(double)) {
  std::vector<double> x = draws.to_vector<double>();
  std::sort(x.begin(), x.end());
  const auto count = static_cast<double>(x.size());
  double distance = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    distance =
        std::max(distance, std::abs(probability_below(x[i]) - static_cast<double>(i) / count));
  }
  EXPECT_LT(distance * std::sqrt(count), 1.95);
}

/// The draws are 0, 1 and so on, each within four standard deviations of its expected count.
void expect_frequencies(const std::vector<double>& draws,
                        const std::vector<double>& probabilities) {
  const auto count = static_cast<double>(draws.size());
  std::vector<double> seen(probabilities.size());
  for (const double draw : draws) ++seen.at(static_cast<std::size_t>(draw));
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const double p = probabilities[i];
    EXPECT_NEAR(seen[i], count * p, 4 * std::sqrt(count * p * (1 - p))) << "of " << i;
  }
}

TEST(RandomUniform, ComesFromPhilox) {
  // Philox 4x32-10's published answer for a key and a counter of zeros.
  const Tensor bits = random::stateless_uniform({4}, key(0, 0)) * 0x1p24;
  EXPECT_TRUE(has_values(bits, {0x6627e8, 0xe169c5, 0xbc57ac, 0x9b00db}, 0));
}

TEST(RandomFloats, FollowTheirDistributions) {
  for (const DType dtype : {float32, float64}) {
    const Tensor unit = random::stateless_uniform({kDraws}, key(), {.dtype = dtype});
    EXPECT_EQ(unit.spec(), (TensorSpec{{kDraws}, dtype}));
    expect_distribution(unit, [](double x) { return x; });
    expect_distribution(random::stateless_uniform({kDraws}, key(), {-3, 5, dtype}),
                        [](double x) { return (x + 3) / 8; });
    expect_distribution(random::stateless_normal({kDraws}, key(), {1, 2, dtype}),
                        [](double x) { return normal_below((x - 1) / 2); });

    const Tensor truncated = random::stateless_truncated_normal({kDraws}, key(), {.dtype = dtype});
    expect_distribution(truncated, [](double x) {
      return (normal_below(x) - normal_below(-2)) / (normal_below(2) - normal_below(-2));
    });
    EXPECT_THAT(abs(truncated).to_vector<double>(), ::testing::Each(::testing::Lt(2)));
  }
}

TEST(RandomNormal, IsUncorrelatedBetweenNeighboursAndBetweenKeys) {
  const Tensor x = random::stateless_normal({kDraws}, key());
  for (const Tensor& other :
       {roll(x, 1, 0), roll(x, 1024, 0), random::stateless_normal({kDraws}, key(8, 3)),
        random::stateless_normal({kDraws}, key(7, 4))}) {
    const std::vector<double> products = (x * other).to_vector<double>();
    EXPECT_NEAR(std::accumulate(products.begin(), products.end(), 0.0), 0, 4 * std::sqrt(kDraws));
  }
}

TEST(RandomIntegers, AreEvenOverAnyRange) {
  const Tensor small = random::stateless_uniform({kDraws}, key(), {-2, 3, int32});
  EXPECT_EQ(small.dtype(), int32);
  expect_frequencies((small + 2).to_vector<double>(), {0.2, 0.2, 0.2, 0.2, 0.2});
  constexpr std::int64_t kLimit = std::int64_t{3} << 61;
  expect_distribution(random::stateless_uniform({kDraws}, key(), {-kLimit, kLimit, int64}),
                      [](double x) { return (x / 0x3p61 + 1) / 2; });
}

TEST(RandomDraws, DependOnlyOnTheKeyAndThePosition) {
  const std::vector<std::function<Tensor(std::int64_t)>> samplers = {
      [](std::int64_t n) { return random::stateless_uniform({n}, key()); },
      [](std::int64_t n) { return random::stateless_uniform({n}, key(), {0, 99, int64}); },
      [](std::int64_t n) { return random::stateless_normal({n}, key(), {.dtype = float64}); },
      [](std::int64_t n) { return random::stateless_truncated_normal({n}, key()); },
      [](std::int64_t n) { return stateless_dropout(ones({n}), 0.5, key()); }};
  const int threads = num_threads();
  for (const auto& draw : samplers) {
    set_num_threads(1);
    const Tensor alone = draw(30001);
    set_num_threads(3);
    EXPECT_TRUE(identical(draw(30001).array(), alone.array()));
    for (const std::int64_t n : {0, 1, 7, 1029}) {
      EXPECT_TRUE(identical(draw(n).array(), slice(alone, {0}, {n}).array()));
    }
  }
  set_num_threads(threads);
  EXPECT_TRUE(is_close(random::stateless_uniform({5}, constant({7, 3})), samplers[0](5), 0));
}

TEST(RandomNormal, IsDifferentiableInItsParameters) {
  const auto draw = [](const Tensor& mean, const Tensor& stddev) {
    return random::stateless_normal(dims(mean), key(), {mean, stddev, float64});
  };
  const NdArray noise = NdArray::of(draw(zeros({2, 3}, float64), 1));
  check_op({.op = draw,
            .reference =
                [&](const NdArrays& in) {
                  NdArray x = in[0];
                  for (const Ints& i : indices_of(x.shape))
                    x.at(i) += noise.at(i) * in[1].broadcast_at(i);
                  return x;
                },
            .inputs = {{{2, 3}, {3}}},
            .dtypes = {float64}});
}

TEST(Categorical, FollowsTheSoftmaxOfEachRow) {
  const Tensor logits = log(constant<float>({1, 0, 2, 5, 0, 1, 1, 0}, {2, 4})) + 500;
  const Tensor draws = random::stateless_categorical(logits, kDraws, key(), int32);
  ASSERT_EQ(draws.spec(), (TensorSpec{{2, kDraws}, int32}));
  expect_frequencies(unstack(draws)[0].to_vector<double>(), {0.125, 0, 0.25, 0.625});
  expect_frequencies(unstack(draws)[1].to_vector<double>(), {0, 0.5, 0.5, 0});
}

TEST(Shuffle, MovesWholeRowsIntoEveryOrderEqually) {
  const Tensor rows = constant({0, 10, 1, 11, 2, 12}, {3, 2});
  std::vector<double> orders;
  for (std::int64_t i = 0; i < 600; ++i) {
    const std::vector<int> x = random::stateless_shuffle(rows, key(1, i)).to_vector<int>();
    ASSERT_THAT((std::vector{x[0], x[2], x[4]}), ::testing::UnorderedElementsAre(0, 1, 2));
    ASSERT_THAT((std::vector{x[1] - x[0], x[3] - x[2], x[5] - x[4]}), ::testing::Each(10));
    orders.push_back(2 * x[0] + (x[2] < x[4] ? 0 : 1));
  }
  expect_frequencies(orders, std::vector<double>(6, 1.0 / 6));
  EXPECT_TRUE(has_values(random::shuffle(scalar(4, int32)), {4}));
  EXPECT_EQ(random::shuffle(zeros({0, 2})).shape(), Shape({0, 2}));
}

TEST(Dropout, DropsAtItsRateAndScalesTheRest) {
  const std::vector<double> x = stateless_dropout(ones({kDraws}), 0.75, key()).to_vector<double>();
  expect_frequencies(x, {0.75, 0, 0, 0, 0.25});
  EXPECT_TRUE(is_close(dropout(ones({999}), scalar(0, float32)), ones({999}), 0));
  EXPECT_THAT(stateless_dropout(fill({50}, kInfinity), 0.5, key()).to_vector<float>(),
              ::testing::Each(::testing::AnyOf(0, kInfinity)));
}

TEST(Dropout, UsesOneMaskForwardsAndBackwards) {
  const auto drop = [](const Tensor& x) { return stateless_dropout(x, 0.25, key()); };
  check_op({.op = drop,
            .reference =
                [&](NdArray x) {
                  const NdArray mask = NdArray::of(drop(ones(x.shape)));
                  for (const Ints& i : indices_of(x.shape))
                    x.at(i) *= mask.at(i) == 0 ? 0 : 1 / 0.75;
                  return x;
                },
            .shapes = {{}, {0}, {3, 67}}});
}

TEST(Dropout, SharesItsMaskAlongTheNoiseShape) {
  const Tensors columns =
      unstack(stateless_dropout(ones({40, 3}), 0.5, key(), {.noise_shape = Dims{40, 1}}), 1);
  EXPECT_THAT(columns[0].to_vector<float>(), ::testing::IsSupersetOf({0, 2}));
  EXPECT_TRUE(is_close(columns[1], columns[0], 0));
  EXPECT_TRUE(is_close(columns[2], columns[0], 0));
}

TEST(RandomDraws, NameWhatIsWrong) {
  const Tensor x = ones({2, 2});
  EXPECT_TRUE(throws<ValueError>([&] { dropout(x, 1); }, {"dropout", "[0, 1)", "is 1"}));
  EXPECT_TRUE(throws<ValueError>([&] { dropout(x, -0.5); }, {"dropout", "-0.5"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { dropout(x, 0.5, {Dims{3, 2, 2}}); }, {"dropout", "[3, 2, 2]"}));
  EXPECT_TRUE(throws<DTypeError>([] { dropout(constant({1}), 0.5); }, {"dropout", "int32"}));
  EXPECT_TRUE(throws<ValueError>([] { random::uniform({1}, {.dtype = int32}); }, {"maxval"}));
  EXPECT_TRUE(throws<ValueError>([] { random::uniform({1}, {5, 5, int32}); }, {"5 and 5"}));
  EXPECT_TRUE(
      throws<DTypeError>([] { random::normal({1}, {.dtype = int32}); }, {"normal", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([] { random::normal({1}, {.mean = constant({1.0})}); },
                                 {"mean", "float64"}));
  EXPECT_TRUE(throws<ShapeError>([] { random::normal({-1}); }, {"normal", "-1"}));
  EXPECT_TRUE(
      throws<ShapeError>([] { random::stateless_normal({1}, constant({1})); }, {"key", "[2]"}));
  EXPECT_TRUE(throws<ShapeError>([] { random::categorical(ones({2, 0}), 1); }, {"one class"}));
  EXPECT_TRUE(
      throws<ValueError>([] { random::categorical(fill({1, 2}, -kInfinity), 1); }, {"a row"}));
  EXPECT_THROW(random::uniform({1'000'000'000, 1'000'000}), AllocationError);
}

TEST(RandomDraws, AWatchedMeanOfZeroGetsItsGradient) {
  const auto draw = [](const Tensor& mean) {
    return reduce_sum(random::stateless_normal({3}, key(), {.mean = mean}));
  };
  EXPECT_TRUE(has_values(gradient_at(draw, 0.0), {3}));
}

TEST(RandomDraws, SplitKeysKeepTheirDtype) {
  EXPECT_EQ(random::split_key(key(), 3).spec(), (TensorSpec{{3, 2}, int64}));
  EXPECT_EQ(random::split_key(constant({7, 3})).spec(), (TensorSpec{{2, 2}, int32}));
}

}  // namespace
}  // namespace tideflow::testing
