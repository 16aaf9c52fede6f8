#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <mutex>

#include "io/event.h"
#include "runtime/apply.h"
#include "tideflow/io/tfrecord.h"
#include "tideflow/summary/summary.h"

namespace tideflow::summary {
namespace {

constexpr std::string_view kFilePrefix = "events.out.tfevents.";

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

/// TensorBoard reads a folder's files in the order of their names, so the time in a new name is
/// later than in any other, even if the launches share a second or the clock was set back.
io::Path new_file_in(const io::Path& directory) {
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
  return directory / fmt::format("{}{:010}.{}.{}.{}", kFilePrefix, seconds, host_name(), ::getpid(),
                                 ::gettid());
}

}  // namespace

class Writer::File {
 public:
  File(io::Path path, const WriterOptions& options)
      : path_(std::move(path)),
        options_(options),
        records_(std::in_place, path_, io::TFRecordOptions{.if_exists = io::IfExists::fail}) {
    records_->write(io::encode_version_event(seconds_since_1970()));
    if (options.first_step) start_at(*options.first_step);
    flush_records();
  }

  const io::Path& path() const { return path_; }

  void write_scalar(std::string_view tag, float value, std::int64_t step) {
    const std::scoped_lock lock(mutex_);
    if (!records_) {
      throw StateError(fmt::format("Cannot log \"{}\": the writer of \"{}\" is closed.", tag,
                                   path_.parent_path().string()));
    }
    if (!started_) start_at(step);
    records_->write(io::encode_scalar_event(seconds_since_1970(), step, tag, value));
    if (++waiting_ > options_.max_queue ||
        Clock::now() - last_flush_ >= std::chrono::milliseconds(options_.flush_millis)) {
      flush_records();
    }
  }

  void flush() {
    const std::scoped_lock lock(mutex_);
    if (records_) flush_records();
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    if (records_) flush_records();
    records_.reset();
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// The first launch says so too, because TensorBoard ignores the first start that it sees.
  void start_at(std::int64_t step) {
    records_->write(io::encode_start_event(seconds_since_1970(), step));
    started_ = true;
  }

  void flush_records() {
    records_->flush();
    waiting_ = 0;
    last_flush_ = Clock::now();
  }

  io::Path path_;
  WriterOptions options_;
  std::mutex mutex_;
  std::optional<io::TFRecordWriter> records_;
  bool started_ = false;
  std::int64_t waiting_ = 0;
  Clock::time_point last_flush_;
};

Writer::Writer(const std::filesystem::path& directory, const WriterOptions& options) {
  if (options.max_queue < 0 || options.flush_millis < 0) {
    fail<ValueError>("create_file_writer", "max_queue and flush_millis cannot be negative.");
  }
  io::make_directories(directory);
  file_ = std::make_shared<File>(new_file_in(directory), options);
}

const std::filesystem::path& Writer::path() const { return file_->path(); }

void Writer::write_scalar(std::string_view tag, float value, std::int64_t step) const {
  file_->write_scalar(tag, value, step);
}

void Writer::flush() const {
  const auto flush_file = [file = file_](const Arrays&) {
    file->flush();
    return Arrays();
  };
  call_host({"summary.flush", {}, graph::VariableAccess::reads, flush_file}, {});
}

void Writer::close() const { file_->close(); }

}  // namespace tideflow::summary
