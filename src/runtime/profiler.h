#pragma once

#include <chrono>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "tideflow/runtime/profile.h"

namespace tideflow {

/// Times the nodes that this thread runs while it lives, inside loops and branches too. The time of
/// a loop is then only what it spends between its nodes.
class Profiler {
 public:
  /// Times one run of a node, if there is a profiler.
  class Timing {
   public:
    Timing(Profiler* profiler, const graph::Graph& graph, const graph::Node& node)
        : profiler_(profiler) {
      if (profiler_ != nullptr) profiler_->start(graph, node);
    }
    ~Timing() {
      if (profiler_ != nullptr) profiler_->stop();
    }
    Timing(const Timing&) = delete;
    Timing& operator=(const Timing&) = delete;

   private:
    Profiler* profiler_;
  };

  Profiler();
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// This thread's, or null.
  static Profiler* present();

  /// The total time of each node, in the order in which they first ran.
  const std::vector<Profile::Step>& steps() const { return steps_; }

 private:
  using Clock = std::chrono::steady_clock;

  void start(const graph::Graph& graph, const graph::Node& node);
  void stop();
  /// Gives the time since the last call to the innermost node that is running.
  void charge();

  Profiler* outer_;
  std::vector<Profile::Step> steps_;
  std::unordered_map<const graph::Node*, std::size_t> step_of_;
  std::vector<std::size_t> running_;
  Clock::time_point last_charge_;
};

}  // namespace tideflow
