// Splitting work over cores. A kernel fixes its number of workers when it is bound, so its results
// do not depend on how many threads turn up to run them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace tideflow::cpu {

inline constexpr int kMostThreads = 1024;

/// How many threads large work may use: every core unless limited.
int thread_count();
void set_thread_count(int count);

/// Makes the default count that of one in `processes` that share the cores. A count that the user
/// chose stays.
void share_cores_among(int processes);

class ThreadPool;

/// While it lives, this thread has `count` threads to itself, its own among them. For one of
/// several replicas or clients, and for binding kernels that a worker will run.
class ThreadShare {
 public:
  explicit ThreadShare(int count);
  ~ThreadShare();
  ThreadShare(const ThreadShare&) = delete;
  ThreadShare& operator=(const ThreadShare&) = delete;

  /// The count of this thread's innermost one, or 0.
  static int present();

 private:
  int outer_count_;
  ThreadPool* outer_pool_;
};

/// How many workers `work` deserves if each needs `work_per_worker` to repay waking it. Waking
/// costs a few microseconds, so a worker should get at least ten microseconds' worth.
int workers_for(std::int64_t work, std::int64_t work_per_worker);

struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
};

/// A worker's even share of [0, count). Shares start at multiples of `granule`, and may be empty.
constexpr Range share(std::int64_t count, int worker, int workers, std::int64_t granule = 1) {
  const std::int64_t granules = (count + granule - 1) / granule;
  return {std::min(count, granules * worker / workers * granule),
          std::min(count, granules * (worker + 1) / workers * granule)};
}

void run_in_parallel(int workers, void (*task)(const void* context, int worker),
                     const void* context);

/// Calls `task(worker)` for each worker, in parallel, and waits. Tasks must not wait for each
/// other. If some throw, the exception of the lowest worker is rethrown.
template <class Task>
void run_workers(int workers, const Task& task) {
  if (workers == 1) return task(0);
  run_in_parallel(
      workers,
      [](const void* context, int worker) { (*static_cast<const Task*>(context))(worker); }, &task);
}

/// At least `bytes` of this thread's own memory, good until it asks again.
std::byte* thread_scratch(std::size_t bytes);

/// Calls `task(worker, scratch)` likewise. The scratch belongs to the thread and not to the arena,
/// whose bytes another core may have written last: between cores that share no cache, taking them
/// over costs more than filling them. A task must not start workers of its own.
template <class Task>
void run_workers(int workers, std::size_t scratch_bytes, const Task& task) {
  run_workers(workers, [&](int worker) { task(worker, thread_scratch(scratch_bytes)); });
}

/// Calls `task(range)` for each worker's share of [0, count) that is not empty.
template <class Task>
void parallel_for(std::int64_t count, int workers, const Task& task) {
  run_workers(workers, [&](int worker) {
    const Range range = share(count, worker, workers);
    if (range.size() > 0) task(range);
  });
}

}  // namespace tideflow::cpu
