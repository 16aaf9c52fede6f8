#include "federated/client_threads.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <vector>

#include "core/interrupt.h"
#include "runtime/variable_copies.h"

namespace tideflow::federated {

void run_as_clients(cpu::Range positions, int threads,
                    const std::function<void(std::int64_t)>& work) {
  std::atomic<std::int64_t> next = positions.begin;
  std::atomic<bool> is_cancelled = false;
  const auto serve = [&](std::size_t lane) {
    const CancellationScope cancellable(is_cancelled);
    const cpu::ThreadShare one_thread(1);
    thread_state().lane = lane;
    try {
      for (std::int64_t position = next++; position < positions.end && !is_cancelled;
           position = next++) {
        const VariableCopies own;
        work(position);
      }
    } catch (...) {
      if (!is_cancelled.exchange(true)) throw;
    }
  };

  // The futures wait for their threads as they end.
  std::vector<std::future<void>> running;
  try {
    while (std::ssize(running) < std::min<std::int64_t>(threads, positions.size())) {
      running.push_back(std::async(std::launch::async, serve, running.size() + 1));
    }
    for (std::future<void>& thread : running) {
      while (thread.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
        check_interrupt();
      thread.get();
    }
  } catch (...) {
    is_cancelled = true;
    throw;
  }
}

}  // namespace tideflow::federated
