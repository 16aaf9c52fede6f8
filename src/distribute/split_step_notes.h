#pragma once

#include <cstdint>
#include <memory>

#include "runtime/thread_state.h"
#include "tideflow/runtime/dims.h"

namespace tideflow::distribute {

/// Lives while one replica's part of a step of `fit` is run or traced.
///
/// It follows which tensors are *whole*: they have the whole batch's value, and the gradient of
/// this replica's share. Only a loss that is whole gives the gradients of one replica.
class SplitStepNotes {
 public:
  SplitStepNotes(Dim own_rows, Dim all_rows);
  ~SplitStepNotes();
  SplitStepNotes(const SplitStepNotes&) = delete;
  SplitStepNotes& operator=(const SplitStepNotes&) = delete;

  /// Null outside such a step, and in code that acts as if there were one replica.
  static SplitStepNotes* present();

  /// So is anything that is computed from such ones and from constants. Returns `loss`.
  Tensor note_whole(Tensor loss);
  bool is_whole(const Tensor& loss) const;
  /// Whether the step has made no whole loss, or has mixed one with a term of its own.
  bool has_doubtful_loss() const;
  /// For when a loss is computed again, in another way.
  void forget_mixing();

  const Dim own_rows;
  const Dim all_rows;
  /// The id of the last scalar that `Loss` itself has returned.
  std::uint64_t last_reduced = 0;

 private:
  class Follower;

  std::shared_ptr<Follower> follower_;
  Override<SplitStepNotes*> installed_;
};

}  // namespace tideflow::distribute
