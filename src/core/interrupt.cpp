#include "core/interrupt.h"

#include <chrono>
#include <utility>

#include "tideflow/core/error.h"

namespace tideflow {
namespace {

std::atomic<InterruptCheck> interrupt_check = nullptr;

struct Polling {
  const std::atomic<bool>* cancelled = nullptr;
  std::int64_t polls_to_skip = 0;
  std::chrono::steady_clock::time_point last_look{};
  std::chrono::steady_clock::time_point last_check{};
};

thread_local Polling polling;

}  // namespace

InterruptCheck set_interrupt_check(InterruptCheck check) { return interrupt_check.exchange(check); }

CancellationScope::CancellationScope(const std::atomic<bool>& cancelled)
    : outer_(std::exchange(polling.cancelled, &cancelled)) {}

CancellationScope::~CancellationScope() { polling.cancelled = outer_; }

void poll_interrupt() {
  using namespace std::chrono_literals;
  Polling& state = polling;
  if (--state.polls_to_skip > 0) return;
  // Reading the clock costs as much as a tiny step, so fast loops seldom do.
  const auto now = std::chrono::steady_clock::now();
  state.polls_to_skip = now - std::exchange(state.last_look, now) < 1ms ? 32 : 1;
  if (state.cancelled != nullptr && *state.cancelled) throw Cancelled();
  if (now - state.last_check < 50ms) return;
  state.last_check = now;
  check_interrupt();
}

void check_interrupt() {
  if (const InterruptCheck check = interrupt_check) check();
}

}  // namespace tideflow
