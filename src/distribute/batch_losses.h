// Losses of a batch that is spread over replicas.
//
// Optimizers sum the replicas' gradients, so a loss always has the gradient of this replica's
// share. In a loop of the user's own it also has the value of that share, as in TensorFlow. In a
// step of `fit` it has the value of the whole batch, so that what the step logs is right. With one
// replica all of these change nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "runtime/thread_state.h"
#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/nest.h"

namespace tideflow::distribute {

/// The sum of `total` over the replicas.
Tensor batch_sum(const Tensor& total);
/// That, and the whole batch's `count` to divide it by.
std::pair<Tensor, Tensor> batch_sums(const Tensor& total, const Tensor& count);

/// Whether this is one of several replicas in a step of `fit` or its kin. The rest are for
/// there.
bool in_split_step();

/// Makes one term of those that layers have added. Each is a mean over this replica's rows, a value
/// for each row, or the same on all replicas.
Tensors added_losses_of_step(const Tensors& losses);
/// Calls `compute` as if there were one replica, with the rows that all have of each of `parts`.
Nest on_whole_batch(const Nest& parts, const std::function<Nest(const Nest&)>& compute);

using Comparison =
    std::function<Tensor(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight)>;
/// The same for a loss or a metric. Any but the predictions may be undefined.
Tensor compare_whole_batch(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                           const Comparison& compare);
/// That, with the gradient of this replica's share.
Tensor loss_of_whole_batch(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                           const Comparison& loss);

/// Lives while one replica's part of a step of `fit` is run or traced.
class SplitStepNotes {
 public:
  SplitStepNotes(Dim own_rows, Dim all_rows)
      : own_rows(std::move(own_rows)), all_rows(std::move(all_rows)) {}

  /// Null outside such a step.
  static SplitStepNotes*& present();
  /// How many losses of the present step are known to be those of the whole batch.
  static std::int64_t whole_losses();
  static void count_whole_loss();

  const Dim own_rows;
  const Dim all_rows;

 private:
  std::int64_t whole_losses_ = 0;
  Override<SplitStepNotes*> installed_{present(), this};
};

}  // namespace tideflow::distribute
