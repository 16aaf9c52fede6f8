// Keeping variables and data equal across the processes of a job.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "distribute/job.h"
#include "runtime/replica.h"
#include "tideflow/runtime/module.h"

namespace tideflow::distribute {

/// Checks that all workers are making a variable of the same spec, and gives it the chief's value.
/// It leaves integers alone unless they are aggregated: iterators and streams come and go.
Mirror& mirror_of(Job& job);

/// See `Strategy::broadcast`.
void mirror_module(Job& job, const Module& module);
/// Whether the workers have agreed on each of its floating-point variables.
bool is_mirrored(const Module& module);
/// For a list that is known to be alike on all workers.
void mirror_values(Job& job, const Variables& variables);
/// What `read` gives on the chief, which alone calls it.
StateDict state_from_chief(Job& job, const std::function<StateDict()>& read);

/// Warns once if the workers have read different batches. `job` may be null.
void compare_batches(Job* job, const Nest& batch);

/// Throws StateError if the variable was made outside the strategy's scope.
std::int64_t job_id_of(const Variable::State& variable);
/// Null if this process has dropped it.
std::shared_ptr<Variable::State> variable_with_job_id(std::int64_t id);

}  // namespace tideflow::distribute
