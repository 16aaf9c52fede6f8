#include "tideflow/data/regrouping.h"

#include <algorithm>
#include <tuple>

#include "support/expect.h"
#include "tideflow/control/loops.h"
#include "tideflow/data/mixing.h"
#include "tideflow/data/subsets.h"
#include "tideflow/data/traced_pass.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/function.h"

namespace tideflow::data {
namespace {

Ints numbers_given_by(const Dataset& dataset) {
  Ints numbers;
  for (const Nest& element : dataset) numbers.push_back(element.tensor().item<std::int64_t>());
  return numbers;
}

Dataset dataset_of_numbers(const Ints& numbers) {
  return Dataset::from_tensor_slices(constant(numbers));
}

TEST(Regrouping, ScanStartsAfreshInEachPass) {
  const Dataset sums =
      scan(dataset_of_numbers({1, 2, 3}), scalar(0, int64),
           [](const Tensor& sum, const Tensor& x) { return Tensors{sum + x, sum + x}; });
  EXPECT_EQ(numbers_given_by(sums.repeat(2)), (Ints{1, 3, 6, 1, 3, 6}));
}

TEST(Regrouping, UniqueKeepsTheFirstOfEach) {
  EXPECT_EQ(numbers_given_by(unique(dataset_of_numbers({3, 1, 3, 2, 1}))), (Ints{3, 1, 2}));
}

TEST(Mixing, FollowsTheChoicesUntilADatasetRunsOut) {
  const std::vector<Dataset> parts = {dataset_of_numbers({1}), dataset_of_numbers({10, 20, 30})};
  const Dataset choices = dataset_of_numbers({1, 0, 1, 0, 1});
  EXPECT_EQ(numbers_given_by(choose_from_datasets(parts, choices)), (Ints{10, 1, 20}));
  EXPECT_EQ(numbers_given_by(choose_from_datasets(parts, choices, false)), (Ints{10, 1, 20, 30}));
}

TEST(Mixing, SamplesInProportionToTheWeights) {
  const Dataset mixed =
      sample_from_datasets({dataset_of_numbers({0}).repeat(), dataset_of_numbers({1}).repeat()},
                           {.weights = {1, 3}, .seed = 0});
  EXPECT_NEAR(std::ranges::count(numbers_given_by(mixed.take(400)), 1), 300, 35);
}

TEST(TracedPass, ReadsTheWholeDatasetAtEachCall) {
  const Dataset numbers = dataset_of_numbers({1, 2, 3});
  const auto add_all = function([&](const Tensor& start) {
    const TracedPass pass(numbers);
    return std::get<0>(
        while_loop([&](const Tensor& /*sum*/) { return pass.advance(); },
                   [&](const Tensor& sum) { return std::tuple(sum + pass.element().tensor()); },
                   std::tuple(start)));
  });
  EXPECT_TRUE(testing::has_values(add_all(scalar(0, int64)), {6}));
  EXPECT_TRUE(testing::has_values(add_all(scalar(10, int64)), {16}));
}

TEST(Subsets, WindowsComeWithTheTargetsAtTheirStarts) {
  const Tensor series = constant(Ints{0, 1, 2, 3, 4, 5});
  const TimeseriesOptions options{.sequence_length = 2, .sequence_stride = 2, .sampling_rate = 3};
  const Nest batch = timeseries_dataset_from_array(series, -series, options).get_single_element();
  EXPECT_EQ(batch.at(0).tensor().to_vector<std::int64_t>(), (Ints{0, 3, 2, 5}));
  EXPECT_EQ(batch.at(1).tensor().to_vector<std::int64_t>(), (Ints{0, -2}));
  EXPECT_TRUE(testing::throws<ValueError>(
      [&] { timeseries_dataset_from_array(series, {}, {.sequence_length = 2, .end_index = 7}); },
      {"6 rows"}));
}

TEST(Subsets, ASplitTakesFromBothEnds) {
  const auto [left, right] = split_dataset(Dataset::range(5), {.left_size = 0.4, .right_size = 1});
  EXPECT_EQ(numbers_given_by(left), (Ints{0, 1}));
  EXPECT_EQ(numbers_given_by(right), (Ints{4}));
  EXPECT_TRUE(testing::throws<ValueError>(
      [&] { split_dataset(Dataset::range(5), {.left_size = 5}); }, {"5 and 0"}));
}

}  // namespace
}  // namespace tideflow::data
