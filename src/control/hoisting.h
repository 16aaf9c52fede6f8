#pragma once

#include <unordered_map>

#include "runtime/trace.h"

namespace tideflow {

/// Takes out of a traced region what belongs in the graph around it, where tapes can see it and a
/// gradient need not keep it for each step.
class HoistedRegion {
 public:
  /// Reads, now, the variables that the region reads.
  explicit HoistedRegion(const Traced& region);

  /// Says that a parameter is always `value`, or always has its shape.
  void fix_value(std::size_t parameter, const Tensor& value);
  void fix_shape(std::size_t parameter, const Tensor& value);
  /// Computes, now, all that follows from the above and the captures, and that cannot fail.
  void hoist_invariants();

  const graph::Graph& graph() const { return graph_; }
  /// Calls the ops that are left. `arguments` are those that are not captures.
  Tensors replay(const Tensors& arguments) const;

 private:
  graph::Graph graph_;
  /// By value: what it is outside, if it is anything.
  Tensors outside_;
  std::unordered_map<graph::Value, Tensor> shaped_like_;
  /// By the value of a read that must stay inside: a read from outside, which takes its gradient.
  std::unordered_map<graph::Value, Tensor> sources_;
};

}  // namespace tideflow
