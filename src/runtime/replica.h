// What the runtime and the ops know of replicas. `distribute/` makes them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "graph/resources.h"
#include "runtime/thread_state.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

/// The rows of the whole batch that one replica has.
struct ReplicaRows {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t of_all = 0;
};

/// One of several threads or processes that run the same code, each on its rows of a batch.
class Replica {
 public:
  /// A stream's state, and the seed of an op that draws from it.
  using StreamId = std::pair<std::shared_ptr<const void>, std::optional<std::int64_t>>;

  virtual ~Replica() = default;

  virtual int id() const = 0;
  virtual ReplicaRows rows() const = 0;
  /// The same key for the n-th draw of every replica. Only the first to ask calls `take`.
  virtual Array shared_key(const StreamId& stream, const std::function<Array()>& take) = 0;
  /// What the replicas assign to this summed variable next replaces its value, and is no change.
  virtual void start_from_zero(Variable::State& variable) = 0;
  /// Replicas take turns at the host's code, which may build layers. This runs a compiled program
  /// out of turn.
  virtual void run_beside_others(const std::function<void()>& program) = 0;
};

/// Gives a new variable the same value in every process of a job.
class Mirror {
 public:
  virtual ~Mirror() = default;
  virtual void adopt(const Variable& variable) = 0;
};

/// While it lives, this thread acts on variables and random streams themselves, and not on the
/// copies of a replica or a federated client. For what is done once for all, such as tracing.
class SharedState {
  Override<Replica*> replica_{thread_state().replica, nullptr};
  Override<graph::VariableView*> view_{graph::VariableView::present(), nullptr};
};

/// The same, and ops behave as if there were no replicas. For creating variables.
class OutsideReplica : SharedState {
  Override<Replication> replication_{thread_state().replication, {}};
};

}  // namespace tideflow
