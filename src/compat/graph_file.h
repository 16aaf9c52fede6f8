// What a `GraphDef` holds, and how graphs are copied to and from one.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "compat/graph_state.h"
#include "saved_model/archive.h"
#include "tideflow/compat/graph_def.h"

namespace tideflow::v1 {

struct GraphDef::Contents {
  /// - "graph": as in a saved model, with every value as a result, in the order of "values".
  /// - "values": for each its name, whether it is an operation, and whether its rank is open.
  /// - "after": for each node, those that it runs after.
  /// - "variables": by key, a name, "trainable", "dtype" and "shape"; and the values that are its
  ///   "snapshot", "initial_value" and "initializer", if a session initialises it.
  /// - "collections": lists of values' numbers and variables' keys.
  /// - "left_out": the names of the functions that could not be saved.
  saved_model::Json description;
  /// The constants, and the variables that have their values built in.
  StateDict tensors;
};

/// Calls the ops of `source` again, into the graph that is being built, with the same control
/// dependencies. `values` has those that are given, and gains the rest. A node that fails with an
/// `Error` is passed to `on_failure`, and left out with all that needs it.
void copy_nodes(const Snapshot& source, const NodeIndices& nodes, Tensors& values,
                const std::function<void(const graph::Node&)>& on_failure);

}  // namespace tideflow::v1
