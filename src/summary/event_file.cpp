#include "summary/event_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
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

}  // namespace

EventFile::EventFile(const io::Path& directory, const WriterOptions& options)
    : records_(new_file_in(directory, options.filename_suffix), {.if_exists = io::IfExists::fail}) {
  records_.write(io::encode_version_event(seconds_since_1970()));
  if (options.first_step) start_at(*options.first_step);
  records_.flush();
}

/// The first launch says so too, because TensorBoard ignores the first start that it sees.
void EventFile::start_at(std::int64_t step) {
  records_.write(io::encode_start_event(seconds_since_1970(), step));
  has_started_ = true;
}

void EventFile::add(Point point) {
  if (!has_started_ && point.series->kind != Kind::event) start_at(point.step);
  std::shared_ptr<Entry>& entry = latest_[point.series->tag];
  if (!entry || !entry->merged.absorb(point)) {
    if (entry) entry->is_latest = false;
    entry = std::make_shared<Entry>(Entry{MergedPoint(std::move(point))});
  }
  if (!std::exchange(entry->is_waiting, true)) waiting_.push_back(entry);
}

void EventFile::write(bool all) {
  for (std::shared_ptr<Entry>& entry : std::exchange(waiting_, {})) {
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
