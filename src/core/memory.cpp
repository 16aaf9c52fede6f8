#include "core/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "tideflow/core/error.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace tideflow {
namespace {

// From here on, huge pages save more in page faults and TLB misses than they waste.
constexpr std::size_t kHugePageThreshold = std::size_t{4} << 20;

std::size_t machine_memory() {
  static const std::size_t bytes = [] {
    struct sysinfo info = {};
    return sysinfo(&info) == 0 ? (info.totalram + info.totalswap) * info.mem_unit : SIZE_MAX;
  }();
  return bytes;
}

void advise_huge_pages(void* data, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, data, bytes) != nullptr) madvise(data, bytes, MADV_HUGEPAGE);
}

[[noreturn]] void throw_out_of_memory(std::size_t bytes, std::string_view purpose) {
  constexpr double kGibibyte = 1 << 30;
  throw AllocationError(
      fmt::format("cannot allocate {:.1f} GiB for {}. This machine has {:.1f} GiB of memory.",
                  static_cast<double>(bytes) / kGibibyte, purpose,
                  static_cast<double>(machine_memory()) / kGibibyte));
}

}  // namespace

void require_allocatable(const TensorSpec& spec) {
  if (spec.bytes() > machine_memory()) throw_out_of_memory(spec.bytes(), to_string(spec));
}

std::shared_ptr<void> allocate(std::size_t bytes) {
  // A system that overcommits would grant more than it has, and kill the process on first use.
  // Aligning by hand keeps to malloc's fast path, which aligned_alloc lacks.
  void* block = bytes <= machine_memory() ? std::malloc(bytes + kAlignment) : nullptr;
  if (block == nullptr) throw_out_of_memory(bytes, "a buffer");
  void* data = block;
  std::size_t space = bytes + kAlignment;
  std::align(kAlignment, bytes, data, space);
#ifdef __SANITIZE_ADDRESS__
  // The slack on either side would hide an overrun by less than a vector.
  ASAN_POISON_MEMORY_REGION(block, bytes + kAlignment);
  ASAN_UNPOISON_MEMORY_REGION(data, bytes);
#endif
  if (bytes >= kHugePageThreshold) advise_huge_pages(data, bytes);
  return {data, [block](void* /*data*/) { std::free(block); }};
}

}  // namespace tideflow
