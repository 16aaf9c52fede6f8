#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/core/array.h"

namespace tideflow::distribute {

/// Where the threads of replicas meet. Only the one whose turn it is runs the host's code, so
/// layers and optimizers need no locks, and side effects come in the order of the replicas.
///
/// Once one has failed, every call that would wait throws StateError.
class Team {
 public:
  /// All wait for their turn, and the first has it.
  explicit Team(int size);

  /// Waits until no lower member wants it.
  void take_turn(int member);
  /// False if the member did not have it.
  bool give_turn(int member);

  /// As `Job::exchange`. A member that had the turn lets the others have theirs meanwhile.
  std::vector<Arrays> exchange(int member, std::string_view purpose, const Arrays& own);

  /// Keeps the first failure: the later ones are its echoes.
  void fail(const std::exception_ptr& failure);
  const std::atomic<bool>& has_failed() const { return has_failed_; }
  void throw_if_failed() const;

 private:
  static constexpr int kNobody = -1;

  struct Meeting {
    std::vector<std::string> purposes;
    std::vector<Arrays> offers;
  };

  void pass_turn();
  template <class Condition>
  void wait(std::unique_lock<std::mutex>& lock, const Condition& condition);

  std::mutex mutex_;
  std::condition_variable changed_;
  int turn_ = 0;
  std::vector<bool> wants_turn_;
  /// Those that will want it again when the present meeting ends.
  std::vector<int> interrupted_;

  Meeting present_;
  Meeting last_;
  int arrived_ = 0;
  std::int64_t meetings_ = 0;

  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace tideflow::distribute
