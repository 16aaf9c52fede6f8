// Adds nodes of the ops that passes may build. Every size must be known.
#pragma once

#include <cstdint>

#include "compiler/rewrite.h"
#include "graph/op_table.h"

namespace tideflow::compiler {

/// Where an op would change nothing, its input is returned. Axes may count from the end.
struct Builder {
  Graph& graph;
  const graph::OpTable& ops;
  graph::Scope scope{};

  Shape shape(Value x) const { return graph.spec(x).shape; }

  Value zeros(const TensorSpec& spec) const;
  Value reshape(Value x, const Shape& to) const;
  Value broadcast_to(Value x, const Shape& to) const;
  Value sum_to(Value x, const Shape& to) const;
  /// A transpose that puts one axis at the position `to`.
  Value move_axis(Value x, int from, int to) const;
  Value slice(Value x, int axis, std::int64_t begin, std::int64_t size) const;
  Value concat(const Values& parts, int axis) const;
  Value matmul(Value a, Value b, bool transpose_a, bool transpose_b) const;
  /// From left to right.
  Value sum(const Values& terms) const;
};

/// Whether every element is a constant zero.
bool is_zeros(const Graph& graph, Value value);

}  // namespace tideflow::compiler
