#include "core/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "core/memory_limit.h"

// Its macros do nothing without the sanitizer.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

namespace tideflow {
namespace {

// From here on, huge pages save more in page faults and TLB misses than they waste.
constexpr std::size_t kHugePageThreshold = std::size_t{4} << 20;

void advise_huge_pages(void* data, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, data, bytes) != nullptr) madvise(data, bytes, MADV_HUGEPAGE);
}

/// Asking for the limit takes system calls, and a small buffer is not what exceeds it.
bool exceeds_memory(std::size_t bytes) {
  return bytes >= kHugePageThreshold && bytes > memory_limit();
}

}  // namespace

void require_allocatable(const TensorSpec& spec) {
  if (exceeds_memory(spec.bytes())) throw_out_of_memory(spec.bytes(), to_string(spec));
}

std::shared_ptr<void> allocate(std::size_t bytes) {
  // Aligning by hand keeps to malloc's fast path, which aligned_alloc lacks.
  void* block = exceeds_memory(bytes) ? nullptr : std::malloc(bytes + kAlignment);
  if (block == nullptr) throw_out_of_memory(bytes, "a buffer");
  void* data = block;
  std::size_t space = bytes + kAlignment;
  std::align(kAlignment, bytes, data, space);
#ifdef ASAN_POISON_MEMORY_REGION
  // The slack on either side would hide an overrun by less than a vector.
  ASAN_POISON_MEMORY_REGION(block, bytes + kAlignment);
  ASAN_UNPOISON_MEMORY_REGION(data, bytes);
#endif
  if (bytes >= kHugePageThreshold) advise_huge_pages(data, bytes);
  return {data, [block](void* /*data*/) { std::free(block); }};
}

}  // namespace tideflow
