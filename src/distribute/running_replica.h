#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/replica.h"
#include "runtime/variable_copies.h"
#include "tideflow/distribute/strategy.h"

namespace tideflow::distribute {

/// The replica of the thread that made it, for one call of `run`. A subclass says how it reaches
/// the others: `Job` describes those calls.
class RunningReplica : public Replica {
 public:
  using Changes = std::vector<std::pair<std::shared_ptr<Variable::State>, Array>>;

  /// Null outside a replica.
  static RunningReplica* find() { return static_cast<RunningReplica*>(thread_state().replica); }
  /// Throws StateError there.
  static RunningReplica& present();

  int id() const override { return id_; }
  ReplicaRows rows() const override { return rows_; }
  void start_from_zero(Variable::State& variable) override;

  virtual std::vector<Arrays> exchange(std::string_view purpose, const Arrays& own) = 0;
  virtual std::int64_t start_sum(Array values) = 0;
  virtual Array finish_sum(std::int64_t ticket) = 0;

  /// Gives aggregated variables the changes that all replicas have made to them so far.
  void settle(std::string_view purpose);
  /// Takes the present values of these as settled: every replica has changed them alike.
  void agree_on(const Variables& variables);
  /// Settles. Returns the variables that this replica has changed, and its values of them.
  Changes finish();

 protected:
  /// `rows` has each replica's count, or nothing if their arguments have no rows.
  RunningReplica(int id, const std::vector<std::optional<std::int64_t>>& rows,
                 VariableCopies::Of copied);

  /// A number that means the same variable to all replicas, and its inverse.
  virtual std::int64_t id_of(Variable::State& variable) = 0;
  virtual std::shared_ptr<Variable::State> variable_with(std::int64_t id) = 0;

 private:
  /// Of a variable that is summed on reading, the first replica has all that is settled.
  bool has_part_only(const Variable::State& variable) const;
  /// What this replica has to add, if anything.
  Tensor term_to_settle(const VariableCopies::Copy& copy) const;

  int id_;
  ReplicaRows rows_;
  VariableCopies copies_;
  Override<Replica*> installed_{thread_state().replica, this};
};

/// The rows of each replica of this process, if their arguments have any.
using LocalRows = std::vector<std::optional<std::int64_t>>;
using ReplicaWork = std::function<void(std::size_t local_replica)>;

/// Each runs `work` once for every replica of this process. The first failure is thrown.
void run_as_threads(const LocalRows& rows, const ReplicaWork& work);
void run_as_worker(Job& job, const LocalRows& rows, const ReplicaWork& work);

}  // namespace tideflow::distribute
