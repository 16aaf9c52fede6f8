#include "tideflow/data/dataset.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <stdexcept>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/host.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"

namespace tideflow::data {
namespace {

using testing::has_values;
using testing::throws;
using Batches = std::vector<Ints>;

Batches rest_of(Iterator& iterator) {
  Batches batches;
  while (const std::optional<Nest> element = iterator.next()) {
    batches.push_back(element->tensor().to_vector<std::int64_t>());
  }
  return batches;
}

Batches batches_in(const Dataset& dataset, const Pass& pass = {}, std::int64_t delivered = 0) {
  Iterator iterator(dataset, pass, delivered);
  return rest_of(iterator);
}

Dataset numbered_rows(std::int64_t count) {
  return Dataset::from_tensor_slices(range(count, int64));
}

Tensor with_noise(const Tensor& x) {
  return x * 100 + random::uniform({}, {.maxval = 100, .dtype = int64});
}

TEST(Dataset, ReadsInARangeForLoop) {
  const Dataset dataset =
      Dataset::from_tensor_slices(Tensors{constant({1.0F, 2.0F, 3.0F}), constant({0, 1, 1})})
          .filter([](const Tensor& /*x*/, const Tensor& label) { return label > 0; })
          .map([](const Tensor& x, const Tensor& label) { return std::pair(x * 2, label); })
          .batch(4);
  EXPECT_EQ(to_string(dataset.element_spec()), "[float32[?], int32[?]]");
  int count = 0;
  for (const Nest& batch : dataset) {
    EXPECT_TRUE(has_values(batch.at(0), {4, 6}));
    ++count;
  }
  EXPECT_EQ(count, 1);
}

TEST(Dataset, GivesTheseElementsAndSkipsToEachOfThem) {
  const Dataset five = Dataset::range(5);
  const auto up_to = [](const Tensor& n) { return Dataset::range(n.item<std::int64_t>()); };
  const auto whole = [](const Dataset& window) { return window.batch(9); };
  const std::vector<std::tuple<Dataset, std::int64_t, Batches>> cases = {
      {Dataset::range(7, 0, -3), 3, {{7}, {4}, {1}}},
      {five.batch(2, {.drop_remainder = true}), 2, {{0, 1}, {2, 3}}},
      {numbered_rows(3).repeat(2).skip(1).batch(3), 2, {{1, 2, 0}, {1, 2}}},
      {five.repeat().shard(3, 1).take(3).prefetch(), 3, {{1}, {4}, {2}}},
      {five.take(0).repeat(), 0, {}},
      {five.take(1).concatenate(five.skip(3)).cache(), 3, {{0}, {3}, {4}}},
      {five.enumerate(9).map(add).skip(3), 2, {{15}, {17}}},
      {five.batch(3).unbatch().skip(2), kUnknownCardinality, {{2}, {3}, {4}}},
      {five.take_while([](const Tensor& x) { return x.item<int>() != 2; }),
       kUnknownCardinality,
       {{0}, {1}}},
      {Dataset::range(2, 4).interleave(up_to), kUnknownCardinality, {{0}, {0}, {1}, {1}, {2}}},
      {five.window(3, {.shift = 2}).flat_map(whole),
       kUnknownCardinality,
       {{0, 1, 2}, {2, 3, 4}, {4}}},
      {Dataset::range(1, 4)
           .map([](const Tensor& n) { return range(n); })
           .padded_batch(2, {.padding_values = {-1}}),
       2,
       {{0, -1, 0, 1}, {0, 1, 2}}},
  };
  for (const auto& [dataset, cardinality, expected] : cases) {
    SCOPED_TRACE(::testing::PrintToString(expected));
    EXPECT_EQ(dataset.cardinality(), cardinality);
    for (std::int64_t start = 0; start <= std::ssize(expected); ++start) {
      EXPECT_EQ(batches_in(dataset, {}, start), Batches(expected.begin() + start, expected.end()));
    }
  }
}

TEST(Dataset, ShufflesRowsAsItDoesOtherElements) {
  const Batches rows = batches_in(numbered_rows(20).shuffle(6, {.seed = 1}).batch(20));
  EXPECT_EQ(rows, batches_in(Dataset::range(20).shuffle(6, {.seed = 1}).batch(20)));
  Ints ordered(20);
  std::iota(ordered.begin(), ordered.end(), 0);
  EXPECT_NE(rows[0], ordered);
  EXPECT_TRUE(std::is_permutation(ordered.begin(), ordered.end(), rows[0].begin()));
}

TEST(Dataset, AChosenPassRepeatsAndDisturbsNothing) {
  const auto run = [](bool interrupts) {
    random::set_seed(5);
    const Dataset dataset = numbered_rows(9).shuffle(9).map(with_noise);
    if (interrupts) {
      EXPECT_EQ(batches_in(dataset, {.seed = 1}), batches_in(dataset, {.seed = 1}));
      EXPECT_NE(batches_in(dataset, {.seed = 1}), batches_in(dataset, {.seed = 2}));
    }
    Iterator iterator(dataset);
    return std::pair(rest_of(iterator), random::uniform({}).item());
  };
  EXPECT_EQ(run(false), run(true));
}

TEST(Dataset, AnIteratorResumesFromACheckpoint) {
  const testing::TemporaryFolder folder;
  const auto pipeline = [] {
    return numbered_rows(9).shuffle(4).map(with_noise).repeat(3).batch(2).prefetch(3);
  };
  Iterator saved(pipeline());
  for (int i = 0; i < 6; ++i) saved.get_next();
  Checkpoint({{"data", saved}}).write(folder / "state");
  Iterator restored(pipeline());
  restored.get_next();
  Checkpoint({{"data", restored}}).restore(folder / "state");
  EXPECT_EQ(restored.delivered(), 6);
  EXPECT_EQ(rest_of(restored), rest_of(saved));
  EXPECT_TRUE(throws<OutOfRangeError>([&] { restored.get_next(); }, {"end"}));
}

TEST(Dataset, PrefetchPassesOnExceptionsAndEndsWithItsIterator) {
  std::atomic<int> made = 0;
  const auto start = [&] {
    return [&]() -> std::optional<Nest> {
      if (++made == 2) throw std::range_error("second");
      return Tensor(made.load());
    };
  };
  {
    Iterator iterator(Dataset::from_generator(start, placeholder({{}, int64})).prefetch(2));
    EXPECT_TRUE(has_values(iterator.get_next(), {1}));
    EXPECT_TRUE(throws<std::range_error>([&] { iterator.next(); }, {"second"}));
    EXPECT_TRUE(has_values(iterator.get_next(), {3}));
  }
  EXPECT_LE(made, 5);
}

TEST(Dataset, ACacheFileOutlivesItsDataset) {
  const testing::TemporaryFolder folder;
  const std::string name = folder / "numbers";
  EXPECT_EQ(batches_in(Dataset::range(9).batch(2).cache(name).take(1)), (Batches{{0, 1}}));
  EXPECT_TRUE(folder.names().empty());
  const Batches first = batches_in(Dataset::range(3).batch(2).cache(name));
  EXPECT_EQ(first, (Batches{{0, 1}, {2}}));
  EXPECT_EQ(batches_in(Dataset::range(0).batch(2).cache(name)), first);
}

TEST(Dataset, ReducesEagerlyAndInACompiledFunction) {
  const auto sum = [](const Tensor& total, const Tensor& x) { return total + reduce_sum(x); };
  const Dataset dataset = Dataset::range(5).batch(2);
  EXPECT_TRUE(has_values(dataset.reduce(scalar(1, int64), sum), {11}));
  EXPECT_TRUE(has_values(dataset.take(0).reduce(scalar(1, int64), sum), {1}));
  const auto compiled = function([&](const Tensor& start) { return dataset.reduce(start, sum); });
  EXPECT_TRUE(has_values(compiled(scalar(5, int64)), {15}));
  EXPECT_TRUE(throws<StateError>(function([&] { dataset.begin(); }), {"Loop outside"}));
}

TEST(HostFunction, GivesResultsOfUnknownSize) {
  const auto count_up = [](const Tensors& n) { return Tensors{range(n[0])}; };
  const auto twice = function([&](const Tensor& n) {
    const Tensor x = host_function("count_up", count_up, {n}, {{{kUnknown}, int32}})[0];
    return concat({x, x + 1}, 0);
  });
  EXPECT_TRUE(has_values(twice(1), {0, 1}));
  EXPECT_TRUE(has_values(twice(2), {0, 1, 1, 2}));
  EXPECT_TRUE(throws<ValueError>([&] { host_function("count_up", count_up, {2}, {{{3}, int32}}); },
                                 {"count_up", "int32[3]"}));
}

}  // namespace
}  // namespace tideflow::data
