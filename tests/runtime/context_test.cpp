#include "tideflow/runtime/context.h"

#include <limits>
#include <thread>

#include "support/expect.h"
#include "tideflow/ops/debugging.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

TEST(Device, AMissingGpuRunsOnTheCpuAndSaysSoOnce) {
  const CapturedWarnings warnings;
  for (int i = 0; i < 3; ++i) {
    const DeviceScope cpu("/CPU:0");
    const DeviceScope gpu("/gpu:1");
    EXPECT_TRUE(has_values(constant({1.0F}) + 1, {2}));
  }
  ASSERT_EQ(warnings.messages().size(), 1);
  EXPECT_TRUE(has_words(warnings.messages()[0], {"/gpu:1", "CPU"}));
  EXPECT_TRUE(throws<ValueError>([] { DeviceScope("/gpu:one"); }, {"/gpu:one"}));
}

TEST(NameScope, BelongsToItsThread) {
  const NameScope scope("outer");
  std::string elsewhere;
  std::thread([&] { elsewhere = scoped_name("x"); }).join();
  EXPECT_EQ(elsewhere, "x");
  EXPECT_EQ(scoped_name("x"), "outer/x");
}

TEST(Threads, TheCountIsChecked) {
  EXPECT_TRUE(throws<ValueError>([] { set_num_threads(0); }, {"set_num_threads", "0"}));
}

class Numerics : public ::testing::Test {
 protected:
  void TearDown() override { enable_check_numerics(false); }

  Tensor model(const Tensor& x) const {
    const NameScope scope("head");
    return log(x * weight) + 1;
  }

  Variable weight{constant({-1.0F}), {.name = "gain"}};
  Tensor one = constant({1.0F});
};

TEST_F(Numerics, TheSwitchNamesTheOpItsScopeAndTheVariable) {
  const auto compiled = function([&](const Tensor& x) { return model(x); });
  EXPECT_TRUE(has_values(is_nan(compiled(one)), {1}));
  enable_check_numerics();
  EXPECT_TRUE(throws<NumericsError>([&] { model(one); }, {"NaN", "log in \"head\"", "\"gain\""}));
  EXPECT_TRUE(
      throws<NumericsError>([&] { compiled(one); }, {"NaN", "log in \"head\"", "\"gain\""}));
}

TEST_F(Numerics, ACheckNamesEveryVariableNearby) {
  const Variable bias(0.0F, {.name = "bias"});
  EXPECT_TRUE(throws<NumericsError>([&] { check_numerics(model(one) + bias, "output"); },
                                    {R"(variables "bias", "gain")"}));
}

TEST_F(Numerics, TheSwitchFindsABadVariable) {
  weight.assign(constant({std::numeric_limits<float>::infinity()}));
  enable_check_numerics();
  EXPECT_TRUE(throws<NumericsError>([&] { model(one); }, {"infinity", "variable \"gain\""}));
}

TEST_F(Numerics, AFailedCheckStopsTheUpdatesAfterItAndNoneBefore) {
  const Variable before(0.0F);
  const Variable after(0.0F);
  const auto step = function([&](const Tensor& x) {
    const Tensor increased = after + 1;
    before.assign(before + 1);
    check_numerics(model(x), "the loss");
    after.assign(increased);
  });
  EXPECT_TRUE(throws<NumericsError>([&] { step(one); }, {"the loss", "\"head\"", "\"gain\""}));
  EXPECT_TRUE(has_values(before, {1}));
  EXPECT_TRUE(has_values(after, {0}));
}

}  // namespace
}  // namespace tideflow::testing
