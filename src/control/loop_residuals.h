// How a loop's gradient gets at the values of its body.
//
// Before it is differentiated, a loop is made to stack every value that changes between steps. The
// gradient takes what it needs, and the rest goes as dead code. That serves every order of
// derivative alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/loop.h"

namespace tideflow {

graph::Attrs with_loop_residuals(const graph::Attrs& attrs);

/// By value of a body: what is sure to be the same at every step.
struct Steadiness {
  explicit Steadiness(const graph::Loop& loop);

  /// A gradient computes such a value again.
  std::vector<bool> value;
  std::vector<bool> shape;

 private:
  /// `inputs` says which of them are steady, for when the loop is inside another.
  Steadiness(const graph::Loop& loop, const std::vector<bool>& inputs);
  void visit(const graph::Graph& body, const graph::Node& node);
};

/// Which output of a loop with residuals holds what. A gradient often needs only the sizes of a
/// value, such as a whole array, and those are kept apart so that the value itself need not be.
struct LoopResiduals {
  explicit LoopResiduals(const graph::Loop& loop);

  std::unordered_map<graph::Value, std::size_t> stacks;
  /// For a steady shape: an output without elements, [steps, 0, that shape...].
  std::unordered_map<graph::Value, std::size_t> shapes;
  /// For any other: the size of an axis at each step.
  std::map<std::pair<graph::Value, std::int64_t>, std::size_t> sizes;
};

}  // namespace tideflow
