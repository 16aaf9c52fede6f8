#include "distribute/batch_losses.h"

#include "distribute/collectives.h"
#include "distribute/split_step_notes.h"
#include "ops/logits.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"
#include "tideflow/distribute/replica.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"
#include "tideflow/runtime/nest_conversion.h"

namespace tideflow {
namespace distribute {
namespace {

constexpr const char* kComputingLoss = "computing a loss";

/// Null unless a loss should be made whole here. One that a layer computes is on its way to
/// `add_loss`, and becomes whole only after that.
SplitStepNotes* notes_for_loss() {
  return thread_state().layer_call == 0 ? SplitStepNotes::present() : nullptr;
}

/// `totals` are this replica's, with its loss first. Gives the sums of the others, after that loss
/// as the present code should see it.
Tensors summed_with_loss(const Tensors& totals) {
  SplitStepNotes* notes = notes_for_loss();
  if (notes == nullptr && in_split_step()) return sum_over_replicas(kComputingLoss, totals);
  Tensors sums = exchanged_sums(exchange_among_replicas, kComputingLoss, totals);
  sums[0] = notes != nullptr ? notes->note_whole(with_gradient_to(totals[0], sums[0])) : totals[0];
  return sums;
}

Tensor rows_of_all_replicas(const Tensor& own) {
  if (own.rank() == 0) return own;
  Tensor whole = all_gather(own);
  // A user's loss may read the size of its batch while it is traced.
  const SplitStepNotes* notes = SplitStepNotes::present();
  if (notes != nullptr && notes->all_rows.is_known() && notes->own_rows.is_known() &&
      notes->own_rows.value() == own.shape()[0]) {
    Dims sizes = dims(own);
    sizes[0] = notes->all_rows;
    whole = ensure_shape(whole, sizes);
  }
  if (const Tensor mask = mask_of(own); mask.defined())
    whole = with_mask(whole, rows_of_all_replicas(mask));
  return whole;
}

/// A cross-entropy must find the logits behind gathered probabilities too.
Tensor gathered_with_logits(const Tensor& own) {
  Tensor whole = rows_of_all_replicas(own);
  if (!own.impl().logits.defined()) return whole;
  auto impl = std::make_shared<Tensor::Impl>(whole.impl());
  impl->origin = own.impl().origin;
  return with_logits(Tensor(std::move(impl)), rows_of_all_replicas(own.impl().logits));
}

}  // namespace

bool in_split_step() { return SplitStepNotes::present() != nullptr; }

Tensor batch_sum(const Tensor& total) {
  return in_split_step() ? summed_with_loss({total})[0] : total;
}

std::pair<Tensor, Tensor> batch_sums(const Tensor& total, const Tensor& count) {
  if (!is_replicated()) return {total, count};
  const Tensors sums = summed_with_loss({total, count});
  return {sums[0], sums[1]};
}

Tensor part_of_batch(DType dtype) {
  const auto [own, of_all] = replica_row_counts();
  return divide_no_nan(cast(own, dtype), cast(of_all, dtype));
}

Tensors added_losses_of_step(Tensors losses) {
  SplitStepNotes* notes = notes_for_loss();
  if (notes == nullptr || losses.empty()) return losses;
  const Tensor rows = replica_row_counts().own;
  for (Tensor& loss : losses) {
    Tensor weight = part_of_batch(loss.dtype());
    if (loss.rank() > 0) weight = where(equal(cast(dim(loss, 0).tensor(), int64), rows), 1, weight);
    loss = multiply_no_nan(reduce_sum(loss), weight);
  }
  const Tensors sums = exchanged_sums(exchange_among_replicas, kComputingLoss, losses);
  for (std::size_t i = 0; i < sums.size(); ++i)
    losses[i] = notes->note_whole(with_gradient_to(losses[i], sums[i]));
  return losses;
}

Tensor common_loss_of_step(const Tensor& loss) {
  SplitStepNotes* notes = notes_for_loss();
  if (notes == nullptr || notes->is_whole(loss)) return loss;
  return notes->note_whole(with_gradient_to(loss / thread_state().replication.count, loss));
}

Nest on_whole_batch(const Nest& parts, const std::function<Nest(const Nest&)>& compute) {
  const Nest whole = parts.map(gathered_with_logits);
  const Override alone(thread_state().replication, {});
  return compute(whole);
}

Tensor compare_whole_batch(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                           const Comparison& compare) {
  return from_nest<Tensor>(
      on_whole_batch(Tensors{y_true, y_pred, sample_weight}, [&](const Nest& whole) {
        const auto parts = from_nest<Tensors>(whole);
        return compare(parts[0], parts[1], parts[2]);
      }));
}

Tensor loss_of_whole_batch(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                           const Comparison& loss) {
  SplitStepNotes::present()->forget_mixing();
  return common_loss_of_step(compare_whole_batch(y_true, y_pred, sample_weight, loss));
}

}  // namespace distribute

Tensor compute_average_loss(const Tensor& per_example_loss, const Tensor& sample_weight,
                            const Tensor& global_batch_size) {
  return composed("compute_average_loss", [&] {
    const Tensor& losses = per_example_loss;
    if (losses.rank() == 0 && !global_batch_size.defined()) {
      throw ShapeError(
          R"(it needs a loss for each example, but got a scalar. Give the loss `reduction="none"`.)");
    }
    Tensor factors = sample_weight.defined() ? cast(sample_weight, losses.dtype()) : Tensor(1);
    if (factors.rank() == losses.rank() + 1) factors = squeeze(factors, {-1});
    if (factors.rank() > 0 && factors.rank() == losses.rank() - 1)
      factors = expand_dims(factors, -1);
    const Tensor total = reduce_sum(losses * factors);
    const auto [sum, count] = global_batch_size.defined()
                                  ? std::pair(distribute::batch_sum(total), global_batch_size)
                                  : distribute::batch_sums(total, dim(losses, 0).tensor());
    return divide_no_nan(sum, cast(count, losses.dtype()));
  });
}

Tensor scale_regularization_loss(const Tensor& loss) {
  const Tensor total = reduce_sum(loss);
  if (distribute::in_split_step()) return distribute::common_loss_of_step(total);
  return distribute::is_replicated() ? total / thread_state().replication.count : total;
}

}  // namespace tideflow
