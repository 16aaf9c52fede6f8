// One set of fetches and feeds, as a program.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "compat/graph_state.h"
#include "runtime/program.h"

namespace tideflow::v1 {

struct CompiledRun {
  /// `fed_ranks` are those of the values given for `fed`, which are the program's arguments.
  CompiledRun(const Graph::State& graph, const graph::Values& fetches, const graph::Values& fed,
              const std::vector<int>& fed_ranks);

  std::unique_ptr<const Program> program;
  /// Of the graph's own variables, those that must have a value before it, and those that have one
  /// after it.
  Variables reads;
  Variables initializes;
  /// The names of the functions that it calls.
  std::set<std::string, std::less<>> host_calls;
  /// Whether nothing is changed or drawn before its last `py_func`.
  bool can_start_over = true;
};

}  // namespace tideflow::v1
