#pragma once

#include <cstddef>
#include <memory>

#include "tideflow/core/shape.h"

namespace tideflow {

/// A cache line, and the widest vector.
inline constexpr std::size_t kAlignment = 64;

constexpr std::size_t align_up(std::size_t bytes, std::size_t alignment = kAlignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// Throws AllocationError if a tensor like this is larger than the machine's memory.
void require_allocatable(const TensorSpec& spec);

/// Uninitialised, aligned memory; never null. Throws AllocationError.
std::shared_ptr<void> allocate(std::size_t bytes);

}  // namespace tideflow
