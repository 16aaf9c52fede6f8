#include "cpu/lookahead.h"

#include <algorithm>

namespace tideflow::cpu {

Lookahead& Lookahead::of_this_thread() {
  thread_local Lookahead lookahead;
  return lookahead;
}

std::int64_t Lookahead::take(std::int64_t count) {
  constexpr auto kLineBytes = static_cast<std::int64_t>(kAlignment);
  count = std::min(count, kMostLines);
  std::int64_t taken = 0;
  while (taken < count && !empty()) {
    Runs& runs = queue_[next_];
    const std::int64_t lines =
        std::min(count - taken, divide_up(runs.bytes - runs.done, kLineBytes));
    const std::uintptr_t first = runs.start + runs.done;
    for (std::int64_t i = 0; i < lines; ++i) lines_[taken + i] = first + i * kLineBytes;
    taken += lines;
    runs.done += lines * kLineBytes;
    if (runs.done < runs.bytes) break;
    runs.start += runs.stride;
    runs.done = 0;
    if (--runs.count == 0) ++next_;
  }
  return taken;
}

}  // namespace tideflow::cpu
