#include "cpu/threads.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/thread_pool.h"

namespace tideflow::cpu {
namespace {

std::int64_t usable_cores() {
  cpu_set_t allowed;
  const std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                 ? CPU_COUNT(&allowed)
                                 : std::thread::hardware_concurrency();
  // A container may see many cores but have the time of only a few.
  std::int64_t quota = 0;
  std::int64_t period = 0;
  std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
  return period > 0 ? std::min(cores, (quota + period - 1) / period) : cores;
}

int default_thread_count(int processes) {
  // The variable that schedulers and other numerical libraries already agree on.
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const std::int64_t asked = setting != nullptr ? std::strtoll(setting, nullptr, 10) : 0;
  return static_cast<int>(
      std::clamp<std::int64_t>(asked > 0 ? asked : usable_cores() / processes, 1, kMostThreads));
}

std::atomic<int>& thread_limit() {
  static std::atomic<int> limit = default_thread_count(1);
  return limit;
}

std::atomic<bool> is_limit_chosen = false;

thread_local int own_count = 0;
thread_local ThreadPool* own_pool = nullptr;

/// A pool's threads never end, so one that a `ThreadShare` has used waits for the next.
struct Pools {
  static Pools& get() {
    // Threads do not survive fork, so a child starts pools of its own.
    static Pools* present = [] {
      pthread_atfork(nullptr, nullptr, [] { present = new Pools; });
      return new Pools;
    }();
    return *present;
  }

  ThreadPool* common = new ThreadPool;
  std::mutex mutex;
  std::vector<ThreadPool*> spare;
};

ThreadPool* take_spare_pool() {
  Pools& pools = Pools::get();
  const std::scoped_lock lock(pools.mutex);
  if (pools.spare.empty()) return new ThreadPool;
  ThreadPool* pool = pools.spare.back();
  pools.spare.pop_back();
  return pool;
}

/// Deals a kernel's workers out to threads, which may be fewer.
struct Job {
  void (*task)(const void* context, int worker);
  const void* context;
  int workers;
  int threads;

  mutable std::mutex mutex{};
  mutable std::exception_ptr failure{};
  mutable int failed_worker = workers;

  static void run_share(const void* self, int thread) noexcept {
    const Job& job = *static_cast<const Job*>(self);
    for (int worker = thread; worker < job.workers; worker += job.threads) {
      try {
        job.task(job.context, worker);
      } catch (...) {
        const std::lock_guard lock(job.mutex);
        if (worker < job.failed_worker) job.failure = std::current_exception();
        job.failed_worker = std::min(worker, job.failed_worker);
      }
    }
  }
};

}  // namespace

int thread_count() { return own_count > 0 ? own_count : thread_limit().load(); }

void set_thread_count(int count) {
  is_limit_chosen = true;
  thread_limit() = count;
}

void share_cores_among(int processes) {
  if (!is_limit_chosen) thread_limit() = default_thread_count(processes);
}

ThreadShare::ThreadShare(int count)
    : outer_count_(std::exchange(own_count, count)),
      outer_pool_(std::exchange(own_pool, count > 1 ? take_spare_pool() : nullptr)) {}

ThreadShare::~ThreadShare() {
  own_count = outer_count_;
  if (ThreadPool* pool = std::exchange(own_pool, outer_pool_)) {
    const std::scoped_lock lock(Pools::get().mutex);
    Pools::get().spare.push_back(pool);
  }
}

int ThreadShare::present() { return own_count; }

int workers_for(std::int64_t work, std::int64_t work_per_worker) {
  return static_cast<int>(std::clamp<std::int64_t>(work / work_per_worker, 1, thread_count()));
}

std::byte* thread_scratch(std::size_t bytes) {
  // Kept apart from its owner, whose destructor would make every call check that it is set up.
  thread_local std::span<std::byte> scratch;
#ifdef __SANITIZE_ADDRESS__
  if (bytes != scratch.size()) scratch = {};  // A buffer with room to spare would hide an overrun.
#endif
  if (bytes > scratch.size()) {
    thread_local std::shared_ptr<void> memory;
    memory = allocate(bytes);
    scratch = {static_cast<std::byte*>(memory.get()), bytes};
  }
  return scratch.data();
}

void run_in_parallel(int workers, void (*task)(const void* context, int worker),
                     const void* context) {
  const Job job{task, context, workers, std::min(workers, thread_count())};
  (own_pool != nullptr ? own_pool : Pools::get().common)->run(job.threads, Job::run_share, &job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace tideflow::cpu
