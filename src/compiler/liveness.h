#pragma once

#include <cstddef>
#include <deque>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace tideflow::compiler {

/// What a graph's results and effects depend on. It sees through loops and branches, so an input of
/// one is live only if something live inside needs it.
class Liveness {
 public:
  /// Of one graph or region.
  struct Marks {
    const graph::Graph* graph = nullptr;
    std::vector<bool> values{};
    std::vector<bool> nodes{};
    /// By node: the body of a loop, or the arms of a branch.
    std::unordered_map<const graph::Node*, std::vector<Marks*>> regions{};
    /// Of a region: the node that holds it, and the marks of that node's graph.
    const graph::Node* owner = nullptr;
    Marks* outer = nullptr;

    bool is_live(const graph::Node& node) const { return nodes[&node - graph->nodes().data()]; }
  };

  explicit Liveness(const graph::Graph& graph);
  Liveness(const Liveness&) = delete;
  Liveness& operator=(const Liveness&) = delete;
  ~Liveness() = default;

  const Marks& marks() const { return all_.front(); }

 private:
  Marks& add_marks(const graph::Graph& graph, const graph::Node* owner, Marks* outer);
  void mark(Marks& marks, graph::Value value);
  void mark_node(Marks& marks, const graph::Node& node);
  void follow_parameter(Marks& marks, graph::Value parameter);
  void follow_output(Marks& marks, const graph::Node& node, std::size_t output);

  std::deque<Marks> all_;
  /// Marked, but not yet followed.
  std::vector<std::pair<Marks*, graph::Value>> pending_;
};

}  // namespace tideflow::compiler
