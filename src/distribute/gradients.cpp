// Dense gradients travel in buckets, from the last variable to the first, which is the order in
// which the backward pass makes them. Sparse ones travel as rows.
#include "distribute/gradients.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "distribute/collectives.h"
#include "distribute/mirroring.h"
#include "distribute/running_replica.h"
#include "distribute/split_step_notes.h"
#include "graph/transfer.h"
#include "ops/gradient_ops.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::distribute {
namespace {

// Large enough for a network's latency not to matter, and small enough to leave early.
constexpr std::size_t kBucketBytes = std::size_t{1} << 20U;

struct Bucket {
  std::vector<std::size_t> positions{};
  graph::Specs specs{};
  std::size_t bytes = 0;
  Tensor ticket{};
};

std::vector<Bucket> buckets_for(const Tensors& gradients) {
  std::vector<Bucket> buckets;
  for (std::size_t i = gradients.size(); i-- > 0;) {
    if (gradients[i].sparse_rows()) continue;
    const TensorSpec& spec = gradients[i].spec();
    if (buckets.empty() || buckets.back().bytes >= kBucketBytes ||
        buckets.back().specs[0].dtype != spec.dtype) {
      buckets.emplace_back();
    }
    buckets.back().positions.push_back(i);
    buckets.back().specs.push_back(spec);
    buckets.back().bytes += spec.bytes();
  }
  return buckets;
}

Array laid_end_to_end(const Arrays& parts) {
  std::int64_t size = 0;
  for (const Array& part : parts) size += part.size();
  Array flat({{size}, parts[0].dtype()});
  auto* next = static_cast<std::byte*>(flat.mutable_data());
  for (const Array& part : parts) {
    next = std::copy_n(static_cast<const std::byte*>(part.data()), part.spec().bytes(), next);
  }
  return flat;
}

Tensor start_summing(Tensors parts) {
  const auto body = [](const Arrays& given) {
    return Arrays{scalar_array(RunningReplica::present().start_sum(laid_end_to_end(given)))};
  };
  const std::shared_ptr<graph::Resource> transfer = std::make_shared<graph::Transfer>(
      graph::HostFunction("start_sum", {{{}, int64}}, graph::VariableAccess::reads, body));
  return apply(graph::kHostCall, std::move(parts), {{"function", transfer}});
}

Tensors finish_summing(const Bucket& bucket) {
  const auto body = [specs = bucket.specs](const Arrays& given) {
    const auto flat = std::make_shared<const Array>(
        RunningReplica::present().finish_sum(given[0].values<std::int64_t>()[0]));
    const auto* next = static_cast<const std::byte*>(flat->data());
    Arrays sums;
    for (const TensorSpec& spec : specs) {
      sums.push_back(Array::borrow(spec, std::exchange(next, next + spec.bytes()), flat));
    }
    return sums;
  };
  return call_host({"finish_sum", bucket.specs, graph::VariableAccess::reads, body},
                   {bucket.ticket});
}

/// Processors of different kinds may round an update differently, so only a clear gap counts.
void warn_if_apart(const Array& own, const Array& other) {
  constexpr double kTolerance = 1e-3;
  const double mine = own.values<double>()[0];
  if (!(std::abs(other.values<double>()[0] - mine) > kTolerance * mine)) return;
  warn_once(
      "The workers' weights have drifted apart. All must restore the same checkpoint, and have the "
      "same optimizer and callbacks. `strategy.broadcast` gives them the chief's state.");
}

/// Comes before any wait for a sum, which would never end if a replica had begun none.
void require_same_gradients(const Tensors& gradients, const Variables& variables) {
  const bool has_workers = Strategy::current().job() != nullptr;
  std::string layout;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const std::int64_t id = has_workers ? job_id_of(*variables[i].state()) : 0;
    layout +=
        fmt::format("{} {} {};", id, gradients[i].spec(), gradients[i].sparse_rows().has_value());
  }
  const Array digest = scalar_array<std::int64_t>(std::hash<std::string>()(layout));
  const auto body = [digest](const Arrays& sample) {
    const std::vector<Arrays> all =
        exchange_among_replicas("applying gradients", {digest, sample[0]});
    for (const Arrays& other : all) {
      if (!identical(other[0], digest)) {
        throw StateError(
            "The replicas have gradients for different variables, so they cannot be summed.");
      }
      if (RunningReplica::present().id() == 0) warn_if_apart(sample[0], other[1]);
    }
    return Arrays();
  };
  const Variable& smallest =
      *std::ranges::min_element(variables, {}, [](const Variable& x) { return x.shape().size(); });
  const Tensor sample = has_workers ? cast(reduce_sum(abs(smallest)), float64) : scalar(0, float64);
  call_host({"compare_gradients", {}, graph::VariableAccess::reads, body}, {sample});
}

Tensor summed_rows(const Tensor& gradient, const SparseRows& rows) {
  const auto of_all = [](const Tensor& own) {
    return exchanged_parts(exchange_among_replicas, thread_state().replication.count, own, 0).whole;
  };
  const Tensor indices = of_all(cast(rows.indices, int64));
  return sparse_from_rows(indices, of_all(rows.values), dims(gradient));
}

void warn_of_unscaled_loss() {
  const SplitStepNotes* notes = SplitStepNotes::present();
  if (notes == nullptr || !notes->has_doubtful_loss()) return;
  warn_once(
      "The replicas' gradients are summed, and this step reduces its loss, or a term of it, by "
      "itself. A mean over one replica's rows then counts once for each replica. Reduce with a "
      "`Loss` object, `nn.compute_average_loss` or `nn.scale_regularization_loss`.");
}

}  // namespace

Tensors summed_gradients(Tensors gradients, const Variables& variables) {
  if (!is_replicated()) return gradients;
  warn_of_unscaled_loss();
  require_same_gradients(gradients, variables);
  std::vector<Bucket> buckets = buckets_for(gradients);
  for (Bucket& bucket : buckets) {
    Tensors parts;
    for (const std::size_t position : bucket.positions) parts.push_back(gradients[position]);
    bucket.ticket = start_summing(std::move(parts));
  }
  for (Tensor& gradient : gradients) {
    if (const std::optional<SparseRows> rows = gradient.sparse_rows())
      gradient = summed_rows(gradient, *rows);
  }
  for (const Bucket& bucket : buckets) {
    const Tensors sums = finish_summing(bucket);
    for (std::size_t i = 0; i < sums.size(); ++i) gradients[bucket.positions[i]] = sums[i];
  }
  return gradients;
}

}  // namespace tideflow::distribute
