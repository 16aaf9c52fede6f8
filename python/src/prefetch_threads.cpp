// The threads of `prefetch`, which must not keep the interpreter from ending.

#include <unistd.h>

#include <chrono>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "dataset_callbacks.h"
#include "tideflow/data/threads.h"

namespace tideflow::python {
namespace {

/// A thread that is waited for, but not for ever: it may be in a generator that blocks. It owns all
/// that it uses, so it can be left to end by itself.
class PrefetchThread {
 public:
  explicit PrefetchThread(data::BackgroundWork work) : stop_(std::move(work.stop)) {
    std::promise<void> ended;
    ended_ = ended.get_future();
    std::thread thread([run = std::move(work.run), ended = std::move(ended)]() mutable {
      run();
      run = nullptr;
      ended.set_value();
    });
    id_ = thread.get_id();
    thread.detach();
  }

  void stop() const {
    if (process_ == ::getpid()) stop_();
  }

  void wait_until(std::chrono::steady_clock::time_point deadline) const {
    // The collector may drop an iterator on that iterator's own thread.
    if (process_ != ::getpid() || id_ == std::this_thread::get_id() || !nb::is_alive()) return;
    std::optional<ReleasedGil> released;
    if (PyGILState_Check() != 0) released.emplace();
    ended_.wait_until(deadline);
  }

 private:
  std::function<void()> stop_;
  std::shared_future<void> ended_;
  std::thread::id id_;
  pid_t process_ = ::getpid();
};

using PrefetchThreads = std::vector<std::shared_ptr<const PrefetchThread>>;

void end_threads(const PrefetchThreads& threads) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (const auto& thread : threads) thread->stop();
  for (const auto& thread : threads) thread->wait_until(deadline);
}

/// The threads that must end before the interpreter does.
class LiveThreads {
 public:
  /// Never destroyed, since a thread may outlive the statics.
  static LiveThreads& all() {
    static auto* const threads = new LiveThreads();
    return *threads;
  }

  std::shared_ptr<void> start(data::BackgroundWork work) {
    const auto thread = std::make_shared<const PrefetchThread>(std::move(work));
    const std::scoped_lock lock(mutex_);
    threads_.push_back(thread);
    return {this, [thread](LiveThreads* self) {
              end_threads({thread});
              const std::scoped_lock erasing(self->mutex_);
              std::erase(self->threads_, thread);
            }};
  }

  PrefetchThreads snapshot() {
    const std::scoped_lock lock(mutex_);
    return threads_;
  }

 private:
  std::mutex mutex_;
  PrefetchThreads threads_;
};

}  // namespace

void adopt_prefetch_threads() {
  data::set_thread_starter(
      [](data::BackgroundWork work) { return LiveThreads::all().start(std::move(work)); });
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { end_threads(LiveThreads::all().snapshot()); }));
}

}  // namespace tideflow::python
