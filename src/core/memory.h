#pragma once

#include <cstddef>
#include <memory>

namespace tideflow {

/// A cache line, and the widest vector.
inline constexpr std::size_t kAlignment = 64;

constexpr std::size_t align_up(std::size_t bytes, std::size_t alignment = kAlignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// Uninitialised, aligned memory; never null. Throws AllocationError.
std::shared_ptr<void> allocate(std::size_t bytes);

}  // namespace tideflow
