#include "tideflow/ops/assertions.h"

#include <string>

#include "support/expect.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/printing.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

TEST(Printing, ShowsTheEndsOfLongAxes) {
  const Tensors values = {reshape(range(12), {2, 6}), constant({0.5F, 1e-8F})};
  EXPECT_EQ(format_tensors("{} and {}", values, {.summarize = 2}).item<std::string>(),
            "[[0 1 ... 4 5]\n [6 7 ... 10 11]] and [0.5 1e-08]");
  EXPECT_TRUE(throws<ValueError>([&] { format_tensors("{}", values); }, {"1 placeholders"}));
}

TEST(Printing, HappensAtEveryCallOfAGraph) {
  std::string printed;
  const auto twice = function([&](const Tensor& x) {
    print("got {}", {x}, {.write = [&](std::string_view text) { printed += text; }});
    return x * 2;
  });
  twice(constant({1}));
  twice(constant({2}));
  EXPECT_EQ(printed, "got [1]\ngot [2]\n");
}

TEST(Assertions, RunAtEveryCallAndShowTheValues) {
  const auto checked = function([](const Tensor& x) {
    debugging::assert_less(x, 3, {.message = "too large"});
    return x;
  });
  EXPECT_TRUE(has_values(checked(constant({1, 2})), {1, 2}));
  EXPECT_TRUE(
      throws<ValueError>([&] { checked(constant({1, 3})); }, {"too large", "x < y", "[1 3]"}));
}

TEST(Assertions, ANameStandsForOneSize) {
  debugging::assert_shapes({{ones({4, 3}), {"N", 3}}, {ones({4}), {"N"}}});
  EXPECT_TRUE(throws<ShapeError>(
      [] { debugging::assert_shapes({{ones({4, 3}), {"N", 3}}, {ones({5}), {"N"}}}); },
      {"\"N\"", "size 4", "size 5"}));
}

}  // namespace
}  // namespace tideflow::testing
