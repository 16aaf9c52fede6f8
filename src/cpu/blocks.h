// Cutting index ranges, matrices and scratch memory into parts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/memory.h"
#include "cpu/threads.h"

namespace tideflow::cpu {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t granule) {
  return divide_up(count, granule) * granule;
}

/// A block size near `limit`, and a multiple of `granule`, that leaves no small block at the end of
/// `count`, which is positive.
constexpr std::int64_t even_block(std::int64_t count, std::int64_t limit,
                                  std::int64_t granule = 1) {
  const std::int64_t blocks = divide_up(count, std::max(limit, granule));
  return round_up(divide_up(count, blocks), granule);
}

/// `for (const Range block : Blocks(range, size))`. Only the last block may be shorter.
class Blocks {
 public:
  struct End {};

  Blocks(Range range, std::int64_t size) : rest_(range), size_(size) {}

  Blocks begin() const { return *this; }
  static End end() { return {}; }
  Range operator*() const { return {rest_.begin, std::min(rest_.begin + size_, rest_.end)}; }
  void operator++() { rest_.begin += size_; }
  bool operator==(End /*end*/) const { return rest_.begin >= rest_.end; }

 private:
  Range rest_;
  std::int64_t size_;
};

/// Asks the cache for `data[offset]`. That is no access, so it may lie outside any buffer.
template <class T>
void prefetch(const T* data, std::int64_t offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(data) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// A view of a matrix. At least one of its strides is 1.
template <class T>
struct Matrix {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;

  T* at(std::int64_t row, std::int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix part(Range row_range, Range column_range) const {
    return {at(row_range.begin, column_range.begin), row_range.size(), column_range.size(),
            row_stride, column_stride};
  }
  Matrix row_part(Range range) const { return part(range, {0, columns}); }
  Matrix column_part(Range range) const { return part({0, rows}, range); }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

/// Where one buffer lies in a kernel's scratch memory.
template <class T>
struct ScratchSlot {
  std::size_t offset = 0;

  T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
};

/// Lays buffers end to end, each on a cache line of its own.
class ScratchLayout {
 public:
  template <class T>
  ScratchSlot<T> add(std::size_t count) {
    const ScratchSlot<T> slot{bytes_};
    bytes_ += align_up(count * sizeof(T));
    return slot;
  }
  std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace tideflow::cpu
