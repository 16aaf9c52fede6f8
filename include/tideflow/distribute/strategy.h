// Training one model on several replicas, each of which takes some rows of every batch.
//
//     const tf::distribute::MultiWorkerMirroredStrategy strategy;
//     const auto scope = strategy.scope();
//     tf::Sequential model{...};
//     model.compile({...});
//     model.fit(x, y, {.batch_size = 256});  // of all replicas together
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/data/dataset.h"
#include "tideflow/distribute/per_replica.h"
#include "tideflow/distribute/replica.h"
#include "tideflow/runtime/function.h"
#include "tideflow/runtime/module.h"

namespace tideflow::distribute {

class Job;
class StrategyScope;

/// Tells a function that makes a worker's dataset which worker that is.
struct InputContext {
  int num_input_pipelines = 1;
  int input_pipeline_id = 0;
  int num_replicas_in_sync = 1;

  /// Throws ValueError unless the replicas divide it.
  std::int64_t get_per_replica_batch_size(std::int64_t global_batch_size) const;
};

/// Copies are the same strategy. Workers must call it alike: when one does something else, fails or
/// ends, the others throw StateError.
class Strategy {
 public:
  /// The default strategy, which has one replica.
  Strategy() = default;
  /// That of this thread's innermost scope, or else the default one.
  static Strategy current();

  int num_replicas_in_sync() const { return local_replicas_ * num_workers(); }
  int num_local_replicas() const { return local_replicas_; }
  int num_workers() const;
  int worker_index() const;
  /// The chief alone writes summaries and checkpoints.
  bool is_chief() const { return worker_index() == 0; }
  /// Tells strategies apart. That of the default one is 0.
  std::uint64_t id() const { return id_; }

  /// While it lives, new variables take the chief's values, and models take this strategy.
  [[nodiscard]] StrategyScope scope() const;

  /// Calls `body` on each replica, with that replica's part of each `PerReplica` in `arguments`.
  /// The leaves of the result are `PerReplica`, unless this process has only one replica.
  ///
  /// Optimizers sum the replicas' gradients, and metrics their totals. Batch normalization and
  /// random draws act on the whole batch. Any other variable follows its `Aggregation`.
  Nest run(const Function::Body& body, const Nest& arguments = {}) const;

  /// Each leaf, reduced over all replicas and, if there is one, along `axis` too.
  Nest reduce(ReduceOp op, const Nest& value, std::optional<std::int64_t> axis = {}) const;
  /// Each leaf, joined over all replicas along `axis`.
  Nest gather(const Nest& value, std::int64_t axis = 0) const;
  /// `value` as each replica of this process sees it.
  std::vector<Nest> local_results(const Nest& value) const;

  /// Cuts a whole batch into parts of equal size, until it runs out: 5 rows on 4 replicas are 2, 2,
  /// 1 and 0. Scalars go to all.
  Nest distribute_batch(const Nest& batch) const;
  /// The same for each of `batches`. Every worker reads them all, in the chief's order, so an
  /// iterator's place holds for any number of workers.
  data::Dataset distribute_dataset(const data::Dataset& batches) const;
  /// Each worker reads its own dataset, whose batches are for one replica. Those that have run out
  /// get empty batches until all have.
  data::Dataset distribute_datasets_from_function(
      const std::function<data::Dataset(const InputContext&)>& make) const;
  /// What `make` gives for the id of each replica of this process.
  Nest distribute_values_from_function(const std::function<Nest(int replica)>& make) const;

  /// Gives all of the module's state the chief's values. Throws ValueError, on every worker, if
  /// their modules differ.
  void broadcast(const Module& module) const;
  /// Waits for all workers.
  void barrier() const;
  /// The bytes that this process has given to MPI.
  std::int64_t bytes_sent() const;

  /// For the library's own use. Null unless there are several workers.
  Job* job() const { return job_; }

 protected:
  Strategy(int local_replicas, Job* job);

 private:
  std::uint64_t id_ = 0;
  int local_replicas_ = 1;
  Job* job_ = nullptr;
};

/// Replicas on threads of this process, which share its cores and one copy of the model.
class MirroredStrategy : public Strategy {
 public:
  /// Throws ValueError unless the count lies in [1, 1024].
  explicit MirroredStrategy(int replicas = 1);
  /// One for each name, such as "/cpu:1". Throws ValueError if a name repeats.
  explicit MirroredStrategy(const std::vector<std::string>& devices);
  MirroredStrategy(std::initializer_list<const char*> devices)
      : MirroredStrategy(std::vector<std::string>(devices.begin(), devices.end())) {}
};

/// One replica in each process that `mpirun` or `srun` has started, or just this one if it was
/// started alone. Workers on one machine share its cores. Make it before anything is logged.
class MultiWorkerMirroredStrategy : public Strategy {
 public:
  MultiWorkerMirroredStrategy();
};

/// See `Strategy::scope`. It belongs to the thread that made it.
class StrategyScope {
 public:
  explicit StrategyScope(const Strategy& strategy);
  ~StrategyScope();
  StrategyScope(const StrategyScope&) = delete;
  StrategyScope& operator=(const StrategyScope&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

}  // namespace tideflow::distribute
