#include "tideflow/cpu/isa.h"

#include "cpu/targets.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <array>
#include <cstdlib>
#include <string>

#include "tideflow/core/error.h"

namespace tideflow {
namespace {

using cpu::Isa;

struct Target {
  Isa isa;
  std::string_view name;
  std::int64_t highway_bit;
};

// Fastest first.
constexpr std::array<Target, 4> kTargets = {{
    {Isa::avx512, "avx512", HWY_AVX3},
    {Isa::avx2, "avx2", HWY_AVX2},
    {Isa::neon, "neon", HWY_NEON},
    {Isa::portable, "portable", 0},
}};

bool is_available(const Target& target) {
  // Asking the processor is slow in a virtual machine.
  static const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return (usable & target.highway_bit) == target.highway_bit;
}

const Target& choose_target() {
  const char* variable = std::getenv("TIDEFLOW_ISA");
  const std::string_view wanted = variable == nullptr ? "" : variable;
  std::string choices;
  for (const Target& target : kTargets) {
    if (!is_available(target)) continue;
    if (wanted.empty() || wanted == target.name) return target;
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", target.name);
  }
  throw ValueError(fmt::format(
      R"(TIDEFLOW_ISA is "{}", which is not available here. Unset it, or choose one of: {}.)",
      wanted, choices));
}

const Target& chosen_target() {
  static const Target* const target = &choose_target();
  return *target;
}

}  // namespace

std::vector<std::string_view> available_instruction_sets() {
  std::vector<std::string_view> names;
  for (const Target& target : kTargets) {
    if (is_available(target)) names.push_back(target.name);
  }
  return names;
}

std::string_view instruction_set() { return chosen_target().name; }

Isa cpu::chosen_isa() { return chosen_target().isa; }

}  // namespace tideflow
