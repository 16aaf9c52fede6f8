#include "summary/event_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <mutex>
#include <utility>

#include "io/event.h"

namespace tideflow::summary {
namespace {

constexpr std::string_view kFilePrefix = "events.out.tfevents.";

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

/// TensorBoard reads a folder's files in the order of their names, so the time in a new name is
/// later than in any other, even if the launches share a second or the clock was set back.
io::Path new_file_in(const io::Path& directory, const std::string& suffix) {
  io::make_directories(directory);
  auto seconds = static_cast<std::uint64_t>(seconds_since_1970());
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(kFilePrefix)) continue;
    std::uint64_t earlier = 0;
    std::from_chars(name.data() + kFilePrefix.size(), name.data() + name.size(), earlier);
    seconds = std::max(seconds, earlier + 1);
  }
  // The thread's id keeps apart writers that open one folder at the same moment.
  return directory / fmt::format("{}{:010}.{}.{}.{}{}", kFilePrefix, seconds, host_name(),
                                 ::getpid(), ::gettid(), suffix);
}

bool is_curve(const Point& point) {
  return point.series->kind == Kind::scalar || point.series->kind == Kind::histogram;
}

}  // namespace

/// How far this process has logged each curve of a folder. A further writer there is a new launch
/// only if it goes back on one.
class EventFile::History {
 public:
  static std::shared_ptr<History> of(const io::Path& directory) {
    // Never destroyed, because writers may outlive every static object.
    static auto& all = *new std::map<io::Path, std::shared_ptr<History>>();
    static std::mutex& mutex = *new std::mutex();
    std::error_code ignored;
    const io::Path key = std::filesystem::canonical(directory, ignored);
    const std::scoped_lock lock(mutex);
    std::shared_ptr<History>& history = all[key];
    if (!history) history = std::make_shared<History>();
    return history;
  }

  bool is_new_launch(const Point& point) {
    const std::scoped_lock lock(mutex_);
    const auto found = steps_.find(point.series->tag);
    return steps_.empty() || (found != steps_.end() && found->second >= point.step);
  }

  void note(const Point& point) {
    const std::scoped_lock lock(mutex_);
    steps_[point.series->tag] = point.step;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::int64_t> steps_;
};

EventFile::EventFile(const io::Path& directory, const WriterOptions& options)
    : records_(new_file_in(directory, options.filename_suffix), {.if_exists = io::IfExists::fail}),
      history_(History::of(directory)),
      has_started_(options.first_step.has_value()) {
  records_.write(io::encode_version_event(seconds_since_1970()));
  if (options.first_step) start_at(*options.first_step);
  records_.flush();
}

void EventFile::start_at(std::int64_t step) {
  records_.write(io::encode_start_event(seconds_since_1970(), step));
  has_said_start_ = true;
}

/// A start voids the points of all tags from its step on, so only a curve may cause one. But
/// TensorBoard ignores the first start of a run, so every file has one, if only one that voids
/// nothing.
void EventFile::start_before(const Point& point) {
  has_started_ = is_curve(point);
  if (!has_started_ || !history_->is_new_launch(point)) {
    if (!has_said_start_ && point.series->kind != Kind::event) start_at(kVoidsNothing);
    return;
  }
  start_at(point.step);
  for (const auto& [tag, entry] : latest_) {
    const Point& earlier = entry->merged.head();
    const bool is_voided = earlier.series->kind != Kind::event && earlier.step >= point.step;
    if (is_voided && !std::exchange(entry->is_waiting, true)) waiting_.push_back(entry);
  }
}

void EventFile::add(Point point) {
  if (!has_started_) start_before(point);
  std::shared_ptr<Entry>& entry = latest_[point.series->tag];
  if (!entry || !entry->merged.absorb(point)) {
    if (entry) entry->is_latest = false;
    entry = std::make_shared<Entry>(Entry{MergedPoint(std::move(point))});
  }
  if (!std::exchange(entry->is_waiting, true)) waiting_.push_back(entry);
}

void EventFile::write(bool all) {
  for (std::shared_ptr<Entry>& entry : std::exchange(waiting_, {})) {
    if (entry->is_latest && is_curve(entry->merged.head())) history_->note(entry->merged.head());
    entry->is_waiting = entry->is_latest && !all;
    if (entry->is_waiting) {
      waiting_.push_back(std::move(entry));
    } else {
      records_.write(entry->merged.encode());
    }
  }
  records_.flush();
}

}  // namespace tideflow::summary
