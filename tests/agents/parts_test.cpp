#include <cmath>

#include "support/expect.h"
#include "tideflow/agents/classic_control.h"
#include "tideflow/agents/exploration.h"
#include "tideflow/agents/replay.h"
#include "tideflow/agents/targets.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::agents {
namespace {

using testing::has_values;
using testing::throws;

Space odd_space() {
  return Dict({{"move", Tuple({Box(constant({-1.0, 0.0}), constant({1.0, 10.0})), MultiBinary(2)})},
               {"gear", Discrete(3, -1)},
               {"dials", MultiDiscrete({2, 3})}});
}

Nest odd_value(const Tensor& bits, const Tensor& gear) {
  return Nest::dict(
      {{"gear", gear}, {"dials", constant({1, 0})}, {"move", Tensors{constant({0.5, 7.0}), bits}}});
}

TEST(Spaces, FlattenInTheOrderOfTheirParts) {
  const Tensor flat = odd_space().flatten(odd_value(constant({0, 1}), 1));
  EXPECT_TRUE(has_values(flat, {0.5, 7, 0, 1, 0, 0, 1, 0, 1, 1, 0, 0}));
  const Nest back = odd_space().unflatten(flat);
  EXPECT_TRUE(has_values(back.at("move").at(0), {0.5, 7}));
  EXPECT_TRUE(has_values(back.at("move").at(1), {0, 1}));
  EXPECT_TRUE(has_values(back.at("gear"), {1}));
  EXPECT_TRUE(has_values(back.at("dials"), {1, 0}));
}

TEST(Spaces, MakeAMemberFromAnyOutputs) {
  const Space space = odd_space();
  const RandomStream random(0);
  for (int i = 0; i < 50; ++i) {
    const Tensor outputs = random::normal({space.flat_size()}, {.stddev = 3}, random);
    EXPECT_TRUE(space.contains(space.from_outputs(outputs)));
    EXPECT_TRUE(space.contains(space.unflatten(outputs)));
    EXPECT_TRUE(space.contains(space.sample(random)));
  }
  EXPECT_TRUE(has_values(Box(0, 10, {3}).from_outputs(constant({-1.0, 0.2, 4.0})), {0, 6, 10}));
  EXPECT_EQ(Space::from_config(space.config()), space);
}

TEST(Spaces, NameThePartThatDoesNotFit) {
  const Space space = odd_space();
  EXPECT_FALSE(space.contains(odd_value(constant({0, 2}), 1)));
  EXPECT_TRUE(throws<ShapeError>([&] { space.flatten(odd_value(constant({0}), 1)); },
                                 {"[\"move\"][1]", "[1]", "[2]"}));
  EXPECT_TRUE(throws<ValueError>([&] { space.flatten(odd_value(constant({0, 1}), 2)); },
                                 {"[\"gear\"] has 2", "Discrete(3, start=-1)"}));
  EXPECT_TRUE(throws<ValueError>([] { Box(1, 0, {2}); }, {"bounds 1 and 0"}));
  EXPECT_TRUE(throws<ValueError>([] { Discrete(0); }, {"0 choices"}));
}

/// Step i sees i and earns `rewards[i]`. "T" marks a true end, and "L" a time limit.
ReplayBuffer replay_of(const std::vector<double>& rewards, std::string_view endings,
                       const ReplayOptions& options) {
  ReplayBuffer replay({}, {{}, int32}, options);
  for (int i = 0; i < std::ssize(rewards); ++i) {
    replay.add({i, i, rewards[i], i + 0.5, endings[i] == 'T', endings[i] == 'L'});
  }
  return replay;
}

TEST(Replay, BootstrapsAtATimeLimitButNotAtATrueEnd) {
  const Transitions batch = replay_of({1, 1}, "LT", {.capacity = 4, .discount = 0.9}).latest(2);
  EXPECT_TRUE(has_values(batch.targets(constant({10.0F, 10.0F})), {10, 1}));
}

TEST(Replay, StretchesStopAtEpisodeEndsAndAtTheNewestStep) {
  const Transitions batch =
      replay_of({9, 9, 1, 2, 4, 8, 16, 32, 64}, ".....T.L.", {7, 3, 0.5}).latest(7);
  EXPECT_TRUE(has_values(batch.observations, {2, 3, 4, 5, 6, 7, 8}));
  EXPECT_TRUE(has_values(batch.rewards, {3, 6, 8, 8, 32, 32, 64}));
  EXPECT_TRUE(has_values(batch.next_observations, {4.5, 5.5, 5.5, 5.5, 7.5, 7.5, 8.5}));
  EXPECT_TRUE(has_values(batch.discounts, {0.125, 0, 0, 0, 0.25, 0.5, 0.5}));
}

TEST(Replay, SamplesWhatItKeepsUniformly) {
  const ReplayBuffer replay = replay_of({0, 0, 0, 0, 0, 0}, "......", {.capacity = 4});
  const Tensor actions = replay.sample(8000, RandomStream(1)).actions;
  EXPECT_TRUE(
      has_values(reduce_mean(one_hot(actions, 6), 0), {0, 0, 0.25, 0.25, 0.25, 0.25}, 0.02));
}

TEST(Exploration, ChoosesWithTheStatedProbabilities) {
  const RandomScope scope{RandomStream(0)};
  const Tensor q = tile(constant({0.0F, std::log(9.0F)}, {1, 2}), {20'000, 1});
  const auto share_of_best = [&](Exploration&& explore, int step) {
    return reduce_mean(cast(explore(q, step), float32)).item();
  };
  EXPECT_NEAR(share_of_best(EpsilonGreedy(0.2), 0), 0.9, 0.01);
  EXPECT_NEAR(share_of_best(EpsilonGreedy(0.2, Decay{1, 100}), 50), 0.7, 0.01);
  EXPECT_NEAR(share_of_best(Boltzmann(2), 0), 0.75, 0.01);
}

TEST(Exploration, NoiseHasItsSpreadAndItsMemory) {
  const RandomScope scope{RandomStream(0)};
  const Tensor still = zeros({20'000});
  EXPECT_NEAR(reduce_std(GaussianNoise(0.1)(still, 0)).item(), 0.1, 0.002);
  OrnsteinUhlenbeck drift(0.2, {.theta = 2, .dt = 0.25});
  const Tensor first = drift(still, 0);
  EXPECT_NEAR(reduce_std(first).item(), 0.1, 0.002);
  EXPECT_NEAR(reduce_mean(first * drift(still, 0)).item() / 0.01, 0.5, 0.03);
  drift.reset();
  EXPECT_NEAR(reduce_mean(first * drift(still, 0)).item() / 0.01, 0, 0.03);
}

TEST(Targets, MoveByTauOrNotAtAll) {
  Module source;
  Module target;
  source.add("w", Variable(constant({10.0F, 20.0F})));
  const Variable follower = target.add("w", Variable(zeros({2})));
  soft_update(target, source, 0.1);
  EXPECT_TRUE(has_values(follower, {1, 2}));
  hard_update(target, source);
  EXPECT_TRUE(has_values(follower, {10, 20}));
  source.add("z", Variable(1.0F));
  EXPECT_TRUE(throws<ValueError>([&] { hard_update(target, source); }, {"\"z\" is absent"}));
}

TEST(ClassicControl, TellsATimeLimitFromAFall) {
  CartPole brief(2);
  brief.reset(0);
  EXPECT_FALSE(brief.step(Tensor(0)).truncated);
  const Step last = brief.step(Tensor(1));
  EXPECT_TRUE(last.truncated && !last.terminated);
  EXPECT_TRUE(throws<StateError>([&] { brief.step(Tensor(0)); }, {"reset"}));

  brief.reset(0);
  brief.physics().assign(constant({2.39, 1.0, 0.0, 0.0}));
  const Step fall = brief.step(Tensor(1));
  EXPECT_TRUE(fall.terminated && !fall.truncated);
}

}  // namespace
}  // namespace tideflow::agents
