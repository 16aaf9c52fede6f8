#include "distribute/batch_losses.h"

#include "distribute/collectives.h"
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

/// A loss that a layer computes is on its way to `add_loss`, and becomes a share only there.
bool is_within_layer() { return thread_state().layer_call != 0; }

/// `totals` are this replica's, with its loss first. Gives the sums of the others, after that loss
/// as the present code should see it.
Tensors summed_with_loss(const Tensors& totals) {
  SplitStepNotes::count_whole_loss();
  if (in_split_step() && is_within_layer()) return sum_over_replicas(kComputingLoss, totals);
  Tensors sums = exchanged_sums(exchange_among_replicas, kComputingLoss, totals);
  sums[0] = in_split_step() ? with_gradient_to(totals[0], sums[0]) : totals[0];
  return sums;
}

/// For a term that all replicas of a split step compute alike.
Tensor common_loss_of_step(const Tensor& loss) {
  if (is_within_layer()) return loss;
  return with_gradient_to(loss / thread_state().replication.count, loss);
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

SplitStepNotes*& SplitStepNotes::present() {
  thread_local SplitStepNotes* notes = nullptr;
  return notes;
}

std::int64_t SplitStepNotes::whole_losses() {
  return present() != nullptr ? present()->whole_losses_ : 0;
}

void SplitStepNotes::count_whole_loss() {
  if (present() != nullptr) ++present()->whole_losses_;
}

bool in_split_step() { return is_replicated() && thread_state().replication.has_whole_losses; }

Tensor batch_sum(const Tensor& total) {
  return in_split_step() ? summed_with_loss({total})[0] : total;
}

std::pair<Tensor, Tensor> batch_sums(const Tensor& total, const Tensor& count) {
  if (!is_replicated()) return {total, count};
  const Tensors sums = summed_with_loss({total, count});
  return {sums[0], sums[1]};
}

Tensors added_losses_of_step(const Tensors& losses) {
  if (!in_split_step() || losses.empty()) return losses;
  const auto [own, of_all] = replica_row_counts();
  const DType dtype = losses[0].dtype();
  const Tensor part = divide_no_nan(cast(own, dtype), cast(of_all, dtype));
  Tensors shares;
  for (const Tensor& loss : losses) {
    const Tensor is_by_row =
        loss.rank() > 0 ? equal(cast(dim(loss, 0).tensor(), int64), own) : Tensor(false);
    shares.push_back(multiply_no_nan(cast(reduce_sum(loss), dtype), where(is_by_row, 1, part)));
  }
  return {batch_sum(add_n(shares))};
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
  SplitStepNotes::count_whole_loss();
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
