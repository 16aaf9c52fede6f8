#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "graph/observer.h"
#include "runtime/program.h"

namespace tideflow {

/// Runs a graph that has summaries. Each call computes only those that are wanted, and its results
/// and assignments have the bits that they would have with none.
///
/// Summaries tap the values of the one run wherever that leaves the loop passes' choices alone.
/// Otherwise the graph runs without them, and a `Rerun` computes their values.
class ObservedProgram {
 public:
  /// Null if there are no summaries.
  static std::unique_ptr<const ObservedProgram> of(const Traced& traced);

  ObservedProgram(Traced traced, std::vector<const graph::Observer*> observers);

  Tensors run(const Tensors& arguments) const;

 private:
  struct Variant;

  std::shared_ptr<Variant> variant_for(const std::vector<bool>& wanted) const;
  bool can_tap(Variant& variant, const Tensors& arguments) const;

  Traced traced_;
  std::vector<const graph::Observer*> observers_;
  Program quiet_;
  bool has_loops_;

  mutable std::mutex mutex_;
  mutable std::map<std::vector<bool>, std::shared_ptr<Variant>> variants_;
};

}  // namespace tideflow
