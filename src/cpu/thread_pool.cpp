#include "cpu/thread_pool.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#include "cpu/device.h"

namespace tideflow::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than the gaps in a training loop, because waking from sleep takes as long as a small
// kernel.
constexpr std::chrono::microseconds kTimeAwake{500};

/// Polls for a few microseconds, and then lets anything else that wants this core have it.
template <class Condition>
bool poll(const Condition& condition) {
  constexpr int kPolls = 256;
  for (int i = 0; i < kPolls; ++i) {
    if (condition()) return true;
    hwy::Pause();
  }
  std::this_thread::yield();
  return false;
}

}  // namespace

void ThreadPool::Helper::offer() {
  state = State::offered;
  if (!is_asleep) return;
  const std::lock_guard lock(mutex);
  wake.notify_one();
}

bool ThreadPool::Helper::take_offer(State next) {
  State expected = State::offered;
  return state.compare_exchange_strong(expected, next);
}

void ThreadPool::Helper::wait_for_offer() {
  const auto is_offered = [&] { return state == State::offered; };
  for (const auto until = Clock::now() + kTimeAwake; Clock::now() < until;) {
    if (poll(is_offered)) return;
  }
  // Any wake-up ends the sleep: if the offer has been taken back by then, the next is near.
  std::unique_lock lock(mutex);
  is_asleep = true;
  if (!is_offered()) wake.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
  is_asleep = false;
}

void ThreadPool::run(int count, Share share, const void* context) {
  if (is_busy_.test_and_set(std::memory_order_acquire)) {
    for (int index = 0; index < count; ++index) share(context, index);
    return;
  }
  grow_to(count - 1);
  const int helped = std::min(count - 1, static_cast<int>(helpers_.size()));
  share_ = share;
  context_ = context;
  for (int i = 0; i < helped; ++i) helpers_[i].offer();

  share(context, 0);
  for (int index = count - 1; index > 0; --index) {
    if (index > helped || helpers_[index - 1].take_offer(State::idle)) share(context, index);
  }
  for (int i = 0; i < helped; ++i) {
    while (!poll([&] { return helpers_[i].state == State::idle; })) {
    }
  }
  is_busy_.clear(std::memory_order_release);
}

void ThreadPool::grow_to(int count) {
  while (std::ssize(helpers_) < count) {
    Helper& helper = helpers_.emplace_back();
    try {
      std::thread(&ThreadPool::serve, this, std::ref(helper), static_cast<int>(helpers_.size()))
          .detach();
    } catch (const std::system_error&) {
      helpers_.pop_back();
      return;
    }
  }
}

void ThreadPool::serve(Helper& helper, int index) {
  const graph::DeviceGuard guard(device());
  while (true) {
    helper.wait_for_offer();
    if (!helper.take_offer(State::running)) continue;
    share_(context_, index);
    helper.state = State::idle;
  }
}

}  // namespace tideflow::cpu
