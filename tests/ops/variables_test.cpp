#include "tideflow/ops/variables.h"

#include <thread>

#include "ops/tabulate.h"
#include "tideflow/ops/creation.h"

namespace tideflow::testing {
namespace {

/// Applies `update` to a [3, 2] table that counts from zero, both eagerly and compiled.
void check_update(const std::function<void(const Variable&, const Tensor&)>& update,
                  const Tensor& argument, const std::vector<double>& expected) {
  const Variable table(counting({3, 2}));
  const Tensor before = table.value();
  update(table, argument);
  EXPECT_TRUE(has_values(table, expected));

  table.assign(before);
  function([&](const Tensor& traced) { update(table, traced); })(argument);
  EXPECT_TRUE(has_values(table, expected));
  EXPECT_TRUE(is_close(before, counting({3, 2})));
}

TEST(AssignAdd, TakesTheVariablesShapeOrAScalar) {
  check_update(assign_add, ones({3, 2}), {1, 2, 3, 4, 5, 6});
  check_update(assign_sub, scalar(2, float32), {-2, -1, 0, 1, 2, 3});
  const Variable table(zeros({3, 2}), {.name = "table"});
  EXPECT_TRUE(
      throws<ShapeError>([&] { assign_add(table, ones({2})); }, {"assign_add", "table", "[2]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { assign_sub(table, ones({}, int32)); }, {"table", "int32"}));
}

TEST(AssignAdd, LosesNoCountAmongThreads) {
  const Variable count(scalar(0, int64));
  const auto add_many = [&] {
    for (int i = 0; i < 2000; ++i) assign_add(count, 1);
  };
  std::thread other(add_many);
  add_many();
  other.join();
  EXPECT_TRUE(has_values(count, {4000}));
}

TEST(ScatterVariable, ChangesRows) {
  const Tensor rows = constant({2, 0, 2});
  const Tensor updates = counting({3, 2});
  check_update([&](const Variable& v, const Tensor& i) { scatter_update(v, i, updates); }, rows,
               {2, 3, 2, 3, 4, 5});
  check_update([&](const Variable& v, const Tensor& i) { scatter_add(v, i, updates); }, rows,
               {2, 4, 2, 3, 8, 11});
  check_update([](const Variable& v, const Tensor& i) { scatter_sub(v, i, 1); }, rows,
               {-1, 0, 2, 3, 2, 3});
}

TEST(ScatterVariable, ChangesElementsByCoordinates) {
  const Tensor places = constant({0, 1, 2, 0}, {2, 2});
  const Tensor updates = constant({10.0F, 20.0F});
  check_update([&](const Variable& v, const Tensor& i) { scatter_nd_update(v, i, updates); },
               places, {0, 10, 2, 3, 20, 5});
  check_update([&](const Variable& v, const Tensor& i) { scatter_nd_add(v, i, updates); }, places,
               {0, 11, 2, 3, 24, 5});
  check_update([](const Variable& v, const Tensor& i) { scatter_nd_sub(v, i, 1); }, places,
               {0, 0, 2, 3, 3, 5});
}

TEST(ScatterVariable, DoesNotCopyTheTable) {
  const Variable table(zeros({1000, 8}));
  const auto address = [&] { return table.value().array().data(); };
  const auto compiled = function([&](const Tensor& rows) { scatter_add(table, rows, 1); });
  compiled(constant({3}));
  const void* before = address();
  scatter_add(table, constant({3}), 1);
  EXPECT_EQ(address(), before);
  assign_at(table, {5, Slice{2}}, 1);
  EXPECT_EQ(address(), before);
  compiled(constant({3}));
  EXPECT_EQ(address(), before);
  EXPECT_TRUE(has_values(table.value()[{Slice{3, 6}, -1}], {3, 0, 1}));
}

TEST(ScatterVariable, ChangesNothingIfAnIndexIsBad) {
  const Variable table(zeros({3}));
  const auto update = [&](const Tensor& rows) { scatter_update(table, rows, 1); };
  EXPECT_TRUE(throws<IndexError>([&] { update(constant({0, 3})); },
                                 {"scatter_update", "index 3", "[0, 3)"}));
  EXPECT_TRUE(
      throws<IndexError>([&] { function(update)(constant({0, 3})); }, {"index 3", "[0, 3)"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { scatter_add(table, constant({0}), ones({2})); }, {"updates"}));
  EXPECT_TRUE(has_values(table, {0, 0, 0}));
}

TEST(AssignAt, TakesIndicesThatTheGraphComputes) {
  check_update([](const Variable& v, const Tensor& i) { assign_at(v, {i}, 9); }, scalar(-1, int32),
               {0, 1, 2, 3, 9, 9});
  check_update([](const Variable& v, const Tensor& i) { assign_at(v, {Slice{i}, 0}, 9); },
               scalar(1, int32), {0, 1, 9, 3, 9, 5});
  check_update(
      [](const Variable& v, const Tensor& mask) { assign_at(v, {mask}, constant({8.0F, 9.0F})); },
      constant({true, false, true}), {8, 9, 2, 3, 8, 9});
  const Variable table(zeros({3, 2}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { assign_at(table, {0}, ones({3})); }, {"assign_at", "[3]", "[2]"}));
  EXPECT_TRUE(throws<IndexError>([&] { assign_at(table, {3}, 1); }, {"index 3", "[-3, 3)"}));
}

TEST(AssignAt, ReadsTheOldValueThroughout) {
  check_update(
      [](const Variable& v, const Tensor& /*unused*/) { assign_at(v, {Slice{.step = -1}}, v); }, 0,
      {4, 5, 2, 3, 0, 1});
}

}  // namespace
}  // namespace tideflow::testing
