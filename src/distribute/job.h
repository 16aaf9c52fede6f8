#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/core/array.h"

namespace tideflow::distribute {

/// The processes that a launcher has started, as one of them sees them. One thread uses it at a
/// time. A call that waits throws StateError if a worker that it waits for has failed or ended.
///
/// A `purpose` completes "worker 1 is ...". Workers whose purposes differ all throw StateError.
class Job {
 public:
  /// This process's one job, which lasts until it exits. Null if it was started alone.
  static Job* join();

  virtual ~Job() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual std::int64_t bytes_sent() const = 0;

  /// What each worker gave, by rank.
  virtual std::vector<Arrays> exchange(std::string_view purpose, const Arrays& own) = 0;
  /// What worker `root` gave.
  virtual Arrays broadcast(std::string_view purpose, const Arrays& own, int root = 0) = 0;

  /// Begins to replace floats that nothing else holds by their sum over the workers.
  virtual std::int64_t start_sum(Array values) = 0;
  virtual Array finish_sum(std::int64_t ticket) = 0;

  /// Keeps the others from waiting for what this worker would have sent next. If all fail at the
  /// same place, the job can go on.
  virtual void report_failure(std::string_view cause) = 0;
};

/// Throws StateError if Tideflow was built without MPI.
Job& start_mpi_job();

/// Runs `work`, and reports to the job what it throws. `job` may be null.
template <class Work>
auto reporting_failure(Job* job, const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    if (job != nullptr) job->report_failure(error.what());
    throw;
  }
}

/// Whether it holds on any worker. `job` may be null.
bool holds_on_any_worker(Job* job, std::string_view purpose, bool condition);

}  // namespace tideflow::distribute
