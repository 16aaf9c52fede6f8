// Memory that a thread is about to need. A product leaves the memory system idle and elementwise
// work waits for it, so a register tile fetches one of these cache lines every few steps.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/blocks.h"

namespace tideflow::cpu {

/// Only a hint: nothing is read through it, so it may outlive the memory that it names.
class Lookahead {
 public:
  static Lookahead& of_this_thread();

  void clear() { next_ = count_ = 0; }
  bool empty() const { return next_ == count_; }

  void expect(const void* data, std::int64_t bytes) { add(data, bytes, 1, 0); }

  template <class T>
  void expect(const Matrix<const T>& matrix) {
    constexpr auto kSize = static_cast<std::int64_t>(sizeof(T));
    const Matrix<const T> runs = matrix.column_stride == 1 ? matrix : matrix.transposed();
    if (runs.row_stride == runs.columns) return expect(runs.data, runs.rows * runs.columns * kSize);
    add(runs.data, runs.columns * kSize, runs.rows, runs.row_stride * kSize);
  }

  /// Puts the addresses of up to `count` more cache lines into `lines()`, and returns how many.
  std::int64_t take(std::int64_t count);
  const std::uintptr_t* lines() const { return lines_.data(); }

  /// Asks L2 for a line.
  static void fetch(std::uintptr_t line) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
  }

 private:
  static constexpr std::int64_t kMostLines = 128;

  /// `count` runs of `bytes`, `stride` apart. The first starts at `start`, and `done` bytes of it
  /// have been taken.
  struct Runs {
    std::uintptr_t start = 0;
    std::int64_t bytes = 0;
    std::int64_t count = 0;
    std::int64_t stride = 0;
    std::int64_t done = 0;
  };

  void add(const void* data, std::int64_t bytes, std::int64_t count, std::int64_t stride) {
    if (count_ == queue_.size() || count == 0) return;
    queue_[count_++] = {reinterpret_cast<std::uintptr_t>(data), bytes, count, stride};
  }

  std::array<Runs, 32> queue_{};
  std::size_t next_ = 0;
  std::size_t count_ = 0;
  std::array<std::uintptr_t, kMostLines> lines_{};
};

}  // namespace tideflow::cpu
