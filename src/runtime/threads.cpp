#include "tideflow/runtime/threads.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <vector>

#include "core/interrupt.h"
#include "cpu/threads.h"
#include "tideflow/core/error.h"

namespace tideflow {

void run_on_threads(int count, const std::function<void(int, const std::atomic<bool>&)>& work) {
  std::atomic<bool> is_cancelled = false;
  const auto serve = [&](int index) {
    const CancellationScope cancellable(is_cancelled);
    const cpu::ThreadShare one_thread(1);
    try {
      work(index, is_cancelled);
    } catch (...) {
      if (!is_cancelled.exchange(true)) throw;
    }
  };

  // The futures wait for their threads as they end.
  std::vector<std::future<void>> running;
  try {
    while (std::ssize(running) < count) {
      running.push_back(std::async(std::launch::async, serve, static_cast<int>(running.size())));
    }
    for (std::future<void>& thread : running) {
      while (thread.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
        check_interrupt();
      thread.get();
    }
  } catch (...) {
    is_cancelled = true;
    const auto is_stuck = [](const std::future<void>& thread) {
      return thread.valid() &&
             thread.wait_for(std::chrono::seconds(5)) != std::future_status::ready;
    };
    if (std::ranges::any_of(running, is_stuck)) {
      warn(
          "Waiting for a thread to return from your code. Only killing the process ends it "
          "sooner.");
    }
    throw;
  }
}

}  // namespace tideflow
