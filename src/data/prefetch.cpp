#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/stage.h"
#include "tideflow/data/threads.h"

namespace tideflow::data {
namespace {

class JoinedThread {
 public:
  explicit JoinedThread(BackgroundWork work)
      : stop_(std::move(work.stop)), thread_(std::move(work.run)) {}
  ~JoinedThread() {
    stop_();
    thread_.join();
  }
  JoinedThread(const JoinedThread&) = delete;
  JoinedThread& operator=(const JoinedThread&) = delete;

  static std::shared_ptr<void> start(BackgroundWork work) {
    return std::make_shared<JoinedThread>(std::move(work));
  }

 private:
  std::function<void()> stop_;
  std::thread thread_;
};

std::atomic<ThreadStarter> thread_starter = JoinedThread::start;

/// Between the thread that makes elements and the one that takes them. Nothing is made or freed
/// under its lock, since either may wait for an interpreter's.
class PrefetchQueue {
 public:
  PrefetchQueue(Dataset dataset, const Pass& pass, std::int64_t capacity)
      : dataset_(std::move(dataset)), input_(dataset_.source().open(pass)), capacity_(capacity) {}

  /// Only before `fill` begins.
  Cursor& input() { return *input_; }

  void fill() {
    const CancellationScope cancellation(stopped_);
    for (bool has_more = true; has_more && wait_for_room();) {
      Outcome outcome;
      try {
        outcome.element = input_->next();
        has_more = outcome.element.has_value();
      } catch (const Cancelled&) {
        break;
      } catch (...) {
        outcome.error = std::current_exception();
      }
      const std::scoped_lock lock(mutex_);
      outcomes_.push_back(std::move(outcome));
      changed_.notify_all();
    }
    input_.reset();
  }

  std::optional<Nest> take() {
    using namespace std::chrono_literals;
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, 5ms, [&] { return !outcomes_.empty(); })) {
      lock.unlock();
      poll_interrupt();
      if (stopped_ || process_ != ::getpid()) {
        throw StateError(
            "The thread of this iterator's prefetch is gone, because the process has forked or is "
            "ending. Make a new iterator.");
      }
      lock.lock();
    }
    // The end stays, for later calls.
    if (!outcomes_.front().element && !outcomes_.front().error) return std::nullopt;
    Outcome outcome = std::move(outcomes_.front());
    outcomes_.pop_front();
    lock.unlock();
    changed_.notify_all();
    if (outcome.error) std::rethrow_exception(outcome.error);
    return std::move(outcome.element);
  }

  void stop() {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    changed_.notify_all();
  }

 private:
  /// With neither, the end.
  struct Outcome {
    std::optional<Nest> element;
    std::exception_ptr error;
  };

  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopped_ || std::ssize(outcomes_) < capacity_; });
    return !stopped_;
  }

  Dataset dataset_;
  CursorPointer input_;
  std::int64_t capacity_;
  pid_t process_ = ::getpid();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Outcome> outcomes_;
  std::atomic<bool> stopped_ = false;
};

/// The thread starts with the first element, so that a restored iterator can skip before that.
class PrefetchCursor final : public Cursor {
 public:
  PrefetchCursor(const Dataset& input, const Pass& pass, std::int64_t capacity)
      : queue_(std::make_shared<PrefetchQueue>(input, pass, capacity)) {}

  std::optional<Nest> next() override {
    if (!thread_) {
      thread_ = thread_starter.load()({.run = [queue = queue_] { queue->fill(); },
                                       .stop =
                                           [weak = std::weak_ptr(queue_)] {
                                             if (const auto queue = weak.lock()) queue->stop();
                                           }});
    }
    return queue_->take();
  }
  std::int64_t skip(std::int64_t count) override {
    return thread_ ? Cursor::skip(count) : queue_->input().skip(count);
  }

 private:
  std::shared_ptr<PrefetchQueue> queue_;
  std::shared_ptr<void> thread_;
};

}  // namespace

ThreadStarter set_thread_starter(ThreadStarter starter) { return thread_starter.exchange(starter); }

Dataset Dataset::prefetch(std::int64_t buffer_size) const {
  constexpr std::int64_t kDefaultBufferSize = 4;
  if (buffer_size == kAutotune) buffer_size = kDefaultBufferSize;
  require_count("prefetch", "buffer_size", buffer_size, 0);
  if (buffer_size == 0) return *this;
  // Workers agree on each element of a distributed dataset, which only their own threads can do.
  for (const Nest& leaf : leaves_of(element_spec())) {
    if (leaf.kind() == Nest::Kind::tensor || leaf.flatten().empty()) continue;
    throw ValueError(
        "A distributed dataset cannot be prefetched. Call `prefetch` before distributing it.");
  }
  return make_stage(element_spec(), cardinality(), source().randomness(),
                    [input = *this, buffer_size](const Pass& pass) {
                      return std::make_unique<PrefetchCursor>(input, pass, buffer_size);
                    });
}

}  // namespace tideflow::data
