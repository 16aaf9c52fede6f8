// Each file in findings/<target> once made that target crash, hang or throw a foreign exception.
#include "fuzz/targets.h"
#include "support/expect.h"
#include "tideflow/io/file.h"

namespace tideflow::testing {
namespace {

class Fuzzing : public ::testing::TestWithParam<FuzzTarget> {
 protected:
  CapturedWarnings warnings;
};

TEST_P(Fuzzing, StartsFromSoundInputs) {
  for (int number = 0; const std::string& seed : GetParam().seeds()) {
    EXPECT_NO_THROW(GetParam().read(seed)) << "seed " << number;
    ++number;
  }
}

TEST_P(Fuzzing, ItsFindingsAreReadOrRefused) {
  const io::Path folder = io::Path(TIDEFLOW_TESTS) / "fuzz/findings" / GetParam().name;
  if (!exists(folder)) GTEST_SKIP() << "it has found nothing";
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::string input = io::read_file(file.path());
    EXPECT_NO_THROW(read_in_each_way([&] { GetParam().read(input); }, [] {})) << file.path();
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzzing, ::testing::ValuesIn(fuzz_targets()),
                         [](const auto& info) { return std::string(info.param.name); });

}  // namespace
}  // namespace tideflow::testing
