// A graph as data, in a format of Tideflow's own.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/compat/session.h"

namespace tideflow::v1 {

/// The ops of a graph, with their names and collections. Those that call code outside the graph,
/// such as iterators, summaries and host functions, are left out with all that needs them, and
/// importing it warns of that. A placeholder of open rank may become a scalar.
class GraphDef {
 public:
  struct Contents;
  struct Node {
    std::string name;
    std::string type;
  };

  /// Of an empty graph.
  GraphDef() : GraphDef(Graph()) {}
  explicit GraphDef(const Graph& graph);
  explicit GraphDef(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::string serialize() const;
  /// Throws DataLossError for bytes that are damaged or foreign, as TensorFlow's own graphs are.
  static GraphDef parse(std::string_view bytes);

  /// Those that have a name.
  std::vector<Node> nodes() const;
  const Contents& contents() const { return *contents_; }

 private:
  std::shared_ptr<const Contents> contents_;
};

struct ImportOptions {
  /// Leads the names of all that is imported. It may be empty.
  std::string name = "import";
  /// Tensors of the default graph that take the place of those with these names.
  std::map<std::string, Tensor> input_map{};
  /// Names, as for `Graph::find`.
  std::vector<std::string> return_elements{};
  /// Whether its variables and tensors join the collections that they were in.
  bool restores_collections = false;
};

/// Adds its ops to the default graph, with variables of their own. Returns `return_elements`.
Tensors import_graph_def(const GraphDef& graph_def, const ImportOptions& options = {});

/// Only what these operations need.
GraphDef extract_sub_graph(const GraphDef& graph_def, const std::vector<std::string>& outputs);
/// The same, with the values that the variables of those names have in `session` built in.
GraphDef convert_variables_to_constants(const Session& session, const GraphDef& graph_def,
                                        const std::vector<std::string>& outputs);

}  // namespace tideflow::v1
