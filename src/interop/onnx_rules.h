// How each of Tideflow's ops is written with ONNX's.
#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "graph/graph.h"
#include "interop/onnx_builder.h"

namespace tideflow::onnx {

class Translator;

/// One node, as its rule sees it.
struct Use {
  Translator& translator;
  Builder& builder;
  const graph::Graph& graph;
  const graph::Node& node;
  /// For each value of the graph so far.
  const Terms& terms;
  /// Those of the node's inputs that are not sizes.
  Terms operands;

  const Term& operator[](std::size_t operand) const { return operands[operand]; }
  const graph::Attrs& attrs() const { return node.attrs; }
  const Shape& shape(std::size_t operand) const { return graph.spec(node.inputs[operand]).shape; }
  int rank(std::size_t operand) const { return shape(operand).rank(); }
  const TensorSpec& output(std::size_t index = 0) const { return graph.spec(node.outputs[index]); }

  /// The size of an operand's axis.
  Term dim(std::size_t operand, std::int64_t axis) const;
  /// An `Ints` attribute as int64 scalars, some of which the graph may compute.
  Terms sizes(std::string_view attribute) const;
  Term size_vector(std::string_view attribute) const { return builder.sizes(sizes(attribute)); }
};

/// It may return other dtypes than the node's, which are then cast. It may throw `Unsupported`.
struct Rule {
  template <class Function>
  Rule(Function function) {
    apply = [function](const Use& use) { return Terms{function(use)}; };
  }

  std::function<Terms(const Use&)> apply;
};
using Rules = std::map<std::string_view, Rule>;

Rules control_rules();
Rules elementwise_rules();
Rules indexing_rules();
Rules random_rules();
Rules reduction_rules();
Rules shape_rules();
Rules window_rules();

/// x / y of integers, rounded down.
Term floor_divide(const Term& x, const Term& y);

}  // namespace tideflow::onnx
