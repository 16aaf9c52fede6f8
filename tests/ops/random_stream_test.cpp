#include <set>
#include <thread>

#include "support/expect.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using Numbers = std::vector<float>;

Numbers draw(const RandomSource& source = {}) {
  return random::uniform({4}, {}, source).to_vector<float>();
}

Numbers draw_on_new_thread(const std::function<Numbers()>& action) {
  Numbers numbers;
  std::thread([&] { numbers = action(); }).join();
  return numbers;
}

TEST(SetSeed, RepeatsASequenceWhoseDrawsDiffer) {
  random::set_seed(1);
  const Numbers first = draw();
  const Numbers second = draw();
  EXPECT_NE(first, second);
  random::set_seed(1);
  EXPECT_EQ(draw(), first);
  EXPECT_EQ(draw(), second);
  random::set_seed(2);
  EXPECT_NE(draw(), first);
}

TEST(SetSeed, BelongsToItsThreadAndOthersAreUnseeded) {
  random::set_seed(1);
  const Numbers other = draw_on_new_thread([] { return draw(); });
  EXPECT_NE(other, draw_on_new_thread([] { return draw(); }));
  EXPECT_EQ(draw(), draw(RandomStream(1)));
}

TEST(OpSeed, HasItsOwnSequenceThatSetSeedRestarts) {
  random::set_seed(1);
  const Numbers first = draw(5);
  const Numbers second = draw(5);
  EXPECT_NE(first, second);
  EXPECT_NE(draw(6), first);
  random::set_seed(1);
  draw();
  EXPECT_EQ(draw(5), first);
  EXPECT_EQ(draw(5), second);
  random::set_seed(2);
  EXPECT_NE(draw(5), first);
  EXPECT_EQ(draw_on_new_thread([] { return draw(5); }), draw_on_new_thread([] { return draw(5); }));
}

TEST(RandomStream, ResumesFromItsSavedStateAndIsSharedByCopies) {
  const RandomStream stream(9);
  EXPECT_FALSE(stream.state().trainable());
  draw(RandomStream(stream));
  const Tensor saved = stream.state().value();
  const Numbers next = draw(stream);
  EXPECT_TRUE(is_close(saved, constant<std::int64_t>({9, 1})));

  const RandomStream restored(0);
  restored.state().assign(saved);
  EXPECT_EQ(draw(restored), next);
  restored.reset(9);
  EXPECT_EQ(draw(restored), draw(RandomStream(9)));
}

TEST(RandomStream, SplitsRepeatablyFromTheCurrentOne) {
  random::set_seed(4);
  const Numbers first = draw(RandomStream::split_from_current());
  EXPECT_NE(draw(RandomStream::split_from_current()), first);
  random::set_seed(4);
  EXPECT_EQ(draw(RandomStream::split_from_current()), first);
}

TEST(RandomStream, GivesEachKeyToOneThread) {
  const RandomStream stream(0);
  std::vector<Ints> counters(4);
  std::vector<std::thread> threads;
  threads.reserve(counters.size());
  for (Ints& taken : counters) {
    threads.emplace_back([&] {
      for (int i = 0; i < 500; ++i) taken.push_back(stream.next_key().to_vector<std::int64_t>()[1]);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::set<std::int64_t> distinct;
  for (const Ints& taken : counters) distinct.insert(taken.begin(), taken.end());
  EXPECT_EQ(distinct.size(), 2000);
}

TEST(RandomScope, NestsAndLeavesOtherStreamsAlone) {
  random::set_seed(1);
  const RandomStream outer_twin(2);
  {
    const RandomScope outer{RandomStream(2)};
    EXPECT_EQ(draw(), draw(outer_twin));
    {
      const RandomScope inner{RandomStream(3)};
      EXPECT_EQ(draw(), draw(RandomStream(3)));
    }
    EXPECT_EQ(draw(), draw(outer_twin));
  }
  EXPECT_EQ(draw(), draw(RandomStream(1)));
}

TEST(RandomScope, HoldsTheStateOfSeededDrawsToo) {
  const RandomStream stream(2);
  const RandomScope scope(stream);
  const Numbers first = draw(5);
  stream.reset(2);
  EXPECT_EQ(draw(5), first);
  stream.reset(2);
  EXPECT_NE(draw(6), first);
}

TEST(CompiledDraws, AreNewAtEachCallAndEqualTheEagerOnes) {
  const auto step = [](const Tensor& x) {
    random::normal({2});
    return Tensors{random::uniform(dims(x)),
                   random::uniform(dims(x)),
                   random::normal({3}, {}, 11),
                   random::truncated_normal({3}),
                   dropout(x, 0.5),
                   random::shuffle(range(dim(x, 0))),
                   random::categorical(x, dim(x, 1))};
  };
  const Tensor x = ones({9, 8});
  random::set_seed(3);
  const std::vector<Tensors> expected = {step(x), step(x)};
  EXPECT_FALSE(identical(expected[0][0].array(), expected[0][1].array()));

  for (const FunctionOptions& options :
       {FunctionOptions(), FunctionOptions{.input_signature = {{{{kUnknown, kUnknown}}}}}}) {
    const auto compiled = function(step, options);
    random::set_seed(3);
    for (const Tensors& eager : expected) {
      const Tensors drawn = compiled(x);
      for (std::size_t i = 0; i < eager.size(); ++i) EXPECT_TRUE(is_close(drawn[i], eager[i], 0));
    }
    EXPECT_EQ(compiled.trace_count(), 1);
  }
}

TEST(CompiledDraws, FindTheCallersStreamAtEachCall) {
  const auto compiled = function([] { return random::uniform({4}); });
  for (const std::int64_t seed : {1, 2}) {
    const RandomScope scope{RandomStream(seed)};
    EXPECT_EQ(compiled().to_vector<float>(), draw(RandomStream(seed)));
  }
  EXPECT_EQ(compiled.trace_count(), 1);
}

TEST(CompiledDraws, KeepAStreamThatTheBodyInstalls) {
  const RandomStream own(5);
  const auto inner = function([] { return random::uniform({4}); });
  inner();
  const auto outer = function([&] {
    const RandomScope scope(own);
    return Tensors{random::uniform({4}), inner()};
  });
  const RandomScope callers{RandomStream(6)};
  const RandomStream twin(5);
  for (int call = 0; call < 2; ++call) {
    for (const Tensor& drawn : outer()) EXPECT_EQ(drawn.to_vector<float>(), draw(twin));
  }
}

TEST(CompiledDraws, CheckARateThatIsAnArgument) {
  const auto compiled = function([](const Tensor& rate) { return dropout(ones({3}), rate); });
  EXPECT_TRUE(has_values(compiled(scalar(0, float32)), {1, 1, 1}));
  EXPECT_TRUE(throws<ValueError>([&] { compiled(scalar(1.5, float32)); }, {"dropout", "1.5"}));
}

}  // namespace
}  // namespace tideflow::testing
