#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tideflow {

struct ProgressBarOptions {
  /// Leads each line.
  std::string label{};
  /// Steps that were done before, which do not count towards the speed.
  std::int64_t initial = 0;
  /// Takes the text. By default it goes to standard error.
  std::function<void(std::string_view)> write{};
  /// Whether one line is drawn over and over. By default, whether the text goes to a terminal.
  std::optional<bool> interactive{};
  /// The least time between lines. By default 0.1 s if interactive, and otherwise 10 s.
  std::optional<std::chrono::duration<double>> interval{};
  /// The width of the terminal that `write` leads to, if it does.
  std::optional<std::size_t> columns{};
  /// When the work began. By default, now.
  std::optional<std::chrono::steady_clock::time_point> start{};
  /// Of the bar itself, in characters.
  std::size_t width = 20;
  /// If there is one, the last line tells the time for each: "2ms/step".
  std::string unit{};
};

/// Options that send a bar to standard output.
ProgressBarOptions standard_output();

/// Shows how far a loop has come. In a terminal it redraws one line that fits the window, and in a
/// log file it adds a plain line now and then.
///
///     epoch 2/5  312/469 [=============>      ] 0:05 left  loss: 0.2841  accuracy: 0.8969
class ProgressBar {
 public:
  using Values = std::vector<std::pair<std::string, double>>;

  /// With no total it only counts. Throws ValueError unless `0 <= initial <= total`.
  explicit ProgressBar(std::optional<std::int64_t> total, ProgressBarOptions options = {});
  /// Calls `finish`.
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Says how many steps are done in all, and what to show beside the bar.
  void update(std::int64_t done, Values values = {});
  /// Whether `update` would draw now. If not, `count` is enough, and needs no values.
  bool is_due() const;
  void count(std::int64_t done);
  /// Shows the last update, or these values, and ends the line. Later calls do nothing.
  void finish(std::optional<Values> values = {});

 private:
  using Clock = std::chrono::steady_clock;

  std::string position(bool with_bar) const;
  std::string timing() const;
  std::string line(bool with_bar) const;
  void draw();

  std::optional<std::int64_t> total_;
  ProgressBarOptions options_;
  bool interactive_ = false;
  std::int64_t done_;
  Values values_;
  Clock::time_point start_;
  Clock::time_point last_drawn_;
  std::size_t drawn_width_ = 0;
  bool up_to_date_ = false;
  bool finished_ = false;
};

}  // namespace tideflow
