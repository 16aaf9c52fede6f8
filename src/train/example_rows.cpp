#include "train/example_rows.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>

#include "runtime/apply.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

Nest pick_with_masks(const Nest& examples, const std::function<Tensor(const Tensor&)>& pick) {
  return with_masks(examples.map(pick), masks_of(examples).map(pick));
}

}  // namespace

std::int64_t count_examples(const Batch& examples) {
  const Tensors inputs = examples.x.flatten();
  if (inputs.empty()) {
    throw ValueError(fmt::format("`x` must hold tensors, but is {}.", to_string(examples.x)));
  }
  const std::int64_t count = inputs.front().rank() > 0 ? inputs.front().shape()[0] : -1;
  const auto has_count = [&](const Tensor& x) { return x.rank() > 0 && x.shape()[0] == count; };
  for (const Nest* part : {&examples.x, &examples.y, &examples.sample_weight}) {
    const Tensors tensors = part->flatten();
    if (std::all_of(tensors.begin(), tensors.end(), has_count)) continue;
    throw ShapeError(fmt::format(
        "Each array must have one row for each example, but x is {}, y is {} and sample_weight "
        "is {}.",
        to_string(examples.x), to_string(examples.y), to_string(examples.sample_weight)));
  }
  return count;
}

Nest slice_examples(const Nest& examples, std::int64_t first, std::int64_t count) {
  return pick_with_masks(examples, [&](const Tensor& x) { return x[Slice{first, first + count}]; });
}

Nest gather_examples(const Nest& examples, const Tensor& rows) {
  return pick_with_masks(examples, [&](const Tensor& x) { return gather(x, rows); });
}

std::pair<Batch, Batch> split_examples(const Batch& examples, double share) {
  if (std::isnan(share) || share < 0.0 || share >= 1.0) {
    throw ValueError(fmt::format("`validation_split` must lie in [0, 1), but is {}.", share));
  }
  const std::int64_t count = count_examples(examples);
  const auto kept = static_cast<std::int64_t>(static_cast<double>(count) * (1.0 - share));
  if (kept == 0 || kept == count) {
    throw ValueError(
        fmt::format("A `validation_split` of {} leaves none of the {} examples for {}.", share,
                    count, kept == 0 ? "training" : "validation"));
  }
  const Nest all = examples.pack();
  return {Batch::unpack(slice_examples(all, 0, kept)),
          Batch::unpack(slice_examples(all, kept, count - kept))};
}

Batch weigh_classes(Batch batch, const ClassWeights& weights) {
  if (weights.empty()) return batch;
  if (!batch.sample_weight.is_none()) {
    throw ValueError("`class_weight` cannot be used together with sample weights.");
  }
  if (batch.y.kind() != Nest::Kind::tensor) {
    throw ValueError(fmt::format("`class_weight` needs one tensor of targets, but `y` is {}.",
                                 to_string(batch.y)));
  }
  Tensor classes = cast(batch.y.tensor(), float64);
  if (classes.rank() > 1) {
    const bool is_one_hot = classes.shape()[classes.rank() - 1] != 1;
    classes = is_one_hot ? argmax(classes, -1) : squeeze(classes, {-1});
  }
  std::vector<float> values;
  values.reserve(static_cast<std::size_t>(classes.shape().size()));
  for (const double number : classes.to_vector<double>()) {
    const auto found = weights.find(std::llrint(number));
    values.push_back(found != weights.end() ? static_cast<float>(found->second) : 1.0F);
  }
  batch.sample_weight = constant(values, classes.shape());
  return batch;
}

Nest join_examples(const std::vector<Nest>& batches) {
  if (batches.size() == 1) return batches.front();
  std::vector<Tensors> parts(batches.front().flatten().size());
  for (const Nest& batch : batches) {
    const Tensors tensors = batch.flatten();
    if (tensors.size() != parts.size()) {
      throw ValueError(fmt::format("The outputs for one batch are {}, but for another {}.",
                                   to_string(batches.front()), to_string(batch)));
    }
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].push_back(tensors[i]);
  }
  Tensors joined;
  joined.reserve(parts.size());
  for (const Tensors& part : parts) {
    joined.push_back(composed(
        "predict", [&] { return part.front().rank() > 0 ? concat(part, 0) : stack(part); }));
  }
  return batches.front().with_tensors(joined);
}

}  // namespace tideflow
