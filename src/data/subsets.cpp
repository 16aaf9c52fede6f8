#include "tideflow/data/subsets.h"

#include <algorithm>
#include <cmath>

#include "data/stage.h"
#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::data {
namespace {

std::int64_t count_for(const SplitOptions::Size& size, std::int64_t total) {
  const auto* share = std::get_if<double>(&size);
  if (share == nullptr)
    return std::clamp<std::int64_t>(std::get<std::int64_t>(size), -1, total + 1);
  if (!(*share >= 0 && *share <= 1)) {
    fail<ValueError>("split_dataset", "a share must lie in [0, 1], but is {}.", *share);
  }
  return std::llrint(*share * static_cast<double>(total));
}

}  // namespace

Dataset timeseries_dataset_from_array(const Tensor& series, const Tensor& targets,
                                      const TimeseriesOptions& options) {
  constexpr std::string_view kOp = "timeseries_dataset_from_array";
  require_count(kOp, "sequence_length", options.sequence_length);
  require_count(kOp, "sequence_stride", options.sequence_stride);
  require_count(kOp, "sampling_rate", options.sampling_rate);
  const std::int64_t rows = composed(kOp, [&] { return series.shape()[0]; });
  const std::int64_t start = options.start_index;
  const std::int64_t end = options.end_index.value_or(rows);
  if (start < 0 || start >= end || end > rows) {
    fail<ValueError>(kOp, "{} to {} is not a range within the {} rows.", start, end, rows);
  }
  const Dim span = Dim(options.sequence_length - 1) * options.sampling_rate;
  std::int64_t count = end - start - span.value();
  if (targets.defined()) count = std::min(count, targets.shape()[0]);

  Dataset starts = Dataset::range(start, start + count, options.sequence_stride);
  if (options.shuffle) starts = starts.shuffle(rows, {.seed = options.seed});
  if (options.batch_size) starts = starts.batch(*options.batch_size);
  const Tensor offsets = range(Dim(options.sequence_length), int64) * options.sampling_rate;
  return starts.map([=](const Tensor& first) -> Nest {
    const Tensor windows = gather(series, expand_dims(first, -1) + offsets);
    return targets.defined() ? Nest::list({windows, gather(targets, first)}) : Nest(windows);
  });
}

std::pair<Dataset, Dataset> split_dataset(const Dataset& input, const SplitOptions& options) {
  Dataset all = input.cache();
  std::int64_t total = 0;
  for ([[maybe_unused]] const Nest& element : all) ++total;
  const std::int64_t asked_right = options.right_size ? count_for(*options.right_size, total) : 0;
  const std::int64_t left =
      options.left_size ? count_for(*options.left_size, total) : total - asked_right;
  const std::int64_t right = options.right_size ? asked_right : total - left;
  if (std::min(left, right) < 1 || left + right > total) {
    fail<ValueError>("split_dataset", "{} elements cannot be split into {} and {}.", total, left,
                     right);
  }
  if (options.shuffle) {
    all = all.shuffle(total, {.seed = options.seed, .reshuffle_each_iteration = false});
  }
  return {all.take(left), all.skip(total - right)};
}

}  // namespace tideflow::data
