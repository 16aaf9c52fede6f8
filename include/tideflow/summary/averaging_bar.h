#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/summary/progress_bar.h"

namespace tideflow {

/// A progress bar for a loop of your own that shows the mean of each value over the steps so far,
/// and ends its line at the total. It is Keras's `Progbar`.
class AveragingBar {
 public:
  /// Says which names to average. The others are shown as they were last given.
  using Filter = std::function<bool(const std::string& name)>;

  explicit AveragingBar(std::optional<std::int64_t> total, ProgressBarOptions options = {},
                        Filter is_averaged = {});

  /// The values are those of the steps since the last call. A lower count than before starts a
  /// new line, and new means.
  void update(std::int64_t done, const ProgressBar::Values& values = {},
              std::optional<bool> finishes = {});
  void add(std::int64_t steps, const ProgressBar::Values& values = {}) {
    update(done_ + steps, values);
  }

 private:
  struct Mean {
    std::string name;
    double sum = 0;
    double weight = 0;
  };

  std::optional<std::int64_t> total_;
  ProgressBarOptions options_;
  Filter is_averaged_;
  std::int64_t done_ = 0;
  std::vector<Mean> means_;
  /// Made by the first update, so that an unused bar shows nothing.
  std::optional<ProgressBar> bar_;
};

}  // namespace tideflow
