#include "tideflow/summary/averaging_bar.h"

#include <algorithm>
#include <utility>

namespace tideflow {

AveragingBar::AveragingBar(std::optional<std::int64_t> total, ProgressBarOptions options,
                           Filter is_averaged)
    : total_(total), options_(std::move(options)), is_averaged_(std::move(is_averaged)) {
  if (!options_.start) options_.start = std::chrono::steady_clock::now();
}

void AveragingBar::update(std::int64_t done, const ProgressBar::Values& values,
                          std::optional<bool> finishes) {
  if (done < done_) {
    bar_.reset();
    means_.clear();
    done_ = 0;
    options_.start = std::chrono::steady_clock::now();
  }
  const auto steps = static_cast<double>(std::max<std::int64_t>(done - done_, 1));
  done_ = done;
  for (const auto& value : values) {
    const auto has_name = [&](const Mean& mean) { return mean.name == value.first; };
    const auto found = std::find_if(means_.begin(), means_.end(), has_name);
    Mean& mean = found != means_.end() ? *found : means_.emplace_back(Mean{value.first});
    if (is_averaged_ && !is_averaged_(mean.name)) mean.sum = mean.weight = 0;
    mean.sum += value.second * steps;
    mean.weight += steps;
  }

  ProgressBar::Values shown;
  for (const Mean& mean : means_) shown.emplace_back(mean.name, mean.sum / mean.weight);
  ProgressBar& bar = bar_ ? *bar_ : bar_.emplace(total_, options_);
  if (!finishes.value_or(total_ && done >= *total_)) return bar.update(done, std::move(shown));
  bar.count(done);
  bar.finish(std::move(shown));
  bar_.reset();
}

}  // namespace tideflow
