#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "summary/event_file.h"

namespace tideflow::summary {

/// Takes points from any thread, and has a thread of its own encode and write them.
class EventQueue {
 public:
  static std::shared_ptr<EventQueue> open(const io::Path& directory, const WriterOptions& options);
  /// For a process that is about to end. It reports no failure.
  static void flush_all() noexcept;

  EventQueue(const EventQueue&) = delete;
  EventQueue& operator=(const EventQueue&) = delete;

  const io::Path& path() const { return path_; }
  /// Throws StateError once it is closed, and in a forked child.
  void push(Point point);
  void flush();
  void close();

 private:
  EventQueue(const io::Path& directory, WriterOptions options);
  ~EventQueue();

  /// Whether a parent opened it. Its thread and its locks are then of no use.
  bool is_inherited() const;
  void write(bool all);
  void serve();

  WriterOptions options_;
  int forks_;

  std::mutex file_mutex_;
  /// Empty once it is closed, and on any worker but the chief.
  std::optional<EventFile> file_;
  io::Path path_;

  /// Guards the rest. It is taken after `file_mutex_`.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Point> points_;
  std::size_t bytes_ = 0;
  bool is_closed_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace tideflow::summary
