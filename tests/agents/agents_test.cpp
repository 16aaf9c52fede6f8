#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/agents/a3c.h"
#include "tideflow/agents/classic_control.h"
#include "tideflow/agents/ddpg.h"
#include "tideflow/agents/dqn.h"
#include "tideflow/agents/sac.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/io/events.h"
#include "tideflow/nn/dense.h"
#include "tideflow/train/sequential.h"

namespace tideflow::agents {
namespace {

using testing::has_words;
using testing::is_close;
using testing::TemporaryFolder;
using testing::throws;

/// One step: it shows a sign, and pays 1 for the action of that number.
class Matching : public Environment {
 public:
  explicit Matching(Space actions) : Environment(Discrete(2), std::move(actions)) {}

  Nest reset(std::optional<std::int64_t> /*seed*/) override { return Tensor(sign_ = 1 - sign_); }
  Step step(const Nest& action) override {
    if (++steps_ == failing_step) throw std::runtime_error("the motor has stalled");
    return {Tensor(0), 1 - std::abs(action.tensor().item<double>() - sign_), true};
  }
  Ref<Environment> clone() const override { return Matching(action_space()); }

  int failing_step = 0;

 private:
  int sign_ = 0;
  int steps_ = 0;
};

double mean_return(Agent& agent) {
  const std::vector<double> returns = agent.evaluate(4);
  return std::reduce(returns.begin(), returns.end()) / 4;
}

bool has_same_state(const Module& a, const Module& b) {
  return std::ranges::equal(a.state(), b.state(), [](const auto& x, const auto& y) {
    return x.first == y.first && identical(x.second, y.second);
  });
}

template <class T>
T small_agent(const Ref<Environment>& environment, double rate = 1e-3) {
  return T(environment, {.seed = 0,
                         .hidden_units = {16},
                         .learning_rate = rate,
                         .replay_capacity = 128,
                         .batch_size = 16,
                         .warmup_steps = 32,
                         .train_every = 2});
}

TEST(Agents, LearnWhichActionPays) {
  auto dqn = small_agent<DQN>(Matching(Discrete(2)), 0.02);
  auto ddpg = small_agent<DDPG>(Matching(Box(0, 1)), 0.01);
  auto sac = small_agent<SAC>(Matching(MultiBinary(1)), 0.02);
  A3C a3c(Matching(Discrete(2)), {.seed = 0, .learning_rate = 0.01, .rollout_steps = 8});
  for (Agent* agent : std::vector<Agent*>{&dqn, &ddpg, &sac, &a3c}) {
    agent->learn(500, {.verbose = false});
    EXPECT_GT(mean_return(*agent), 0.9) << agent->class_name();
  }
}

TEST(Agents, ResumeBitForBitInTheMiddleOfAnEpisode) {
  const TemporaryFolder folder;
  const LearnOptions options{.checkpoint_dir = folder.path(), .verbose = false};
  auto unbroken = small_agent<SAC>(Pendulum(40));
  unbroken.learn(170, {.verbose = false});
  small_agent<SAC>(Pendulum(40)).learn(90, options);
  auto resumed = small_agent<SAC>(Pendulum(40));
  EXPECT_EQ(resumed.learn(170, options).steps, 80);
  EXPECT_TRUE(has_same_state(resumed, unbroken));
}

TEST(Agents, KeepTheLastCheckpointWhenAnEnvironmentThrows) {
  const TemporaryFolder folder;
  Matching environment{Discrete(2)};
  environment.failing_step = 75;
  auto agent = small_agent<DQN>(environment);
  const LearnOptions options{
      .checkpoint_dir = folder.path(), .checkpoint_every = 50, .verbose = false};
  EXPECT_TRUE(throws<std::runtime_error>([&] { agent.learn(100, options); }, {"stalled"}));
  EXPECT_EQ(agent.step(), 74);
  agent.restore(folder.path());
  EXPECT_EQ(agent.step(), 50);
}

TEST(Agents, StopAllWorkersWhenOneThrows) {
  Matching environment{Discrete(2)};
  environment.failing_step = 10;
  A3C agent(environment, {.seed = 0, .hidden_units = {4}});
  EXPECT_TRUE(throws<std::runtime_error>([&] { agent.learn(1'000'000'000, {.verbose = false}); },
                                         {"stalled"}));
}

TEST(Agents, ExportTheGreedyPolicyOfANetworkOfTheirUsers) {
  const TemporaryFolder folder;
  DQN agent(CartPole(),
            {.seed = 3,
             .network = Sequential{Dense({.units = 8, .activation = "tanh"}), Dense({.units = 2})},
             .warmup_steps = 20});
  agent.learn(60, {.log_dir = folder / "logs", .export_path = folder / "policy", .verbose = false});
  const Policy policy = load_policy(folder / "policy");
  EXPECT_EQ(policy.step(), 60);
  const RandomStream random(0);
  for (int i = 0; i < 20; ++i) {
    const Nest observation = policy.observation_space().sample(random);
    EXPECT_TRUE(is_close(policy.act(observation), agent.act(observation), 0));
  }
  EXPECT_EQ(evaluate(CartPole(), policy, 3, {.seed = 5}), agent.evaluate(3, {.seed = 5}));

  std::vector<std::string> tags;
  for (const io::ScalarSeries& series : io::read_scalars(folder / "logs"))
    tags.push_back(series.tag);
  EXPECT_THAT(tags, ::testing::IsSupersetOf({"episode_return/actor_0", "epsilon", "loss", "max_q",
                                             "steps_per_second"}));
}

TEST(Agents, SayThatARunEndedInsideItsWarmUp) {
  const testing::CapturedWarnings warnings;
  EXPECT_EQ(small_agent<DDPG>(Pendulum()).learn(32, {.verbose = false}).updates, 0);
  ASSERT_EQ(warnings.messages().size(), 1);
  EXPECT_TRUE(has_words(warnings.messages()[0], {"No update was made", "warm-up of 32"}));
}

TEST(Agents, NeverTakeTheInheritedCloneOfASubclass) {
  struct Costly : CartPole {
    Costly() : CartPole(3) {}
    Step step(const Nest& action) override {
      Step outcome = CartPole::step(action);
      outcome.reward = -1;
      return outcome;
    }
  };
  EXPECT_EQ(small_agent<DQN>(Costly()).evaluate(1)[0], -3);
  EXPECT_TRUE(throws<ValueError>([] { A3C{Costly()}; }, {"Costly", "clone"}));
}

TEST(Agents, DoNotMindAModelOfTheEnvironmentsThatHasDiverged) {
  Matching environment{Discrete(2)};
  environment.add("tuned", Variable(testing::kNan));
  EXPECT_EQ(small_agent<DQN>(environment).learn(40, {.verbose = false}).steps, 40);
}

TEST(Agents, RefuseActionsThatTheyCannotTake) {
  EXPECT_TRUE(throws<ValueError>([] { DQN{Pendulum()}; }, {"Discrete", "SAC"}));
  EXPECT_TRUE(throws<ValueError>([] { SAC{CartPole()}; }, {"Discrete(2)", "DQN"}));
  EXPECT_TRUE(throws<ValueError>([] { DDPG{Matching(Box(0, INFINITY))}; }, {"finite bounds"}));
}

}  // namespace
}  // namespace tideflow::agents
