#include "io/graph_def.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "compiler/regions.h"
#include "graph/branch.h"
#include "graph/primitives.h"
#include "graph/resources.h"
#include "io/tensor_encoding.h"

namespace tideflow::io {
namespace {

// The field numbers of graph.proto, node_def.proto and attr_value.proto.
constexpr protozero::pbf_tag_type kNodeField = 1;
constexpr protozero::pbf_tag_type kNodeNameField = 1;
constexpr protozero::pbf_tag_type kNodeOpField = 2;
constexpr protozero::pbf_tag_type kNodeInputField = 3;
constexpr protozero::pbf_tag_type kNodeAttrField = 5;
constexpr protozero::pbf_tag_type kAttrListField = 1;
constexpr protozero::pbf_tag_type kListShapeField = 7;

using NodeNames = std::vector<std::string>;

class GraphDefWriter {
 public:
  std::string write(const graph::Graph& graph) {
    NodeNames inputs;
    for (const graph::Value parameter : graph.parameters()) {
      inputs.push_back(add_node(unique("input"), "Placeholder", {}, {graph.spec(parameter)}));
    }
    for (const std::string& result : add_graph(graph, inputs, "", "")) {
      add_node(unique("output"), "Identity", {result}, {});
    }
    return std::move(bytes_);
  }

 private:
  /// The scopes of its nodes start with `scope`, for which their names have `group`.
  NodeNames add_graph(const graph::Graph& graph, const NodeNames& arguments, std::string_view scope,
                      const std::string& group) {
    NodeNames names(graph.value_count());
    const auto select = [&](const graph::Values& values) {
      NodeNames chosen;
      for (const graph::Value value : values) chosen.push_back(names[value]);
      return chosen;
    };
    for (std::size_t i = 0; i < graph.parameters().size(); ++i) {
      names[graph.parameters()[i]] = arguments[i];
    }
    for (const graph::Node& node : graph.nodes()) {
      std::string_view path = graph::path_of(node.scope);
      if (path.starts_with(scope)) path.remove_prefix(scope.size());
      if (path.starts_with('/')) path.remove_prefix(1);
      const std::string name =
          unique(fmt::format("{}{}{}{}", group, path, path.empty() ? "" : "/", label_of(node)));
      const NodeNames outputs = add_op(graph, node, name, select(node.inputs));
      for (std::size_t i = 0; i < outputs.size(); ++i) names[node.outputs[i]] = outputs[i];
    }
    return select(graph.results());
  }

  NodeNames add_op(const graph::Graph& graph, const graph::Node& node, std::string name,
                   NodeNames inputs) {
    if (node.op->effect == graph::Effect::nested) {
      const std::ptrdiff_t choices = node.is(graph::names::kBranch) ? 1 : 0;
      const NodeNames operands(inputs.begin() + choices, inputs.end());
      inputs.resize(choices);
      for (const graph::Graph* region : compiler::regions_of(node)) {
        const NodeNames results =
            add_graph(*region, operands, graph::path_of(node.scope), name + "/");
        inputs.insert(inputs.end(), results.begin(), results.end());
      }
      name = unique(name + "/results");
    }
    graph::Specs specs;
    NodeNames outputs;
    for (const graph::Value output : node.outputs) {
      outputs.push_back(specs.empty() ? name : fmt::format("{}:{}", name, specs.size()));
      specs.push_back(graph.spec(output));
    }
    // TensorBoard draws this one small.
    add_node(name, node.op == &graph::kConstant ? "Const" : node.op->name, inputs, specs);
    return outputs;
  }

  static std::string label_of(const graph::Node& node) {
    if (node.op == &graph::kHostCall) return graph::host_function_of(node.attrs).name();
    if (node.op != &graph::kReadVariable) return std::string(node.op->name);
    const std::string& name = graph::variable_of(node.attrs).name();
    return name.substr(name.rfind('/') + 1);
  }

  std::string unique(std::string name) {
    std::ranges::replace_if(name, [](char c) { return c == ':' || c == '^'; }, '_');
    while (const int uses = uses_[name]++) name = fmt::format("{}_{}", name, uses);
    return name;
  }

  std::string add_node(const std::string& name, std::string_view op, const NodeNames& inputs,
                       const graph::Specs& outputs) {
    protozero::pbf_writer graph(bytes_);
    protozero::pbf_writer node(graph, kNodeField);
    node.add_string(kNodeNameField, name);
    node.add_string(kNodeOpField, op.data(), op.size());
    for (const std::string& input : inputs) node.add_string(kNodeInputField, input);
    if (outputs.empty()) return name;
    protozero::pbf_writer map_entry(node, kNodeAttrField);
    map_entry.add_string(1, "_output_shapes");
    protozero::pbf_writer value(map_entry, 2);
    protozero::pbf_writer list(value, kAttrListField);
    for (const TensorSpec& spec : outputs) {
      list.add_message(kListShapeField, encode_shape_proto(spec.shape));
    }
    return name;
  }

  std::string bytes_;
  std::map<std::string, int> uses_;
};

}  // namespace

std::string encode_graph_def(const graph::Graph& graph) { return GraphDefWriter().write(graph); }

}  // namespace tideflow::io
