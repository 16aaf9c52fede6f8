#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <exception>

#include "cpu/device.h"

namespace tideflow::cpu {
namespace {

// OpenMP's pool does not survive fork, and a child that used it would wait for ever.
std::atomic<bool> is_forked_child = false;

std::atomic<int>& thread_limit() {
  static std::atomic<int> limit = [] {
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
    return omp_get_max_threads();
  }();
  return limit;
}

}  // namespace

int thread_count() { return is_forked_child ? 1 : thread_limit().load(); }

void set_thread_count(int count) { thread_limit() = count; }

int workers_for(std::int64_t work, std::int64_t work_per_worker) {
  return static_cast<int>(std::clamp<std::int64_t>(work / work_per_worker, 1, thread_count()));
}

void run_in_parallel(int workers, void (*task)(const void* context, int worker),
                     const void* context) {
  const int threads = thread_count();
  if (threads == 1) {
    for (int worker = 0; worker < workers; ++worker) task(context, worker);
    return;
  }

  std::exception_ptr failure;
  int failed_worker = workers;
  // The whole pool always comes, because OpenMP ends the threads that a smaller team leaves out.
#pragma omp parallel num_threads(threads)
  {
    const graph::DeviceGuard guard(device());
    for (int worker = omp_get_thread_num(); worker < workers; worker += omp_get_num_threads()) {
      try {
        task(context, worker);
      } catch (...) {
#pragma omp critical(tideflow_failure)
        if (worker < failed_worker) {
          failed_worker = worker;
          failure = std::current_exception();
        }
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tideflow::cpu
