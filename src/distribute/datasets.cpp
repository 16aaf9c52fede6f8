// Giving each replica its rows.
#include <algorithm>
#include <utility>

#include "data/elements.h"
#include "data/stage.h"
#include "distribute/mirroring.h"
#include "distribute/replica_nests.h"
#include "runtime/apply.h"
#include "tideflow/distribute/strategy.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::distribute {
namespace {

using data::CursorPointer;

Tensor rows_for_replica(const Tensor& x, int replica, int replicas) {
  const Dim each = (dim(x, 0) + (replicas - 1)) / replicas;
  const Tensor rows = x[Slice{each * replica, each * (replica + 1)}];
  const Tensor mask = mask_of(x);
  return mask.defined() ? with_mask(rows, rows_for_replica(mask, replica, replicas)) : rows;
}

void require_one_row_count(const Nest& batch) {
  const Tensor first = first_with_rows(batch);
  if (!first.defined()) {
    throw ShapeError(fmt::format(
        "Replicas share out the rows of a batch, but {} has none. Call `batch` on the dataset.",
        to_string(batch)));
  }
  for (const Tensor& x : batch.flatten()) {
    if (x.rank() == 0 || Shape({x.shape()[0]}).is_compatible_with({first.shape()[0]})) continue;
    throw ShapeError(fmt::format(
        "Replicas share out the rows of a batch, but the tensors of {} differ in their first size.",
        to_string(batch)));
  }
}

/// That of elements in which each tensor is a `PerReplica` with any number of rows.
Nest spec_for_replicas(const Nest& spec, int replicas) {
  const Nest own = spec.map([](const Tensor& x) {
    Ints sizes = x.shape().sizes();
    if (!sizes.empty()) sizes[0] = kUnknown;
    return data::placeholder({sizes, x.dtype()});
  });
  return as_per_replica(std::vector<Nest>(replicas, own));
}

void require_batches(std::string_view op, const Nest& spec) {
  data::require_tensors(op, spec);
  if (holds_per_replica(spec)) fail<ValueError>(op, "the dataset is distributed already.");
  require_one_row_count(spec);
}

class SplittingCursor final : public data::Cursor {
 public:
  SplittingCursor(CursorPointer input, const Strategy& strategy)
      : input_(std::move(input)), strategy_(strategy) {}

  std::optional<Nest> next() override {
    const std::optional<Nest> batch = input_->next();
    if (!batch) return std::nullopt;
    compare_batches(strategy_.job(), *batch);
    return strategy_.distribute_batch(*batch);
  }
  std::int64_t skip(std::int64_t count) override { return input_->skip(count); }

 private:
  CursorPointer input_;
  Strategy strategy_;
};

/// Deals the batches of one worker's dataset out to its replicas.
class DealingCursor final : public data::Cursor {
 public:
  DealingCursor(CursorPointer input, Nest spec, const Strategy& strategy)
      : input_(std::move(input)), like_(std::move(spec)), strategy_(strategy) {}

  std::optional<Nest> next() override {
    if (has_ended_) return std::nullopt;
    std::vector<Nest> batches = data::read_elements(*input_, strategy_.num_local_replicas());
    has_ended_ = !holds_on_any_worker(strategy_.job(), "reading a batch", !batches.empty());
    if (has_ended_) return std::nullopt;
    if (!batches.empty()) like_ = data::spec_of(batches[0]);
    if (std::ssize(batches) < strategy_.num_local_replicas()) {
      batches.resize(strategy_.num_local_replicas(), like_.map(without_rows));
    }
    return as_per_replica(batches);
  }

 private:
  static Tensor without_rows(const Tensor& like) {
    Ints sizes = like.shape().sizes();
    std::ranges::replace(sizes, kUnknown, 1);
    if (sizes.empty()) return zeros({}, like.dtype());
    sizes[0] = 0;
    return Tensor(Array({sizes, like.dtype()}));
  }

  CursorPointer input_;
  Nest like_;
  Strategy strategy_;
  bool has_ended_ = false;
};

}  // namespace

std::int64_t InputContext::get_per_replica_batch_size(std::int64_t global_batch_size) const {
  if (global_batch_size % num_replicas_in_sync == 0)
    return global_batch_size / num_replicas_in_sync;
  throw ValueError(fmt::format("A batch of {} cannot be divided evenly among {} replicas.",
                               global_batch_size, num_replicas_in_sync));
}

Nest Strategy::distribute_batch(const Nest& batch) const {
  if (num_replicas_in_sync() == 1) return batch;
  require_one_row_count(batch);
  std::vector<Nest> parts;
  parts.reserve(local_replicas_);
  for (int local = 0; local < local_replicas_; ++local) {
    const int replica = worker_index() * local_replicas_ + local;
    parts.push_back(batch.map([&](const Tensor& x) {
      return x.rank() > 0 ? rows_for_replica(x, replica, num_replicas_in_sync()) : x;
    }));
  }
  return as_per_replica(parts);
}

data::Dataset Strategy::distribute_dataset(const data::Dataset& batches) const {
  if (num_replicas_in_sync() == 1) return batches;
  require_batches("distribute_dataset", batches.element_spec());
  const data::Randomness& randomness = batches.source().randomness();
  if (job_ != nullptr && !randomness.stages.empty()) mirror_values(*job_, randomness.stages);
  return data::make_stage(
      spec_for_replicas(batches.element_spec(), local_replicas_), batches.cardinality(), randomness,
      [batches, strategy = *this](const data::Pass& pass) -> CursorPointer {
        return std::make_unique<SplittingCursor>(batches.source().open(pass), strategy);
      });
}

data::Dataset Strategy::distribute_datasets_from_function(
    const std::function<data::Dataset(const InputContext&)>& make) const {
  data::Dataset own = make({num_workers(), worker_index(), num_replicas_in_sync()});
  if (num_replicas_in_sync() == 1) return own;
  require_batches("distribute_datasets_from_function", own.element_spec());
  // The workers' datasets may differ in length.
  std::int64_t steps = job_ != nullptr ? data::kUnknownCardinality : own.cardinality();
  if (steps > 0) steps = data::divide_up(steps, local_replicas_);
  if (holds_on_any_worker(job_, "making a dataset",
                          own.cardinality() == data::kInfiniteCardinality)) {
    steps = data::kInfiniteCardinality;
  }
  return data::make_stage(spec_for_replicas(own.element_spec(), local_replicas_), steps,
                          own.source().randomness(),
                          [own, strategy = *this](const data::Pass& pass) -> CursorPointer {
                            return std::make_unique<DealingCursor>(own.source().open(pass),
                                                                   own.element_spec(), strategy);
                          });
}

}  // namespace tideflow::distribute
