#pragma once

#include <cstdint>

#include "tideflow/core/dtype.h"

namespace tideflow::cpu {

/// Reads int32 or int64 elements as int64.
class IndexReader {
 public:
  IndexReader(const void* data, DType dtype) : data_(data), wide_(dtype == int64) {}

  std::int64_t operator[](std::int64_t position) const {
    return wide_ ? static_cast<const std::int64_t*>(data_)[position]
                 : static_cast<const std::int32_t*>(data_)[position];
  }

 private:
  const void* data_;
  bool wide_;
};

/// Throws the IndexError for an index outside [low, high).
[[noreturn]] void throw_outside(std::int64_t index, std::int64_t low, std::int64_t high,
                                std::int64_t axis);

}  // namespace tideflow::cpu
