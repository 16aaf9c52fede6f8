#include <gmock/gmock.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tideflow/cpu/isa.h"

namespace {

constexpr int kExitSkipped = 77;  // SKIP_RETURN_CODE in CMakeLists.txt

bool is_available(std::string_view instruction_set) {
  const std::vector<std::string_view> available = tideflow::available_instruction_sets();
  return std::find(available.begin(), available.end(), instruction_set) != available.end();
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const char* wanted = std::getenv("TIDEFLOW_ISA");
  if (wanted != nullptr && *wanted != '\0' && !is_available(wanted)) {
    std::printf("Skipped: this machine lacks the instruction set \"%s\".\n", wanted);
    return kExitSkipped;
  }
  return RUN_ALL_TESTS();
}
