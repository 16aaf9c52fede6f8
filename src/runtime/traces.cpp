#include "tideflow/runtime/traces.h"

#include <algorithm>
#include <utility>

#include "runtime/concrete.h"
#include "runtime/retracing.h"

namespace tideflow {
namespace {

TraceDescription description_of(const Concrete& concrete) {
  const graph::Graph& graph = concrete.program->graph();
  TraceDescription trace{concrete.parameters, concrete.results, to_string(graph), {}};
  for (const graph::Node& node : graph.nodes()) trace.ops.emplace_back(node.op->name);
  return trace;
}

}  // namespace

void trace_ahead(const Function& function, const Nest& arguments) {
  FunctionAccess::trace_for(function, arguments);
}

TraceDescription describe_trace(const Function& function, const Nest& arguments) {
  return description_of(*FunctionAccess::trace_for(function, arguments));
}

std::vector<TraceDescription> describe_traces(const Function& function) {
  std::vector<TraceDescription> traces;
  for (const auto& concrete : FunctionAccess::traces(function)) {
    traces.push_back(description_of(*concrete));
  }
  std::ranges::reverse(traces);
  return traces;
}

void name_parameters(const Function& function, std::vector<std::string> names) {
  FunctionAccess::retracing(function).name_parameters(std::move(names));
}

}  // namespace tideflow
