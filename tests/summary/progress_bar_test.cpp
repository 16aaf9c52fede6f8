#include "tideflow/summary/progress_bar.h"

#include "support/expect.h"

namespace tideflow::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::vector<std::string> writes_of(bool interactive, std::chrono::hours interval) {
  std::vector<std::string> writes;
  ProgressBar bar(10, {.label = "epoch",
                       .write = [&](std::string_view text) { writes.emplace_back(text); },
                       .interactive = interactive,
                       .interval = interval});
  bar.update(5, {{"loss", 0.25}, {"rate", 1e-5}});
  bar.update(10, {{"loss", 0.125}});
  bar.finish();
  return writes;
}

TEST(ProgressBar, RedrawsOneLineInATerminal) {
  const auto writes = writes_of(true, std::chrono::hours(0));
  ASSERT_THAT(writes, ElementsAre(AllOf(StartsWith("\repoch   5/10 [==========>         ] "),
                                        EndsWith(" left  loss: 0.2500  rate: 1.000e-05")),
                                  StartsWith("\repoch  10/10 [====================] "), "\n"));
  EXPECT_EQ(writes[1].size(), writes[0].size());
}

TEST(ProgressBar, AddsFewPlainLinesToALog) {
  EXPECT_THAT(writes_of(false, std::chrono::hours(1)),
              ElementsAre(AllOf(StartsWith("epoch  10/10 ["), EndsWith("  loss: 0.1250\n"))));
}

TEST(ProgressBar, CountsWithNoTotalAndFitsANarrowTerminal) {
  std::vector<std::string> writes;
  ProgressBar bar(std::nullopt, {.write = [&](std::string_view text) { writes.emplace_back(text); },
                                 .interactive = true,
                                 .columns = 16});
  bar.update(7, {{"two\nlines", 0.25}});
  bar.finish();
  EXPECT_THAT(writes,
              ElementsAre(AllOf(StartsWith("\r7/? "), Not(HasSubstr("two"))),
                          AllOf(StartsWith("\r7/7 "), EndsWith("  two lines: 0.2500")), "\n"));
}

TEST(ProgressBar, RejectsAStartOutsideItsSteps) {
  EXPECT_TRUE(throws<ValueError>([] { ProgressBar(3, {.initial = 4}); }, {"4 of 3"}));
}

}  // namespace
}  // namespace tideflow::testing
