// Threads that help a caller, but that it never waits for to turn up: it takes back any share that
// has not been started. OpenMP ends each region with a barrier instead, which costs a time slice of
// the scheduler whenever another process has a core.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "core/memory.h"

namespace tideflow::cpu {

/// Its threads never end, so a pool is never destroyed.
class ThreadPool {
 public:
  using Share = void (*)(const void* context, int index) noexcept;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() = delete;

  /// Calls `share(context, i)` for each i below `count`, and returns when all are done. Share i
  /// goes to the same thread each time, whose cache still has its data. While the pool serves one
  /// caller, others run all their shares themselves.
  void run(int count, Share share, const void* context);

 private:
  enum class State : std::uint8_t { idle, offered, running };

  struct alignas(kAlignment) Helper {
    std::atomic<State> state = State::idle;
    std::atomic<bool> is_asleep = false;
    std::mutex mutex;
    std::condition_variable wake;

    void offer();
    bool take_offer(State next);
    void wait_for_offer();
  };

  /// Starts threads until there are `count`, or the system refuses more.
  void grow_to(int count);
  [[noreturn]] void serve(Helper& helper, int index);

  std::atomic_flag is_busy_;
  Share share_ = nullptr;
  const void* context_ = nullptr;
  std::deque<Helper> helpers_;
};

}  // namespace tideflow::cpu
