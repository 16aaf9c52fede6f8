#pragma once

#include <cstddef>
#include <map>

namespace tideflow::compiler {

/// Hands out and takes back ranges of an arena whose size is not fixed yet.
class ArenaLayout {
 public:
  /// The offset of `bytes` free bytes, aligned to a cache line.
  std::size_t take(std::size_t bytes);
  void give_back(std::size_t offset, std::size_t bytes);

  /// The size that holds all that was ever taken at once.
  std::size_t size() const { return size_; }

 private:
  std::map<std::size_t, std::size_t> gaps_;  // offset to length; no two touch
  std::size_t size_ = 0;
};

}  // namespace tideflow::compiler
