#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "agents/collector.h"
#include "tideflow/agents/agent.h"
#include "tideflow/summary/progress_bar.h"
#include "tideflow/summary/writer.h"

namespace tideflow::agents {

struct ReportSettings {
  /// It counts the steps there.
  Variable step;
  /// Where the run began or would have, had nothing been restored, and where it ends.
  std::int64_t start = 0;
  std::int64_t goal = 0;
  std::optional<summary::Writer> writer{};
  std::int64_t log_every = 1;
  std::optional<ProgressBarOptions> bar{};
  std::function<Figures()> levels{};
};

/// Counts the steps of a run, and tells of them: in a progress bar, in summaries and in the result.
/// Any thread may report.
class Report {
 public:
  explicit Report(ReportSettings settings);

  /// Sends a thread's own summaries to the run's writer, at the agent's step.
  class Scope {
   public:
    explicit Scope(const Report& report);

   private:
    std::optional<summary::WriterScope> scope_;
  };

  /// Returns the count.
  std::int64_t count_step(std::size_t actor, const std::optional<Episode>& ended);
  void add_update(const Figures& figures);
  /// After each step and its updates. It also lets the user interrupt.
  void show();
  /// Returns the mean.
  double add_evaluation(const std::vector<double>& returns);
  /// Puts all that was reported on the disk.
  void flush() const;
  LearnResult finish();

  std::int64_t step() const;
  const LearnResult& result() const { return result_; }

 private:
  using Clock = std::chrono::steady_clock;

  void log(std::string_view tag, double value) const;
  void log_means();
  void draw();

  ReportSettings settings_;
  std::optional<ProgressBar> bar_;
  mutable std::mutex mutex_;
  LearnResult result_;
  std::int64_t step_;
  /// Since the means were last logged.
  Figures sums_;
  std::int64_t summed_updates_ = 0;
  std::int64_t logged_step_;
  Clock::time_point logged_time_ = Clock::now();
};

}  // namespace tideflow::agents
