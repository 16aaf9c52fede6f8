// What an op definition is. Eager calls and traced graphs share it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/attrs.h"
#include "tideflow/core/shape.h"

namespace tideflow {

class Backward;
class Tensor;

/// One gradient per input of an op. Undefined tensors and missing trailing entries mean "none".
using Gradients = std::vector<Tensor>;

}  // namespace tideflow

namespace tideflow::graph {

using Specs = std::vector<TensorSpec>;

/// What passes may assume about how an op maps inputs to outputs.
enum class OpKind : std::uint8_t {
  general,
  /// One output, each element of which depends on the same element of the broadcast inputs.
  /// It fuses, and its gradient rule may ignore broadcasting.
  elementwise,
  /// Output i is input i's buffer under the inferred spec. It needs no kernel.
  view,
  /// One output, computed from two inputs in blocks on which elementwise work can ride.
  product,
};

enum class Effect : std::uint8_t {
  none,
  /// May throw because of its input's values, such as an index. Dead if its result is unused.
  validates,
  /// Exists in order to throw, so it is never dead.
  asserts,
  reads_variable,
  writes_variable,
  calls_host,
  /// Whatever the nodes of its regions do: a loop or a branch.
  nested,
};

/// The inputs and attributes of one use of an op. Inputs that fill dynamic sizes are left out.
struct Signature {
  std::span<const TensorSpec* const> inputs;
  const Attrs& attrs;

  const TensorSpec& input(std::size_t index) const { return *inputs[index]; }
  const Shape& shape(std::size_t index) const { return inputs[index]->shape; }
  DType dtype(std::size_t index) const { return inputs[index]->dtype; }
};

struct OpDef {
  /// Finds the kernel, and is part of the file format.
  std::string_view name;
  OpKind kind = OpKind::general;
  Effect effect = Effect::none;
  /// Checks a use and gives the specs of its outputs. While tracing, sizes may be unknown; it runs
  /// again once they are known, so a kernel can trust every check made here. Whoever calls it adds
  /// the op's name and scope to an error.
  Specs (*infer)(const Signature&) = nullptr;
  /// Written with ordinary ops. Null if no gradient flows through the op.
  Gradients (*gradient)(const Backward&) = nullptr;
  /// For an op whose gradient needs values from inside its regions: the attributes with which it
  /// returns those too, after its other outputs. They replace its own before it is differentiated.
  Attrs (*with_residuals)(const Attrs&) = nullptr;

  /// Whether its results depend on its inputs alone, and are all that it is run for.
  constexpr bool is_pure() const { return effect == Effect::none || effect == Effect::validates; }
};

/// An op that a saved graph may use, and how many operands it takes.
struct SavedOp {
  static constexpr int kAnyCount = -1;

  const OpDef* op;
  int operands;
};
using SavedOps = std::vector<SavedOp>;

}  // namespace tideflow::graph
