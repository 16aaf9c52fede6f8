// Runs a node of a loop's body for all steps at once, on values that have a leading step axis.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/builder.h"

namespace tideflow::compiler {

/// Whether `add_step_axis` can do the node, if these values of `body` are the same at every step.
bool takes_step_axis(const Graph& body, const Node& node, const std::vector<bool>& is_invariant);

/// The stacks of the node's outputs. Each of `inputs` is the stack of the node's input or, for an
/// invariant, the input itself.
Values add_step_axis(const Builder& out, const Graph& body, const Node& node, Values inputs,
                     std::int64_t steps);

/// The sum over all steps of a matmul, given the stacks of its operands.
Value fold_steps_into_depth(const Builder& out, const Node& matmul, Value a, Value b);

}  // namespace tideflow::compiler
