#include "tideflow/seq2seq/loss.h"

#include "runtime/apply.h"
#include "seq2seq/checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::seq2seq {
namespace {

/// [batch, time]. Where `is_real` is false a loss may be anything, but it passes on no NaN.
Tensor token_losses(const Tensor& logits, const Tensor& targets, const Tensor& is_real,
                    const SequenceLossOptions& options) {
  const Dims positions = dims(is_real);
  const bool is_sparse = targets.rank() != 3;
  const auto cleaned = [&](const Tensor& x) {
    return where(x.rank() == 3 ? expand_dims(is_real, -1) : is_real, x, scalar(0, x.dtype()));
  };
  const Tensor labels =
      cleaned(is_sparse ? with_sizes(targets, positions, "targets", "[batch, time]")
                        : with_sizes(targets, dims(logits), "targets", "[batch, time, classes]"));
  if (!options.softmax_loss_function) {
    // The sparse gradient is zero wherever its upstream is, which saves a pass over the logits.
    return is_sparse ? sparse_cross_entropy(labels, logits)
                     : softmax_cross_entropy_with_logits(labels, cleaned(logits));
  }
  const Dim count = element_count(positions);
  const Dims rows = {count, dim(logits, 2)};
  const Tensor losses = options.softmax_loss_function(
      reshape(labels, is_sparse ? Dims{count} : rows), reshape(cleaned(logits), rows));
  return reshape(with_sizes(losses, {count}, "the loss function's result", "[batch * time]"),
                 positions);
}

}  // namespace

Tensor sequence_loss(const Tensor& logits, const Tensor& targets, const Tensor& weights,
                     const SequenceLossOptions& options) {
  return composed("sequence_loss", [&] {
    const bool counts = options.sum_over_timesteps || options.sum_over_batch;
    if (counts && (options.average_across_timesteps || options.average_across_batch)) {
      throw ValueError(
          "to use sum_over_timesteps or sum_over_batch, turn off average_across_timesteps and "
          "average_across_batch.");
    }
    const Tensor scores = with_sizes(logits, {-1, -1, -1}, "logits", "[batch, time, classes]");
    const Dims positions = {dim(scores, 0), dim(scores, 1)};
    const Tensor given = weights.defined() ? weights : mask_of(logits);
    const Tensor shares =
        given.defined()
            ? cast(with_sizes(given, positions, "weights", "[batch, time]"), scores.dtype())
            : ones(positions, scores.dtype());
    const Tensor is_real = shares != 0;
    Tensor weighted = where(is_real, token_losses(scores, targets, is_real, options), 0) * shares;

    Ints axes;
    if (options.average_across_batch || options.sum_over_batch) axes.push_back(0);
    if (options.average_across_timesteps || options.sum_over_timesteps) axes.push_back(1);
    if (axes.empty()) return weighted;
    const Tensor total = reduce_sum(counts ? cast(is_real, shares.dtype()) : shares, axes);
    return divide_no_nan(reduce_sum(weighted, axes), total);
  });
}

}  // namespace tideflow::seq2seq
