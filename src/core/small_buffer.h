#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace tideflow {

/// Room for a value for each of an op's operands. Most have few, and allocating would be a tenth of
/// what a small op costs.
template <class T>
class SmallBuffer {
 public:
  explicit SmallBuffer(std::size_t size) : size_(size), many_(size > kFew ? size : 0) {}

  T* data() { return many_.empty() ? few_.data() : many_.data(); }
  T& operator[](std::size_t index) { return data()[index]; }
  std::span<T> span() { return {data(), size_}; }

 private:
  static constexpr std::size_t kFew = 8;

  std::size_t size_;
  std::array<T, kFew> few_{};
  std::vector<T> many_;
};

}  // namespace tideflow
