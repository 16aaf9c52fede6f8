// From a traced body to a loop node.
#pragma once

#include <cstddef>

#include "graph/loop.h"
#include "runtime/backward.h"
#include "runtime/trace.h"

namespace tideflow {

/// A loop that is not a node yet. `graph::Loop` explains the fields.
struct LoopDraft {
  /// Its captures are the invariants.
  Traced body;
  Tensors carries;
  Tensors sliced{};
  Dim steps = 0;
  bool reversed = false;
  bool conditional = false;
  Ints varying{};
  std::size_t first_residual = graph::Loop::kNoResiduals;
  /// Whether the sizes in its body may be wrong if it takes no steps. Work then stays inside.
  bool has_unsure_sizes = false;

  bool varies(std::size_t carry) const;
  /// Whether the body returns the carry as it came.
  bool passes_on(std::size_t carry) const;
  /// The tensor that a capture or a constant of the body is outside it. Undefined for other values.
  Tensor outside(graph::Value value) const;
};

/// Computes what no step changes, and returns the loop that is left. It has the same carries and
/// outputs, and only the sliced inputs that it uses.
LoopDraft without_invariants(const LoopDraft& draft);

/// The final carries, then the stacked outputs.
Tensors emit_loop(const LoopDraft& draft);

/// Parameters of the present trace for one row of each tensor.
Tensors add_row_parameters(Trace& trace, const Tensors& sliced);

/// A second loop, which runs the other way.
Gradients loop_gradient(const Backward& b);

}  // namespace tideflow
