#pragma once

#include <map>
#include <string>

#include "graph/resources.h"
#include "interop/onnx_rules.h"

namespace tideflow::onnx {

const Rules& all_rules();

/// What inference needs of a trace, and only its first results: no checks, summaries or rules for
/// gradients.
graph::Graph inference_part(const graph::Graph& graph, std::size_t results);

/// Adds Tideflow's graphs to an ONNX graph.
class Translator {
 public:
  /// Variables that `keys` lacks go by their names.
  using Keys = std::map<const graph::VariableResource*, std::string>;
  Translator(Builder& builder, Keys keys) : builder_(builder), keys_(std::move(keys)) {}

  /// Returns the graph's results. Throws ValueError, naming it, for an op that cannot be exported.
  Terms translate(const graph::Graph& graph, const Terms& arguments);
  /// The initializer with the variable's present value.
  Term weight_for(graph::VariableResource& variable);

 private:
  Terms translate(const graph::Graph& graph, const graph::Node& node, const Terms& terms);

  Builder& builder_;
  Keys keys_;
  std::map<const graph::VariableResource*, Term> weights_;
};

}  // namespace tideflow::onnx
