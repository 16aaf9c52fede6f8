#include "compiler/arena_layout.h"

#include <iterator>

#include "core/memory.h"

namespace tideflow::compiler {

std::size_t ArenaLayout::take(std::size_t bytes) {
  bytes = align_up(bytes);
  if (bytes == 0) return 0;

  // The tightest gap, so that large ones stay whole.
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
  }
  if (best != gaps_.end()) {
    const auto [offset, length] = *best;
    gaps_.erase(best);
    if (length > bytes) gaps_.emplace(offset + bytes, length - bytes);
    return offset;
  }

  std::size_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    gaps_.erase(offset);
  }
  size_ = offset + bytes;
  return offset;
}

void ArenaLayout::give_back(std::size_t offset, std::size_t bytes) {
  bytes = align_up(bytes);
  if (bytes == 0) return;

  if (const auto next = gaps_.find(offset + bytes); next != gaps_.end()) {
    bytes += next->second;
    gaps_.erase(next);
  }
  const auto gap = gaps_.emplace(offset, bytes).first;
  if (gap == gaps_.begin()) return;
  if (const auto previous = std::prev(gap); previous->first + previous->second == offset) {
    previous->second += bytes;
    gaps_.erase(gap);
  }
}

}  // namespace tideflow::compiler
