#include "tideflow/distribute/strategy.h"

#include <algorithm>
#include <set>
#include <utility>

#include "cpu/threads.h"
#include "data/elements.h"
#include "distribute/collectives.h"
#include "distribute/mirroring.h"
#include "distribute/replica_nests.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::distribute {
namespace {

constexpr std::string_view kMirrored = "MirroredStrategy";

thread_local Strategy current_strategy;

int count_devices(const std::vector<std::string>& devices) {
  std::set<std::string> seen;
  for (const std::string& name : devices) {
    const DeviceScope checked(name);
    if (!seen.insert(name).second)
      fail<ValueError>(kMirrored, "the device \"{}\" is listed twice.", name);
  }
  return static_cast<int>(devices.size());
}

Exchange exchange_among_workers(Job& job) {
  return [&job](std::string_view purpose, const Arrays& own) { return job.exchange(purpose, own); };
}

/// `value`, with each leaf replaced by `combine` of the tensors that the local replicas have there.
Nest combine_leaves(const Strategy& strategy, std::string_view op, const Nest& value,
                    const std::function<Tensor(const Tensors&)>& combine) {
  if (is_replicated()) {
    fail<StateError>(op, "a replica cannot call it. Use `all_reduce` or `all_gather` there.");
  }
  return data::map_leaves(value, [&](const Nest& leaf) {
    std::vector<Nest> parts = strategy.local_results(leaf);
    for (Nest& part : parts) part = data::as_element(part);
    std::vector<Tensors> columns(parts[0].flatten().size());
    for (const Nest& part : parts) {
      const Tensors tensors = part.flatten();
      if (tensors.size() != columns.size())
        fail<ValueError>(op, "the replicas' values differ in structure: {}.", to_string(leaf));
      for (std::size_t i = 0; i < tensors.size(); ++i) columns[i].push_back(tensors[i]);
    }
    auto column = columns.begin();
    return parts[0].map(
        [&](const Tensor&) { return composed(op, [&] { return combine(*column++); }); });
  });
}

}  // namespace

Strategy::Strategy(int local_replicas, Job* job)
    : id_(next_id()), local_replicas_(local_replicas), job_(job) {}

Strategy Strategy::current() { return current_strategy; }

int Strategy::num_workers() const { return job_ != nullptr ? job_->size() : 1; }

int Strategy::worker_index() const { return job_ != nullptr ? job_->rank() : 0; }

std::int64_t Strategy::bytes_sent() const { return job_ != nullptr ? job_->bytes_sent() : 0; }

StrategyScope Strategy::scope() const { return StrategyScope(*this); }

std::vector<Nest> Strategy::local_results(const Nest& value) const {
  return parts_for_replicas(value, local_replicas_);
}

Nest Strategy::reduce(ReduceOp op, const Nest& value, std::optional<std::int64_t> axis) const {
  return combine_leaves(*this, "strategy.reduce", value, [&](Tensors terms) {
    Tensors counts;
    for (Tensor& term : terms) {
      counts.push_back(cast(axis ? dim(term, *axis).tensor() : Tensor(1), int64));
      if (axis) term = reduce_sum(term, *axis);
    }
    Tensors sums = {add_n(terms), add_n(counts)};
    if (job_ != nullptr)
      sums = exchanged_sums(exchange_among_workers(*job_), "in strategy.reduce", sums);
    return op == ReduceOp::sum ? sums[0] : sums[0] / cast(sums[1], sums[0].dtype());
  });
}

Nest Strategy::gather(const Nest& value, std::int64_t axis) const {
  return combine_leaves(*this, "strategy.gather", value, [&](const Tensors& parts) {
    if (parts[0].rank() == 0)
      throw ShapeError("scalars cannot be joined. Use `reduce`, or give them an axis.");
    if (job_ == nullptr) return concat(parts, axis);
    return exchanged_parts(exchange_among_workers(*job_), job_->size(), parts[0], axis).whole;
  });
}

Nest Strategy::distribute_values_from_function(const std::function<Nest(int)>& make) const {
  std::vector<Nest> values;
  values.reserve(local_replicas_);
  for (int local = 0; local < local_replicas_; ++local) {
    values.push_back(make(worker_index() * local_replicas_ + local));
  }
  return values.size() == 1 ? values[0] : as_per_replica(values);
}

void Strategy::broadcast(const Module& module) const {
  if (!executing_eagerly())
    fail<StateError>("strategy.broadcast", "call it outside the compiled function.");
  if (job_ != nullptr) mirror_module(*job_, module);
}

void Strategy::barrier() const {
  if (job_ != nullptr) exchanged_sums(exchange_among_workers(*job_), "at a barrier", {});
}

MirroredStrategy::MirroredStrategy(int replicas) : Strategy(replicas, nullptr) {
  if (replicas >= 1 && replicas <= cpu::kMostThreads) return;
  fail<ValueError>(kMirrored, "there must be 1 to {} replicas, not {}.", cpu::kMostThreads,
                   replicas);
}

MirroredStrategy::MirroredStrategy(const std::vector<std::string>& devices)
    : MirroredStrategy(count_devices(devices)) {}

MultiWorkerMirroredStrategy::MultiWorkerMirroredStrategy() : Strategy(1, Job::join()) {}

struct StrategyScope::Saved {
  explicit Saved(const Strategy& entered)
      : strategy(current_strategy, entered),
        mirror(thread_state().mirror,
               entered.job() != nullptr ? &mirror_of(*entered.job()) : nullptr) {}

  Override<Strategy> strategy;
  Override<Mirror*> mirror;
};

StrategyScope::StrategyScope(const Strategy& strategy)
    : outer_(std::make_unique<Saved>(strategy)) {}

StrategyScope::~StrategyScope() = default;

}  // namespace tideflow::distribute
