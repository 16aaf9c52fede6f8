#include "tideflow/ops/sequences.h"

#include "ops/lengths.h"
#include "ops/rows.h"
#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

void check_lengths(const Tensor& lengths, const Dim& steps, std::string_view role) {
  const Tensor wide = cast(lengths, int64);
  check_true(reduce_all((wide >= 0) & (wide <= cast(to_tensor(steps), int64))),
             fmt::format("{} must lie between 0 and the number of steps{}.", role,
                         steps.is_known() ? fmt::format(", which is {}", steps.value()) : ""));
}

Tensor reverse_sequence(const Tensor& x, const Tensor& lengths,
                        const ReverseSequenceOptions& options) {
  return composed("reverse_sequence", [&] {
    const std::int64_t batch_axis = normalize_axis(options.batch_axis, x.rank());
    const std::int64_t seq_axis = normalize_axis(options.seq_axis, x.rank());
    if (batch_axis == seq_axis) {
      throw ValueError(fmt::format("seq_axis and batch_axis are both {}.", seq_axis));
    }
    if (!is_integer(lengths.dtype())) {
      throw DTypeError(fmt::format("the lengths must be integers, not {}.", lengths.dtype()));
    }
    if (!lengths.shape().is_compatible_with({x.shape()[batch_axis]})) {
      throw ShapeError(fmt::format("it needs a length for each row along axis {} of {}, not {}.",
                                   batch_axis, x.spec(), lengths.spec()));
    }
    const Dim steps = dim(x, seq_axis);
    check_lengths(lengths, steps, "the lengths");

    const Tensor ends = expand_dims(cast(ensure_shape(lengths, {dim(x, batch_axis)}), int32), 1);
    const Tensor time = cast(range(steps), int32);
    const Tensor sources = where(time < ends, ends - 1 - time, time);
    const std::int64_t axis = seq_axis < batch_axis ? seq_axis + 1 : seq_axis;
    const Tensor rows = move_axis(x, batch_axis, 0);
    return move_axis(gather(rows, sources, {.axis = axis, .batch_dims = 1}), 0, batch_axis);
  });
}

}  // namespace tideflow
