#include "tideflow/runtime/variable.h"

#include <atomic>
#include <thread>

#include "support/expect.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

const void* address_of(const Variable& variable) { return variable.value().array().data(); }

TEST(Variable, APlainNumberMakesAScalar) {
  EXPECT_TRUE(is_close(Variable(0), scalar(0, int32)));
  EXPECT_TRUE(is_close(Variable(0.0), scalar(0, float32)));
  EXPECT_EQ(Variable(false).dtype(), boolean);
  EXPECT_EQ(Variable(0, {.name = "step"}).name(), "step");
}

TEST(Variable, AValueOnceReadNeverChanges) {
  const Tensor initial = constant({1.0F, 2.0F});
  const Variable v(initial);
  const auto doubled = function([&] {
    const Tensor old = v;
    v.assign(old * 2);
    return std::pair(old, v.value());
  });
  const auto [first_old, first_new] = doubled();
  const auto [second_old, second_new] = doubled();
  scatter_add(v, constant({0}), constant({1.0F}));
  EXPECT_TRUE(has_values(initial, {1, 2}));
  EXPECT_TRUE(has_values(first_old, {1, 2}));
  EXPECT_TRUE(has_values(first_new, {2, 4}));
  EXPECT_TRUE(has_values(second_old, {2, 4}));
  EXPECT_TRUE(has_values(second_new, {4, 8}));
  EXPECT_TRUE(has_values(v, {5, 8}));
}

TEST(Variable, UpdatesHappenInPlaceWhenNothingElseHoldsTheValue) {
  const Variable table(zeros({100, 4}));
  const auto step = function([&](const Tensor& row) {
    assign_add(table, ones({100, 4}));
    check_numerics(table, "between the updates");
    scatter_add(table, row, ones({1, 4}));
  });
  const void* address = address_of(table);
  step(constant({0}));
  EXPECT_EQ(address_of(table), address);
  scatter_add(table, constant({0}), ones({1, 4}));
  EXPECT_EQ(address_of(table), address);
  EXPECT_TRUE(has_values(table.value()[{Slice{0, 2}, 0}], {3, 1}));
}

TEST(Variable, CanBeSwappedAndMultipliedByItselfInOneStep) {
  const Variable a(constant({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2}));
  const Variable b(zeros({2, 2}));
  const auto step = function([&] {
    const Tensor old_a = a;
    a.assign(b + matmul(old_a, old_a) + old_a);
    b.assign(old_a);
  });
  step();
  step();
  EXPECT_TRUE(has_values(b, {8, 12, 18, 26}));
  EXPECT_TRUE(has_values(a, {289, 422, 633, 922}));
}

TEST(Variable, ABadAssignmentChangesNothing) {
  const Variable v(ones({2}), {.name = "bias"});
  EXPECT_TRUE(
      throws<ShapeError>([&] { v.assign(ones({3})); }, {"float32[3]", "bias", "float32[2]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { v.assign(ones({2}, int32)); }, {"int32[2]", "bias"}));
  const auto masked = function([&](const Tensor& x) { v.assign(boolean_mask(x, x > 0)); });
  EXPECT_TRUE(throws<ShapeError>([&] { masked(constant({5.0F, 0.0F, 0.0F})); }, {"[1]", "bias"}));
  const auto scatter = function([&](const Tensor& rows) { scatter_add(v, rows, ones({2})); });
  EXPECT_TRUE(throws<IndexError>([&] { scatter(constant({0, 2})); }, {"2", "[0, 2)"}));
  EXPECT_TRUE(has_values(v, {1, 1}));
  masked(constant({5.0F, 0.0F, 6.0F}));
  EXPECT_TRUE(has_values(v, {5, 6}));
}

TEST(Variable, ReadersNeverSeeHalfAnUpdate) {
  const Variable v(zeros({50000}));
  const auto increment = function([&] { v.assign(v + 1); });
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (int i = 0; i < 200; ++i) increment();
    done = true;
  });
  int torn = 0;
  while (!done) {
    const Tensor value = v;
    torn += static_cast<int>(value.values<float>().front() != value.values<float>().back());
  }
  writer.join();
  EXPECT_EQ(torn, 0);
  EXPECT_TRUE(has_values(v.value()[-1], {200}));
}

TEST(Variable, CompiledUpdatesFromManyThreadsAllCount) {
  const Variable count(0);
  const auto increment = function([&] { assign_add(count, 1); });
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 10000; ++i) increment();
    });
  }
  threads.clear();
  EXPECT_TRUE(has_values(count, {40000}));
}

TEST(Variable, AStreamsStateIsReadAndAssignedInProgramOrder) {
  const RandomStream stream(1);
  const auto draw_twice = function([&] {
    const Tensor saved = stream.state();
    const Tensor first = random::normal({}, {}, stream);
    stream.state().assign(saved + 0);
    return first == random::normal({}, {}, stream);
  });
  EXPECT_TRUE(draw_twice().item<bool>());
}

TEST(Variable, TwoMadeFromOneTracedDrawStartEqual) {
  Variable online;
  Variable target;
  const auto difference = function([&] {
    if (!online.defined()) {
      const Tensor draw = random::normal({3});
      online = Variable(draw);
      target = Variable(draw * 1);
    }
    return online - target;
  });
  EXPECT_TRUE(has_values(difference(), {0, 0, 0}));
}

TEST(Variable, CreationEscapesTheTrace) {
  Variable total;
  const auto accumulate = function([&](const Tensor& x) {
    if (!total.defined()) total = Variable(ones(dims(x)) * 10);
    assign_add(total, x);
    return total.value();
  });
  EXPECT_TRUE(has_values(accumulate(constant({1.0F})), {11}));
  EXPECT_TRUE(has_values(accumulate(constant({1.0F})), {12}));
}

TEST(Variable, CreationThatNoGraphCanRepeatIsRefused) {
  const auto every_time = function([] { return Variable(1.0F).value(); }, {.name = "step"});
  EXPECT_TRUE(throws<StateError>([&] { every_time(); }, {"step", "creates a variable"}));
  const auto from_argument = function([](const Tensor& x) { return Variable(x * 2).value(); });
  EXPECT_TRUE(throws<StateError>([&] { from_argument(1.0F); }, {"initial value", "arguments"}));
  const Variable source(1.0F, {.name = "source"});
  const auto after_assignment = function([&] {
    source.assign(5);
    return Variable(source * 2).value();
  });
  EXPECT_TRUE(throws<StateError>([&] { after_assignment(); }, {"initial value", "source"}));
}

}  // namespace
}  // namespace tideflow::testing
