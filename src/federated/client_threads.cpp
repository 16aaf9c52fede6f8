#include "federated/client_threads.h"

#include <algorithm>
#include <atomic>

#include "runtime/variable_copies.h"
#include "tideflow/runtime/threads.h"

namespace tideflow::federated {

void run_as_clients(cpu::Range positions, int threads,
                    const std::function<void(std::int64_t)>& work) {
  std::atomic<std::int64_t> next = positions.begin;
  const auto serve = [&](int thread, const std::atomic<bool>& is_cancelled) {
    thread_state().lane = thread + 1;
    for (std::int64_t position = next++; position < positions.end && !is_cancelled;
         position = next++) {
      const VariableCopies own;
      work(position);
    }
  };
  run_on_threads(static_cast<int>(std::min<std::int64_t>(threads, positions.size())), serve);
}

}  // namespace tideflow::federated
