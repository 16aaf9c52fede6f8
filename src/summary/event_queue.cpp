#include "summary/event_queue.h"

#include <fmt/core.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "core/chief.h"
#include "tideflow/core/error.h"

namespace tideflow::summary {
namespace {

// Waking the thread takes a core from the kernels, so it rests between writes.
constexpr std::chrono::milliseconds kRest(100);
// A program that logs faster than the thread can write does the writing itself.
constexpr std::size_t kMostWaitingBytes = std::size_t{64} << 20U;

std::atomic<int> fork_count = 0;

/// Only so that the end of the program can flush them.
struct OpenQueues {
  static OpenQueues& get() {
    // Never destroyed, because writers may outlive every static object.
    static OpenQueues& queues = *new OpenQueues();
    return queues;
  }

  OpenQueues() {
    std::atexit(EventQueue::flush_all);
    static const std::terminate_handler outer = std::set_terminate([] {
      EventQueue::flush_all();
      outer();
    });
    ::pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                     [] {
                       ++fork_count;
                       get().mutex.unlock();
                     });
  }

  std::mutex mutex;
  std::vector<std::weak_ptr<EventQueue>> all;
};

}  // namespace

std::shared_ptr<EventQueue> EventQueue::open(const io::Path& directory,
                                             const WriterOptions& options) {
  OpenQueues& queues = OpenQueues::get();
  std::shared_ptr<EventQueue> queue(new EventQueue(directory, options), [](EventQueue* ended) {
    if (!ended->is_inherited()) delete ended;
  });
  const std::scoped_lock lock(queues.mutex);
  std::erase_if(queues.all, [](const auto& other) { return other.expired(); });
  queues.all.push_back(queue);
  return queue;
}

void EventQueue::flush_all() noexcept {
  OpenQueues& queues = OpenQueues::get();
  const std::scoped_lock lock(queues.mutex);
  for (const std::weak_ptr<EventQueue>& open : queues.all) {
    try {
      if (const std::shared_ptr<EventQueue> queue = open.lock()) queue->flush();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());  // A host's handler of warnings may be gone.
    }
  }
}

EventQueue::EventQueue(const io::Path& directory, WriterOptions options)
    : options_(std::move(options)), forks_(fork_count) {
  if (is_chief_process()) file_.emplace(directory, options_);
  path_ = file_ ? file_->path() : directory / "";
}

EventQueue::~EventQueue() {
  try {
    close();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

bool EventQueue::is_inherited() const { return forks_ != fork_count; }

void EventQueue::push(Point point) {
  const auto refuse = [&](std::string_view reason) {
    throw StateError(fmt::format("Cannot log \"{}\": the writer of \"{}\" {}.", point.series->tag,
                                 path_.parent_path().string(), reason));
  };
  if (is_inherited()) refuse("belongs to the parent process. Create one in this process");
  std::unique_lock lock(mutex_);
  if (is_closed_) refuse("is closed");
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  bytes_ += sizeof point + (point.values.defined() ? point.values.spec().bytes() : 0);
  points_.push_back(std::move(point));

  const bool is_immediate = options_.max_queue == 0 || options_.flush_millis == 0;
  if (is_immediate || bytes_ > kMostWaitingBytes) {
    lock.unlock();
    return write(is_immediate);
  }
  if (!thread_.joinable()) thread_ = std::thread(&EventQueue::serve, this);
  if (points_.size() == 1 || std::ssize(points_) - 1 == options_.max_queue) changed_.notify_one();
}

void EventQueue::flush() {
  if (is_inherited()) return;
  write(/*all=*/true);
}

void EventQueue::close() {
  if (is_inherited()) return;
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  changed_.notify_one();
  if (thread.joinable()) thread.join();
  const auto release_file = [&] {
    const std::scoped_lock file_lock(file_mutex_);
    file_.reset();
  };
  try {
    flush();
  } catch (...) {
    release_file();
    throw;
  }
  release_file();
}

void EventQueue::write(bool all) {
  const std::scoped_lock file_lock(file_mutex_);
  std::vector<Point> points;
  {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    points.reserve(points_.size());
    points.swap(points_);
    bytes_ = 0;
  }
  if (!file_) return;
  for (Point& point : points) file_->add(std::move(point));
  file_->write(all);
}

void EventQueue::serve() {
  const std::chrono::milliseconds patience(options_.flush_millis);
  bool holds_latest_points = false;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closed_ || holds_latest_points || !points_.empty(); });
    const bool is_full = changed_.wait_for(
        lock, patience, [&] { return is_closed_ || std::ssize(points_) > options_.max_queue; });
    if (is_closed_) return;
    lock.unlock();
    std::exception_ptr failure;
    try {
      write(/*all=*/!is_full);
    } catch (...) {
      failure = std::current_exception();
    }
    holds_latest_points = is_full;
    lock.lock();
    if (failure) failure_ = failure;
    changed_.wait_for(lock, std::min(kRest, patience), [&] { return is_closed_; });
  }
}

}  // namespace tideflow::summary
