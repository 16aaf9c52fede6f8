#include <thread>

#include "compat/graphs.h"

namespace tideflow::testing {
namespace {

using Sessions = InGraph;

TEST_F(Sessions, RunOnlyWhatTheFetchesNeed) {
  const Tensor x = v1::placeholder({{kUnknown}, float32}, "x");
  const Tensor other = v1::placeholder({{}, float32}, "other");
  const Variable count = v1::variable(0);
  const Tensor counted = v1::assign_add(count, 1);
  const Tensor doubled = x * 2;
  const Tensor unneeded = doubled + other;
  Tensor after;
  {
    const v1::ControlDependencies first(Tensors{counted});
    after = identity(doubled);
  }

  const v1::Session session = initialized_session();
  EXPECT_TRUE(has_values(session.run(doubled, {{x, constant({1.0F, 2.0F})}}), {2, 4}));
  EXPECT_TRUE(has_values(session.run(count), {0}));
  EXPECT_TRUE(has_values(session.run(after, {{doubled, constant({7.0F})}}), {7}));
  EXPECT_TRUE(has_values(session.run(count), {1}));
  EXPECT_FALSE(session.run(v1::group({counted, counted})).defined());
  EXPECT_TRUE(has_values(session.run(count), {2}));
}

TEST_F(Sessions, NameAnUnfedPlaceholderAndTheFetchThatNeedsIt) {
  const Tensor x = v1::placeholder({{kUnknown, 3}, float32}, "images");
  const Tensor y = v1::placeholder({{}, float32}, "rate");
  const Tensors fetches = {v1::named(y + 1, "shifted"), v1::named(reduce_sum(x) * y, "loss")};
  const v1::Session session;
  EXPECT_TRUE(throws<ValueError>([&] { session.run(fetches, {{y, 1.0}}); },
                                 {"placeholder \"images\"", "fetch \"loss\""}));
  EXPECT_TRUE(throws<ShapeError>([&] { session.run(x, {{x, constant({1.0F})}}); }, {"images:0"}));
}

TEST_F(Sessions, EachHaveTheirOwnValues) {
  const Variable w = v1::variable(1.0, {.name = "w"});
  const Tensor doubled = v1::assign(w, w * 2);
  const v1::Session first = initialized_session();
  const v1::Session second;
  first.run(doubled);
  EXPECT_TRUE(throws<StateError>([&] { second.run(doubled); }, {"\"w\"", "uninitialized"}));
  second.run(v1::initializer_of(w));
  EXPECT_TRUE(has_values(first.run(doubled), {4}));
  EXPECT_TRUE(has_values(second.run(w), {1}));
  first.close();
  EXPECT_TRUE(throws<StateError>([&] { first.run(w); }, {"closed"}));
  EXPECT_TRUE(has_values(second.run(doubled), {2}));
}

TEST_F(Sessions, LoseNoUpdateWhenThreadsRunTwoOfThem) {
  const Variable count = v1::variable(0);
  const v1::Operation step = v1::effects_of([&] { assign_add(count, 1); });
  const std::array sessions = {initialized_session(), initialized_session()};
  {
    std::vector<std::jthread> threads;
    for (const int which : {0, 0, 0, 1}) {
      threads.emplace_back([&, which] {
        for (int i = 0; i < 100; ++i) sessions.at(which).run(step);
      });
    }
  }
  EXPECT_TRUE(has_values(sessions[0].run(count), {300}));
  EXPECT_TRUE(has_values(sessions[1].run(count), {100}));
}

TEST_F(Sessions, DrawAlikeFromASeededGraphAndAnewInEachRun) {
  graph.set_seed(3);
  const Tensor noise = random::uniform({4});
  const v1::Session session;
  const Tensors twice = session.run(Tensors{noise, noise + 0});
  EXPECT_TRUE(is_close(twice[0], twice[1]));
  EXPECT_FALSE(is_close(session.run(noise), twice[0]));
  EXPECT_TRUE(is_close(v1::Session().run(noise), twice[0]));
}

TEST_F(Sessions, RefuseToFeedAConstantThatBecameASize) {
  const Tensor rows = v1::named(Tensor(2), "rows");
  const Tensor made = zeros({rows + 1});
  EXPECT_TRUE(throws<ValueError>([&] { v1::Session().run(made, {{rows, 5}}); },
                                 {"\"rows\"", "placeholder_with_default"}));
}

TEST_F(Sessions, TakeAnyRankForAPlaceholderWithoutAShape) {
  const Tensor x = v1::placeholder(float32, "x");
  const auto sum = [](const Tensors& in) { return Tensors{reduce_sum(in[0])}; };
  const Tensor total = v1::for_any_rank(sum, {x * x})[0];
  const Tensor slope = v1::gradients({total}, {x})[0];
  const Tensor wrong = expand_dims(x, 0);
  const v1::Session session;
  const v1::Feeds matrix = {{x, constant({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2})}};
  EXPECT_TRUE(has_values(session.run(total, {{x, 3.0}}), {9}));
  EXPECT_TRUE(has_values(session.run(total, matrix), {30}));
  EXPECT_TRUE(has_values(session.run(slope, matrix), {2, 4, 6, 8}));
  EXPECT_TRUE(throws<ShapeError>([&] { session.run(wrong, matrix); }, {"Give a shape"}));
}

TEST_F(Sessions, DifferentiateThroughLoopsAndTwice) {
  const Tensor x = v1::placeholder({{}, float32});
  const Tensor n = v1::placeholder({{}, int32});
  const auto [i, power] =
      while_loop([&](const Tensor& step, const Tensor& /*p*/) { return step < n; },
                 [&](const Tensor& step, const Tensor& p) { return std::tuple(step + 1, p * x); },
                 std::tuple(0, 1.0));
  const Tensors first = v1::gradients({power}, {x, v1::variable(1.0)});
  EXPECT_FALSE(first[1].defined());
  const Tensor second = v1::gradients({first[0]}, {x})[0];
  const Tensors values = v1::Session().run(Tensors{first[0], second}, {{x, 2.0}, {n, 4}});
  EXPECT_TRUE(has_values(values[0], {32}));
  EXPECT_TRUE(has_values(values[1], {48}));
}

TEST(DefaultGraphs, BelongToAThreadAndLeaveEagerCodeAlone) {
  std::optional<v1::Graph> theirs;
  std::jthread([&] {
    v1::disable_eager_execution();
    EXPECT_FALSE(executing_eagerly());
    theirs = v1::graph_of(v1::placeholder({{}, float32}));
  }).join();
  EXPECT_NE(theirs, v1::get_default_graph());

  const Tensor x = v1::placeholder({{}, float32}, "x");
  const Tensor y = x + 1;
  const Variable eager(2.0);
  GradientTape tape;
  EXPECT_TRUE(has_values(tape.gradient(square(eager), eager), {4}));
  EXPECT_TRUE(has_values(v1::Session().run(y, {{x, 1.0}}), {2}));

  v1::reset_default_graph();
  EXPECT_TRUE(throws<IndexError>([] { v1::get_default_graph().find("x:0"); }, {"x:0"}));
  EXPECT_TRUE(throws<ValueError>([&] { v1::Session().run(y); }, {"not of the session's graph"}));
}

}  // namespace
}  // namespace tideflow::testing
