#pragma once

#include <vector>

#include "runtime/thread_state.h"
#include "tideflow/distribute/strategy.h"

namespace tideflow::distribute {

/// `Strategy::run` on several replicas, outside any trace. Gives the result of each in this
/// process.
std::vector<Nest> run_replicas(const Strategy& strategy, const Replication& replication,
                               const Function::Body& body, const Nest& arguments);

}  // namespace tideflow::distribute
