#include "core/memory_limit.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include "tideflow/core/error.h"

namespace tideflow {
namespace {

/// The least limit of a group and of those above it. Where there is none, the file says "max".
std::size_t least_limit_along(const std::filesystem::path& root, const std::filesystem::path& group,
                              const char* file_name) {
  std::size_t least = SIZE_MAX;
  std::filesystem::path folder = root;
  for (const std::filesystem::path& part : group) {
    folder /= part.relative_path();
    if (std::size_t limit = 0; std::ifstream(folder / file_name) >> limit) {
      least = std::min(least, limit);
    }
  }
  return least;
}

std::size_t control_group_limit() {
  std::size_t least = SIZE_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) {
      least = std::min(least, least_limit_along("/sys/fs/cgroup", group, "memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      least = std::min(least,
                       least_limit_along("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

std::size_t machine_limit() {
  struct sysinfo info = {};
  if (sysinfo(&info) != 0) return SIZE_MAX;
  return std::min<std::size_t>((info.totalram + info.totalswap) * info.mem_unit,
                               control_group_limit());
}

}  // namespace

std::size_t memory_limit() {
  static const std::size_t machine = machine_limit();
  std::size_t least = machine;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      least = std::min<std::size_t>(least, limit.rlim_cur);
    }
  }
  return least;
}

void throw_out_of_memory(std::size_t bytes, std::string_view purpose) {
  constexpr double kGibibyte = 1 << 30;
  throw AllocationError(
      fmt::format("cannot allocate {:.2f} GiB for {}. This process may use {:.2f} GiB in all.",
                  static_cast<double>(bytes) / kGibibyte, purpose,
                  static_cast<double>(memory_limit()) / kGibibyte));
}

}  // namespace tideflow
