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

ProgressBarOptions options_for(std::FILE* stream) {
  winsize window{};
  const bool is_known = ::ioctl(::fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col > 1;
  const auto write = [stream](std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
  };
  return {.write = write,
          .interactive = ::isatty(::fileno(stream)) == 1,
          .columns = is_known ? std::optional<std::size_t>(window.ws_col) : std::nullopt};
}

/// A name that holds a line break or an escape code must not forge lines of a log.
std::string without_controls(std::string text) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  std::replace_if(text.begin(), text.end(), is_control, ' ');
  return text;
}

/// At most `size` bytes. It drops whole values, because the start of 1.000e-03 would mislead.
void shorten(std::string& text, std::size_t size) {
  if (text.size() <= size) return;
  if (const std::size_t gap = text.rfind("  ", size); gap != std::string::npos && gap > 0)
    size = gap;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  text.resize(size);
}

std::string as_duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.1f}s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.0f}ms", seconds * 1e3)
                         : fmt::format("{:.0f}us", seconds * 1e6);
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

ProgressBarOptions standard_output() { return options_for(stdout); }

ProgressBar::ProgressBar(std::optional<std::int64_t> total, ProgressBarOptions options)
    : total_(total),
      options_(std::move(options)),
      done_(options_.initial),
      start_(options_.start.value_or(Clock::now())),
      last_drawn_(start_) {
  if (done_ < 0 || done_ > total.value_or(done_)) {
    throw ValueError(fmt::format("A progress bar cannot start at step {} of {}.", done_,
                                 total ? std::to_string(*total) : "any"));
  }
  interactive_ = options_.interactive.value_or(false);
  if (options_.write) return;
  ProgressBarOptions standard_error = options_for(stderr);
  options_.write = std::move(standard_error.write);
  options_.columns = standard_error.columns;
  if (!options_.interactive) interactive_ = standard_error.interactive == true;
}

ProgressBar::~ProgressBar() {
  try {
    finish();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

void ProgressBar::count(std::int64_t done) {
  done_ = std::max<std::int64_t>(done, 0);
  if (total_ && done_ > *total_) total_.reset();  // It was only an estimate.
  up_to_date_ = false;
}

bool ProgressBar::is_due() const {
  if (finished_) return false;
  const auto interval =
      options_.interval.value_or(std::chrono::duration<double>(interactive_ ? 0.1 : 10.0));
  const bool is_first = interactive_ && drawn_width_ == 0;
  return is_first || Clock::now() - last_drawn_ >= interval;
}

void ProgressBar::update(std::int64_t done, Values values) {
  count(done);
  values_ = std::move(values);
  if (is_due()) draw();
}

void ProgressBar::finish(std::optional<Values> values) {
  if (std::exchange(finished_, true)) return;
  if (values) values_ = std::move(*values);
  // A line that was drawn on the way may have been cut, or have had no total.
  if (values || !total_ || (interactive_ && options_.columns)) up_to_date_ = false;
  if (!total_) total_ = done_;
  if (!up_to_date_) draw();
  if (interactive_) options_.write("\n");
}

std::string ProgressBar::position(bool with_bar) const {
  if (!total_) return fmt::format("{}/?", done_);
  const std::int64_t total = *total_;
  std::string text = fmt::format("{:>{}}/{}", done_, std::to_string(total).size(), total);
  if (!with_bar) return text;
  const double fraction = total > 0 ? static_cast<double>(done_) / static_cast<double>(total) : 1;
  std::string bar(static_cast<std::size_t>(fraction * static_cast<double>(options_.width)), '=');
  if (done_ < total) bar += '>';
  return text + fmt::format(" [{:<{}}]", bar, options_.width);
}

std::string ProgressBar::timing() const {
  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  if (done_ <= options_.initial) return done_ == total_ ? " " + as_clock(elapsed) : "";
  const double per_step = elapsed / static_cast<double>(done_ - options_.initial);
  if (total_ && done_ < *total_ && !finished_) {
    return fmt::format(" {} left", as_clock(per_step * static_cast<double>(*total_ - done_)));
  }
  if (options_.unit.empty()) return " " + as_clock(elapsed);
  return fmt::format(" {} {}/{}", as_clock(elapsed), as_duration(per_step), options_.unit);
}

std::string ProgressBar::line(bool with_bar) const {
  std::string line = options_.label.empty() ? "" : options_.label + "  ";
  line += position(with_bar) + timing();
  for (const auto& [name, value] : values_) {
    line += fmt::format("  {}: {}", name, as_number(value));
  }
  return without_controls(std::move(line));
}

void ProgressBar::draw() {
  std::string text = line(/*with_bar=*/true);
  if (interactive_) {
    // A wrapped line cannot be drawn over, so only the last may wrap.
    const std::size_t room = options_.columns.value_or(std::string::npos) - 1;
    if (text.size() > room) text = line(/*with_bar=*/false);
    if (!finished_) shorten(text, room);
    // Spaces rather than an escape code wipe the longer line before, since notebooks know none.
    text.resize(std::max(text.size(), drawn_width_), ' ');
    drawn_width_ = text.size();
  }
  options_.write(interactive_ ? "\r" + text : text + "\n");
  last_drawn_ = Clock::now();
  up_to_date_ = true;
}

}  // namespace tideflow
