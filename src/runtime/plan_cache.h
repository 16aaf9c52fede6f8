#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/plan.h"

namespace tideflow {

/// The plans that were used last, by the specs that they were made for. Any thread may use it.
class PlanCache {
 public:
  /// The plan whose specs `match`, or null.
  template <class Match>
  std::shared_ptr<const Plan> find(const Match& match) const {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& entry) { return match(entry.first); });
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

  /// Optimises and plans a graph that has been specialised to `specs`.
  std::shared_ptr<const Plan> add(graph::Specs specs, const graph::Graph& specialized,
                                  const graph::Device& device) const;

 private:
  using Entry = std::pair<graph::Specs, std::shared_ptr<const Plan>>;

  mutable std::mutex mutex_;
  /// The most recently used comes first.
  mutable std::vector<Entry> entries_;
};

}  // namespace tideflow
