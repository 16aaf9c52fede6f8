#pragma once

#include "graph/primitives.h"
#include "graph/resources.h"

namespace tideflow::graph {

/// A host function that only begins to send its arguments away. It may run as soon as they exist,
/// provided that transfers keep their own order.
class Transfer : public HostFunction {
 public:
  explicit Transfer(HostFunction function) : HostFunction(std::move(function)) {}
};

inline bool is_transfer(const Node& node) {
  return node.op == &kHostCall &&
         dynamic_cast<const Transfer*>(&host_function_of(node.attrs)) != nullptr;
}

}  // namespace tideflow::graph
