// What a `Function` has been traced for.
#pragma once

#include <string>
#include <vector>

#include "tideflow/core/error.h"
#include "tideflow/runtime/function.h"

namespace tideflow {

/// A traced tensor has left its trace, or a compiled function keeps creating variables.
struct TracingError : StateError {
  using StateError::StateError;
};

/// One trace. The tensors in its nests have specs and no data.
struct TraceDescription {
  Nest parameters;
  Nest results;
  /// The graph as it was traced, and the op of each of its outermost nodes.
  std::string graph;
  std::vector<std::string> ops;
};

/// These two trace the function unless it has been. Only the specs of the arguments matter.
void trace_ahead(const Function& function, const Nest& arguments);
TraceDescription describe_trace(const Function& function, const Nest& arguments);
/// The oldest first.
std::vector<TraceDescription> describe_traces(const Function& function);

/// Gives the warning about retracing names for the arguments, in place of their positions. Call it
/// before the function.
void name_parameters(const Function& function, std::vector<std::string> names);

}  // namespace tideflow
