#include "agents/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "agents/counters.h"
#include "tideflow/core/interrupt.h"

namespace tideflow::agents {
namespace {

/// The bar shows the mean return of so many.
constexpr std::size_t kRecentEpisodes = 10;

double mean_of(std::span<const double> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
}

}  // namespace

Report::Report(ReportSettings settings)
    : settings_(std::move(settings)),
      step_(number_in<std::int64_t>(settings_.step)),
      logged_step_(step_) {
  if (!settings_.bar || step_ >= settings_.goal) return;
  settings_.bar->initial = step_ - settings_.start;
  bar_.emplace(settings_.goal - settings_.start, *settings_.bar);
}

Report::Scope::Scope(const Report& report) {
  if (const auto& writer = report.settings_.writer) scope_.emplace(*writer, report.settings_.step);
}

std::int64_t Report::step() const {
  const std::scoped_lock lock(mutex_);
  return step_;
}

std::int64_t Report::count_step(std::size_t actor, const std::optional<Episode>& ended) {
  const std::scoped_lock lock(mutex_);
  set_number(settings_.step, ++step_);
  ++result_.steps;
  if (ended) {
    result_.returns.push_back(ended->total_reward);
    log(fmt::format("episode_return/actor_{}", actor), ended->total_reward);
    log(fmt::format("episode_length/actor_{}", actor), static_cast<double>(ended->steps));
  }
  return step_;
}

void Report::add_update(const Figures& figures) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, value] : figures) sums_[name] += value;
  ++summed_updates_;
  ++result_.updates;
}

void Report::show() {
  {
    const std::scoped_lock lock(mutex_);
    if (step_ / settings_.log_every > logged_step_ / settings_.log_every) log_means();
    if (bar_ && bar_->is_due()) draw();
  }
  poll_interrupt();
}

double Report::add_evaluation(const std::vector<double>& returns) {
  const double mean = mean_of(returns);
  result_.evaluations[step_] = mean;
  log("evaluation/return", mean);
  return mean;
}

void Report::flush() const {
  if (settings_.writer) settings_.writer->flush();
}

LearnResult Report::finish() {
  if (step_ > logged_step_) log_means();
  flush();
  if (bar_) {
    draw();
    bar_->finish();
  }
  return std::move(result_);
}

void Report::log(std::string_view tag, double value) const {
  if (settings_.writer) settings_.writer->write_scalar(tag, static_cast<float>(value), step_);
}

void Report::log_means() {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(logged_time_, now);
  const auto steps = static_cast<double>(step_ - std::exchange(logged_step_, step_));
  const auto updates = static_cast<double>(std::exchange(summed_updates_, 0));
  log("steps_per_second", steps / elapsed.count());
  for (const auto& [name, sum] : std::exchange(sums_, {})) log(name, sum / updates);
  for (const auto& [name, level] : settings_.levels()) log(name, level);
  // Writers otherwise wait for a full queue, and a slow environment would show nothing for long.
  if (elapsed > std::chrono::seconds(1)) flush();
}

void Report::draw() {
  ProgressBar::Values values;
  if (const std::span<const double> returns = result_.returns; !returns.empty()) {
    values.emplace_back("return", mean_of(returns.last(std::min(kRecentEpisodes, returns.size()))));
  }
  if (!result_.evaluations.empty()) {
    values.emplace_back("evaluation", result_.evaluations.rbegin()->second);
  }
  bar_->update(step_ - settings_.start, std::move(values));
}

}  // namespace tideflow::agents
