// Finding out whether this process is one of several.
#include "distribute/job.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/chief.h"
#include "runtime/apply.h"

namespace tideflow::distribute {
namespace {

constexpr std::string_view kMultiWorker = "MultiWorkerMirroredStrategy";

std::int64_t number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoll(text, nullptr, 10) : 0;
}

/// Starting MPI takes a good part of a second, which a process that is alone need not pay.
bool was_launched_with_others() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const std::int64_t size = number_in_environment(name); size > 0) return size > 1;
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

/// Otherwise each process would train a model of its own, and all would write the same files.
void refuse_other_launchers() {
  if (const std::int64_t tasks = number_in_environment("SLURM_STEP_NUM_TASKS");
      tasks > 1 && number_in_environment("OMPI_COMM_WORLD_SIZE") == 0) {
    fail<StateError>(kMultiWorker, "srun has started {} tasks without MPI. Give it --mpi=pmix.",
                     tasks);
  }
  const char* text = std::getenv("TF_CONFIG");
  const auto config = nlohmann::json::parse(text != nullptr ? text : "", nullptr, false);
  if (!config.contains("cluster")) return;
  std::size_t tasks = 0;
  for (const nlohmann::json& hosts : config["cluster"]) tasks += hosts.size();
  if (tasks < 2) return;
  fail<StateError>(kMultiWorker,
                   "TF_CONFIG lists {0} tasks, but workers meet through MPI. Start them with "
                   "`mpirun -n {0}`.",
                   tasks);
}

}  // namespace

Job* Job::join() {
  if (!was_launched_with_others()) {
    refuse_other_launchers();
    return nullptr;
  }
  static Job& job = start_mpi_job();
  set_chief_process(job.rank() == 0);
  return job.size() > 1 ? &job : nullptr;
}

bool holds_on_any_worker(Job* job, std::string_view purpose, bool condition) {
  if (job == nullptr) return condition;
  return std::ranges::any_of(job->exchange(purpose, {scalar_array(condition)}),
                             [](const Arrays& said) { return said[0].values<bool>()[0]; });
}

}  // namespace tideflow::distribute
