// `Strategy::run`: now, or as one node of the graph that is being traced.
#include "distribute/run.h"

#include <memory>
#include <utility>

#include "data/nest_leaves.h"
#include "distribute/replica_nests.h"
#include "distribute/running_replica.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "tideflow/ops/host.h"
#include "tideflow/runtime/context.h"

namespace tideflow::distribute {
namespace {

constexpr std::string_view kRun = "strategy.run";

thread_local bool is_in_replica = false;

/// What the body of `run` sees around it, whether it runs or is traced.
class ReplicaScope {
 public:
  ReplicaScope(const Strategy& strategy, const Replication& replication)
      : scope_(strategy), replication_(thread_state().replication, replication) {}

 private:
  StrategyScope scope_;
  Override<Replication> replication_;
  Override<bool> inside_{is_in_replica, true};
};

/// For each replica, the tensor whose rows are its examples. Nothing if there is none.
Tensors leading_tensors(const Strategy& strategy, const Nest& arguments) {
  std::vector<Nest> leaves = data::leaves_of(arguments);
  // A worker may also be given plain tensors that are its own.
  if (holds_per_replica(arguments) || strategy.job() == nullptr) {
    std::erase_if(leaves, std::not_fn(PerReplica::is_per_replica));
  }
  Tensors leading;
  for (const Nest& part : parts_for_replicas(Nest::list(leaves), strategy.num_local_replicas())) {
    if (!leading.emplace_back(first_with_rows(part)).defined()) return {};
  }
  return leading;
}

void run_locally(const Strategy& strategy, const Replication& replication,
                 std::span<const Tensor> leading, const ReplicaWork& work) {
  if (graph::VariableView::present() != nullptr) {
    fail<StateError>(kRun, "it cannot be called by a replica or a federated client.");
  }
  LocalRows rows(strategy.num_local_replicas());
  for (std::size_t i = 0; i < leading.size(); ++i) rows[i] = leading[i].shape()[0];
  const auto scoped_work = [&](std::size_t replica) {
    const ReplicaScope scope(strategy, replication);
    work(replica);
  };
  Job* job = strategy.job();
  job != nullptr ? run_as_worker(*job, rows, scoped_work) : run_as_threads(rows, scoped_work);
}

/// Each replica's body is a program of its own, and one host call runs them side by side.
std::vector<Nest> trace_replicas(const Strategy& strategy, const Replication& replication,
                                 const Function::Body& body, const Nest& arguments) {
  struct Part {
    std::shared_ptr<const Program> program;
    std::ptrdiff_t first_input;
    std::ptrdiff_t input_count;
  };
  std::vector<Part> parts;
  Tensors inputs = leading_tensors(strategy, arguments);
  const std::size_t leading = inputs.size();
  std::vector<Nest> results;
  std::vector<TensorSpec> specs;
  for (const Nest& own : parts_for_replicas(arguments, strategy.num_local_replicas())) {
    const ReplicaScope scope(strategy, replication);
    Trace trace;
    Nest& result = results.emplace_back(body(own));
    Traced traced = finish_with_masks(trace, result);
    for (const Tensor& output : followed_by_masks(result.flatten(), result))
      specs.push_back(output.spec());
    parts.push_back({std::make_shared<const Program>(Traced{std::move(traced.graph), {}}),
                     std::ssize(inputs), std::ssize(traced.captures)});
    inputs.insert(inputs.end(), traced.captures.begin(), traced.captures.end());
  }

  const auto run_parts = [=](const Tensors& given) {
    std::vector<Tensors> each(parts.size());
    run_locally(strategy, replication, std::span(given).first(leading), [&](std::size_t replica) {
      const auto first = given.begin() + parts[replica].first_input;
      each[replica] = (*parts[replica].program)({first, first + parts[replica].input_count});
    });
    Tensors all;
    for (const Tensors& some : each) all.insert(all.end(), some.begin(), some.end());
    return all;
  };
  const Tensors outputs = host_function(std::string(kRun), run_parts, inputs, specs);
  std::span<const Tensor> rest = outputs;
  for (Nest& result : results) {
    const std::size_t count = followed_by_masks(result.flatten(), result).size();
    result = with_tensors_and_masks(result, std::exchange(rest, rest.subspan(count)).first(count));
  }
  return results;
}

}  // namespace

bool in_replica() { return is_in_replica; }

std::vector<Nest> run_replicas(const Strategy& strategy, const Replication& replication,
                               const Function::Body& body, const Nest& arguments) {
  std::vector<Nest> parts = parts_for_replicas(arguments, strategy.num_local_replicas());
  run_locally(strategy, replication, leading_tensors(strategy, arguments),
              [&](std::size_t replica) { parts[replica] = body(parts[replica]); });
  return parts;
}

Nest Strategy::run(const Function::Body& body, const Nest& arguments) const {
  if (thread_state().replication.count > 1)
    fail<StateError>(kRun, "it cannot be called by a replica.");
  const Replication replication{.count = num_replicas_in_sync()};
  if (replication.count == 1) {
    const ReplicaScope scope(*this, replication);
    return body(parts_for_replicas(arguments, 1)[0]);
  }
  if (!thread_state().destination.recorders.empty()) {
    fail<StateError>(
        kRun, "a tape cannot see into the replicas. Start it in the function that they run.");
  }
  const std::vector<Nest> results = executing_eagerly()
                                        ? run_replicas(*this, replication, body, arguments)
                                        : trace_replicas(*this, replication, body, arguments);
  return results.size() == 1 ? results[0] : as_per_replica(results);
}

}  // namespace tideflow::distribute
