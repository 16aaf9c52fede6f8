#include "tideflow/summary/progress_bar.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tideflow/core/error.h"

namespace tideflow {
namespace {

constexpr int kBarWidth = 20;

/// The longest line that does not wrap. A wrapped line cannot be drawn over.
std::size_t usable_columns() {
  winsize window{};
  const bool known = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1;
  return known ? window.ws_col - 1U : std::string::npos;
}

std::string as_clock(double seconds) {
  const long long whole = std::llround(std::min(seconds, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string as_number(double value) {
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e6);
  return is_plain ? fmt::format("{:.4f}", value) : fmt::format("{:.3e}", value);
}

}  // namespace

ProgressBar::ProgressBar(std::int64_t total, ProgressBarOptions options)
    : total_(total),
      options_(std::move(options)),
      interactive_(options_.interactive.value_or(!options_.write && ::isatty(STDERR_FILENO) == 1)),
      done_(options_.initial) {
  if (done_ < 0 || done_ > total) {
    throw ValueError(fmt::format("A progress bar cannot start at step {} of {}.", done_, total));
  }
}

ProgressBar::~ProgressBar() {
  try {
    finish();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

void ProgressBar::update(std::int64_t done, Values values) {
  if (finished_) return;
  done_ = std::clamp<std::int64_t>(done, 0, total_);
  values_ = std::move(values);
  up_to_date_ = false;
  const auto interval =
      options_.interval.value_or(std::chrono::duration<double>(interactive_ ? 0.1 : 10.0));
  const bool is_first = interactive_ && drawn_width_ == 0;
  if (is_first || Clock::now() - last_drawn_ >= interval) draw();
}

void ProgressBar::finish() {
  if (std::exchange(finished_, true)) return;
  if (!up_to_date_) draw();
  if (interactive_) write("\n");
}

std::string ProgressBar::line() const {
  const double fraction = total_ > 0 ? static_cast<double>(done_) / static_cast<double>(total_) : 1;
  std::string bar(static_cast<std::size_t>(fraction * kBarWidth), '=');
  if (done_ < total_) bar += '>';
  std::string line = options_.label.empty() ? "" : options_.label + "  ";
  line += fmt::format("{:>{}}/{} [{:<{}}]", done_, std::to_string(total_).size(), total_, bar,
                      kBarWidth);

  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  if (done_ == total_) {
    line += " " + as_clock(elapsed);
  } else if (done_ > options_.initial) {
    const double per_step = elapsed / static_cast<double>(done_ - options_.initial);
    line += fmt::format(" {} left", as_clock(per_step * static_cast<double>(total_ - done_)));
  }
  for (const auto& [name, value] : values_) line += fmt::format("  {} {}", name, as_number(value));
  return line;
}

void ProgressBar::draw() {
  std::string text = line();
  if (interactive_) {
    // Spaces rather than an escape code wipe the longer line before, since notebooks know none.
    text.resize(std::min(std::max(text.size(), drawn_width_),
                         options_.write ? std::string::npos : usable_columns()),
                ' ');
    drawn_width_ = text.size();
  }
  write(interactive_ ? "\r" + text : text + "\n");
  last_drawn_ = Clock::now();
  up_to_date_ = true;
}

void ProgressBar::write(std::string_view text) const {
  if (options_.write) {
    options_.write(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stderr);
  }
}

}  // namespace tideflow
