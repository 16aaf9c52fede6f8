// Summaries, as the compiler and the runtime see them.
#pragma once

#include <functional>
#include <utility>

#include "graph/primitives.h"
#include "graph/resources.h"

namespace tideflow::graph {

/// A host function that only looks on, so that a graph computes the same without it.
///
/// One with arguments returns nothing, and does nothing unless the first, an int32 scalar, is 0.
/// One without is a query: it gives other observers a number that follows integer variables.
class Observer : public HostFunction {
 public:
  Observer(HostFunction function, std::function<bool()> is_wanted)
      : HostFunction(std::move(function)), is_wanted_(std::move(is_wanted)) {}

  /// Asked as a compiled call begins. If not, that call leaves it out.
  bool is_wanted() const { return is_wanted_(); }

 private:
  std::function<bool()> is_wanted_;
};

/// Null unless the node calls one.
inline const Observer* observer_of(const Node& node) {
  if (node.op != &kHostCall) return nullptr;
  return dynamic_cast<const Observer*>(&host_function_of(node.attrs));
}

}  // namespace tideflow::graph
