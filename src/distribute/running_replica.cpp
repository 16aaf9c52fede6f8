#include "distribute/running_replica.h"

#include <algorithm>
#include <map>

#include "distribute/messages.h"
#include "distribute/mirroring.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow::distribute {
namespace {

/// Without rows each replica counts as one, so that its draws are still its own.
ReplicaRows rows_of_replica(int id, const std::vector<std::optional<std::int64_t>>& counts) {
  ReplicaRows rows;
  for (int other = 0; other < std::ssize(counts); ++other) {
    const std::int64_t count = counts[other].value_or(1);
    if (other == id) rows = {.first = rows.of_all, .count = count, .of_all = rows.of_all};
    rows.of_all += count;
  }
  return rows;
}

/// The one replica of a process. It needs no copies but of what it shares with the others.
class WorkerReplica final : public RunningReplica {
 public:
  WorkerReplica(Job& job, const std::vector<std::optional<std::int64_t>>& rows)
      : RunningReplica(job.rank(), rows, VariableCopies::Of::aggregated), job_(job) {}

  Array shared_key(const StreamId& /*stream*/, const std::function<Array()>& take) override {
    return take();
  }
  void run_beside_others(const std::function<void()>& program) override { program(); }

  std::vector<Arrays> exchange(std::string_view purpose, const Arrays& own) override {
    return job_.exchange(purpose, own);
  }
  std::int64_t start_sum(Array values) override { return job_.start_sum(std::move(values)); }
  Array finish_sum(std::int64_t ticket) override { return job_.finish_sum(ticket); }

 private:
  std::int64_t id_of(Variable::State& variable) override { return job_id_of(variable); }
  std::shared_ptr<Variable::State> variable_with(std::int64_t id) override {
    return variable_with_job_id(id);
  }

  Job& job_;
};

}  // namespace

RunningReplica::RunningReplica(int id, const std::vector<std::optional<std::int64_t>>& rows,
                               VariableCopies::Of copied)
    : id_(id), rows_(rows_of_replica(id, rows)), copies_(copied) {}

RunningReplica& RunningReplica::present() {
  if (RunningReplica* replica = find()) return *replica;
  throw StateError("This needs all replicas, but is called outside `strategy.run`.");
}

void RunningReplica::settle(std::string_view purpose) {
  const EagerScope eager;
  Arrays own;
  for (const VariableCopies::Copy& copy : copies_.copies()) {
    if (const Tensor term = term_to_settle(copy); term.defined()) {
      own.insert(own.end(), {scalar_array(id_of(*copy.original)), term.array()});
    }
  }
  const std::vector<Arrays> all = exchange(purpose, own);
  std::map<std::int64_t, Tensors> terms;
  for (const Arrays& said : all) {
    for (std::size_t i = 0; i < said.size(); i += 2)
      terms[number_in(said[i])].emplace_back(said[i + 1]);
  }
  for (const auto& [id, some] : terms) {
    const std::shared_ptr<Variable::State> variable = variable_with(id);
    if (!variable) continue;
    Tensor change = add_n(some);
    if (variable->aggregation == Aggregation::mean) change = change / std::ssize(all);
    VariableCopies::Copy& copy = copies_.copy_of(*variable);
    copy.settled = (Tensor(copy.settled) + change).array();
    copy.storage.value = has_part_only(*variable) ? zeros_like(change).array() : copy.settled;
  }
}

bool RunningReplica::has_part_only(const Variable::State& variable) const {
  return variable.aggregation == Aggregation::sum_on_read && id_ > 0;
}

Tensor RunningReplica::term_to_settle(const VariableCopies::Copy& copy) const {
  const Array& value = copy.storage.value;
  if (has_part_only(*copy.original)) return Tensor(value);
  if (value.data() == copy.settled.data() ||
      copy.original->aggregation == Aggregation::first_replica)
    return {};
  return Tensor(value) - Tensor(copy.settled);
}

void RunningReplica::agree_on(const Variables& variables) {
  for (const Variable& variable : variables) {
    if (variable.aggregation() == Aggregation::first_replica) continue;
    VariableCopies::Copy& copy = copies_.copy_of(*variable.state());
    copy.settled = copy.storage.value;
  }
}

void RunningReplica::start_from_zero(Variable::State& variable) {
  const EagerScope eager;
  copies_.copy_of(variable).settled = zeros(variable.spec().shape, variable.spec().dtype).array();
}

RunningReplica::Changes RunningReplica::finish() {
  settle("ending a step");
  Changes changes;
  for (const VariableCopies::Copy& copy : copies_.copies()) {
    const Array& value = has_part_only(*copy.original) ? copy.settled : copy.storage.value;
    if (value.data() != copy.initial.data()) changes.emplace_back(copy.original, value);
  }
  return changes;
}

void run_as_worker(Job& job, const LocalRows& rows, const ReplicaWork& work) {
  reporting_failure(&job, [&] {
    std::vector<std::optional<std::int64_t>> counts;
    for (const Arrays& said :
         job.exchange("starting a step", rows[0] ? Arrays{scalar_array(*rows[0])} : Arrays())) {
      counts.push_back(said.empty() ? std::nullopt : std::optional(number_in(said[0])));
    }
    WorkerReplica replica(job, counts);
    work(0);
    for (const auto& [variable, value] : replica.finish()) {
      const SharedState original;
      variable->store(value);
    }
  });
}

}  // namespace tideflow::distribute
