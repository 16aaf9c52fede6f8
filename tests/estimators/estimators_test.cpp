#include "support/expect.h"
#include "tideflow/estimators/elm.h"
#include "tideflow/estimators/kmeans.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/sorting.h"

namespace tideflow::testing {
namespace {

using estimators::ExtremeLearningMachine;
using estimators::KMeans;

Tensor four_points() { return constant({0.0F, 2.0F, 10.0F, 12.0F}, {4, 1}); }

/// 5,000 points in turn around (0, 0), (10, 10) ... (40, 40).
Tensor five_blobs() {
  return random::normal({5000, 2}, {}, RandomStream(0)) +
         10 * expand_dims(cast(range(5000) % 5, float32), 1);
}

TEST(KMeans, FindsTwoPairsFromAnyStartAndFarFromTheOrigin) {
  for (std::int64_t seed = 0; seed < 8; ++seed) {
    const double offset = seed % 2 == 0 ? 0 : 1e6;
    KMeans kmeans({.num_clusters = 2, .seed = seed});
    EXPECT_EQ(kmeans.fit(four_points() + offset), 4);
    EXPECT_TRUE(has_values(sort(kmeans.centers(), 0) - offset, {1, 11}));
  }
}

TEST(KMeans, PredictsAndMeasures) {
  KMeans kmeans({.num_clusters = 2, .initial_centers = constant({0.0F, 2.0F}, {2, 1})});
  kmeans.fit(four_points());
  const Tensor others = constant({5.0F, 7.0F}, {2, 1});
  EXPECT_TRUE(has_values(kmeans.predict(others), {0, 1}));
  EXPECT_TRUE(has_values(kmeans(others), {16, 36, 36, 16}));
  EXPECT_EQ(kmeans.loss(others), 32);

  KMeans restored({.num_clusters = 2});
  restored.set_state(kmeans.state());
  EXPECT_TRUE(has_values(restored.predict(others), {0, 1}));
}

TEST(KMeans, FindsBlobsInFullPassesInMiniBatchesAndInAStream) {
  const Tensor points = five_blobs();
  KMeans whole({.num_clusters = 5, .restarts = 2, .seed = 1});
  KMeans batched({.num_clusters = 5, .batch_size = 500, .seed = 1});
  KMeans streamed({.num_clusters = 5, .seed = 1});
  whole.fit(points);
  batched.fit(points);
  for (const Tensor& part : split(points, 10)) streamed.partial_fit(part);
  for (const KMeans* kmeans : {&whole, &batched, &streamed}) {
    EXPECT_TRUE(
        has_values(sort(kmeans->centers(), 0), {0, 0, 10, 10, 20, 20, 30, 30, 40, 40}, 0.1));
  }
}

TEST(KMeans, TheCosineIgnoresLengths) {
  KMeans kmeans({.num_clusters = 2, .distance = estimators::Distance::cosine, .seed = 0});
  const double loss = kmeans.fit(constant<float>({4, 3, 400, -300, -1, 0, -90, 0}, {4, 2}));
  EXPECT_NEAR(loss, 2 * (1 - 0.8), 1e-6);
  EXPECT_TRUE(has_values(sort(kmeans.centers(), 0), {-1, 0, 1, 0}));
}

TEST(KMeans, AnEmptyClusterMovesToTheFarthestPoint) {
  KMeans kmeans({.num_clusters = 2, .initial_centers = constant({0.0F, 500.0F}, {2, 1})});
  EXPECT_EQ(kmeans.fit(four_points()), 4);
}

TEST(KMeans, NamesWhatIsWrong) {
  KMeans kmeans({.num_clusters = 3});
  EXPECT_TRUE(throws<StateError>([&] { kmeans.predict(four_points()); }, {"fit"}));
  EXPECT_TRUE(throws<ValueError>([&] { kmeans.fit(ones({9, 1})); }, {"3 clusters", "only 1"}));
  EXPECT_TRUE(throws<ValueError>([&] { kmeans.fit(1 / (four_points() - 10)); }, {"row 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { kmeans.fit(ones({9, 2})); }, {"1 features", "[9, 2]"}));
  EXPECT_TRUE(throws<ValueError>([] { KMeans({.num_clusters = 0}); }, {"num_clusters"}));
}

TEST(KMeans, PredictsNothingForANan) {
  KMeans model({.num_clusters = 2, .seed = 0});
  model.fit(four_points());
  EXPECT_TRUE(throws<ValueError>([&] { model.predict(four_points() * kNan); }, {"row 0", "NaN"}));
}

TEST(ExtremeLearningMachine, LearnsWhatNoLineSeparates) {
  const Tensor x = random::normal({1200, 2}, {}, RandomStream(0));
  const Tensors labels = split(cast(reduce_prod(x, 1) > 0, int64), 2);
  const Tensors features = split(x * constant({1000.0F, 0.01F}) + 50, 2);
  ExtremeLearningMachine machine({.hidden_units = 40, .num_classes = 2, .seed = 0});
  machine.fit(features[0], labels[0]);
  EXPECT_GT(reduce_mean(cast(machine.predict(features[1]) == labels[1], float32)).item(), 0.85);
}

TEST(ExtremeLearningMachine, InterpolatesWithoutAPenaltyAndAddsExamples) {
  const Tensor x = cast(four_points(), float64);
  const Tensor y = constant({3.0, -1.0, 4.0, 1.5});
  ExtremeLearningMachine machine({.hidden_units = 20, .l2 = 0, .seed = 0});
  machine.partial_fit(x[Slice{1, 3}], y[Slice{1, 3}]);
  machine.partial_fit(gather(x, constant({0, 3})), gather(y, constant({0, 3})));
  EXPECT_TRUE(has_values(machine.predict(x), {3, -1, 4, 1.5}));
  machine.fit(x, -y);
  EXPECT_TRUE(has_values(machine.predict(x), {-3, 1, -4, -1.5}));
}

TEST(ExtremeLearningMachine, NamesWhatIsWrong) {
  ExtremeLearningMachine machine({.hidden_units = 4, .num_classes = 2});
  const Tensor x = four_points();
  EXPECT_TRUE(throws<IndexError>([&] { machine.fit(x, constant({0, 1, 2, 1})); }, {"2", "[0, 2)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { machine.fit(x, constant({0, 1})); }, {"4 examples"}));
  EXPECT_TRUE(throws<StateError>([&] { machine.predict(x); }, {"fit"}));
  machine.fit(x, constant({0, 1, 0, 1}));
  EXPECT_TRUE(throws<ValueError>([&] { machine.predict(x * kNan); }, {"row 0", "NaN"}));
}

}  // namespace
}  // namespace tideflow::testing
