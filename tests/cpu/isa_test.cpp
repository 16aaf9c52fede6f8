#include "tideflow/cpu/isa.h"

#include <cstdlib>
#include <iostream>
#include <string>

#include "support/expect.h"
#include "tideflow/ops/math.h"

namespace tideflow::testing {
namespace {

// The choice is made once per process, so each case runs in a fresh one.
class IsaDeathTest : public ::testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void add_and_report(std::string_view wanted) {
    setenv("TIDEFLOW_ISA", std::string(wanted).c_str(), 1);
    try {
      std::cerr << (constant({1.0F}) + 2).item() << " on " << instruction_set() << '\n';
    } catch (const ValueError& error) {
      std::cerr << error.what() << '\n';
    }
    std::_Exit(0);
  }
};

TEST_F(IsaDeathTest, TheFastestIsTheDefault) {
  EXPECT_EQ(available_instruction_sets().back(), "portable");
  EXPECT_EXIT(add_and_report(""), ::testing::ExitedWithCode(0),
              "3 on " + std::string(available_instruction_sets().front()));
}

TEST_F(IsaDeathTest, TheEnvironmentCanChooseAnother) {
  EXPECT_EXIT(add_and_report("portable"), ::testing::ExitedWithCode(0), "3 on portable");
}

TEST_F(IsaDeathTest, AnUnknownNameIsAnError) {
  EXPECT_EXIT(add_and_report("mmx"), ::testing::ExitedWithCode(0),
              "TIDEFLOW_ISA is \"mmx\".*one of: .*portable");
}

TEST_F(IsaDeathTest, OneThatTheProcessorLacksIsAnError) {
  const bool is_arm = available_instruction_sets().front() == "neon";
  EXPECT_EXIT(add_and_report(is_arm ? "avx2" : "neon"), ::testing::ExitedWithCode(0),
              "not available");
}

}  // namespace
}  // namespace tideflow::testing
