#include "distribute/team.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/interrupt.h"
#include "distribute/messages.h"
#include "tideflow/core/error.h"

namespace tideflow::distribute {

Team::Team(int size)
    : wants_turn_(size, true),
      present_{std::vector<std::string>(size), std::vector<Arrays>(size)},
      last_(present_) {
  wants_turn_[0] = false;
}

template <class Condition>
void Team::wait(std::unique_lock<std::mutex>& lock, const Condition& condition) {
  constexpr std::chrono::milliseconds kBetweenChecks(50);
  while (!changed_.wait_for(lock, kBetweenChecks, [&] { return has_failed_ || condition(); })) {
    lock.unlock();
    check_interrupt();
    lock.lock();
  }
  if (has_failed_) throw StateError("Another replica has failed.");
}

void Team::pass_turn() {
  if (const auto next = std::ranges::find(wants_turn_, true);
      turn_ == kNobody && next != wants_turn_.end()) {
    *next = false;
    turn_ = static_cast<int>(next - wants_turn_.begin());
  }
  changed_.notify_all();
}

void Team::take_turn(int member) {
  std::unique_lock lock(mutex_);
  if (turn_ == member) return;
  wants_turn_[member] = true;
  pass_turn();
  wait(lock, [&] { return turn_ == member; });
}

bool Team::give_turn(int member) {
  const std::scoped_lock lock(mutex_);
  if (turn_ != member) return false;
  turn_ = kNobody;
  pass_turn();
  return true;
}

std::vector<Arrays> Team::exchange(int member, std::string_view purpose, const Arrays& own) {
  std::unique_lock lock(mutex_);
  present_.purposes[member] = purpose;
  present_.offers[member] = own;
  const bool had_turn = turn_ == member;
  if (had_turn) {
    turn_ = kNobody;
    interrupted_.push_back(member);
  }
  const std::int64_t meeting = meetings_;
  if (++arrived_ == std::ssize(wants_turn_)) {
    arrived_ = 0;
    ++meetings_;
    std::swap(present_, last_);
    for (const int other : std::exchange(interrupted_, {})) wants_turn_[other] = true;
  }
  pass_turn();
  wait(lock, [&] { return meetings_ != meeting && (!had_turn || turn_ == member); });
  // No other meeting can have ended, since it would need this member.
  require_same_purpose("replica", last_.purposes);
  return last_.offers;
}

void Team::fail(const std::exception_ptr& failure) {
  const std::scoped_lock lock(mutex_);
  if (!has_failed_.exchange(true)) failure_ = failure;
  changed_.notify_all();
}

void Team::throw_if_failed() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tideflow::distribute
