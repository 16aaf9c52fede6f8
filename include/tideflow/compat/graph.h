// The graph-and-session style of TensorFlow 1: build a graph with the usual ops, and then run the
// parts of it that are needed. `docs/graphs_and_sessions.md` describes it.
//
//     const v1::Graph graph;
//     const v1::GraphScope building = graph.as_default();
//     const Tensor x = v1::placeholder({{kUnknown, 3}, float32}, "x");
//     const Tensor y = matmul(x, v1::get_variable("w", {.shape = Shape{3, 1}}));
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow::v1 {

/// What is run for its effects. It is a tensor so that loops, branches and collections can hold it,
/// but a session gives nothing for it.
using Operation = Tensor;

/// The collections that the library fills and reads.
namespace keys {
inline constexpr std::string_view kGlobalVariables = "variables";
inline constexpr std::string_view kLocalVariables = "local_variables";
inline constexpr std::string_view kTrainableVariables = "trainable_variables";
inline constexpr std::string_view kMetricVariables = "metric_variables";
inline constexpr std::string_view kMovingAverageVariables = "moving_average_variables";
inline constexpr std::string_view kGlobalStep = "global_step";
inline constexpr std::string_view kLosses = "losses";
inline constexpr std::string_view kRegularizationLosses = "regularization_losses";
inline constexpr std::string_view kSummaries = "summaries";
inline constexpr std::string_view kTrainOp = "train_op";
inline constexpr std::string_view kUpdateOps = "update_ops";
}  // namespace keys

class GraphScope;

/// Ops that have been called and not run. Copies are the same graph, and any thread may add to it.
/// Its tensors do not keep it alive.
class Graph {
 public:
  class State;

  Graph();
  explicit Graph(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// While the result lives, this thread's ops go into the graph.
  [[nodiscard]] GraphScope as_default() const;

  /// The tensor "scope/x:0", or the operation "scope/x". Throws IndexError if there is none.
  Tensor find(std::string_view name) const;
  /// Those that have a name, in order.
  std::vector<Operation> operations() const;

  void add_to_collection(std::string_view key, Nest item) const;
  /// With a `scope`, a regular expression, only the items whose names begin with a match.
  std::vector<Nest> collection(std::string_view key, const std::string& scope = {}) const;
  void clear_collection(std::string_view key) const;
  std::vector<std::string> collection_keys() const;

  /// Adding an op afterwards throws StateError.
  void finalize() const;
  bool finalized() const;

  /// With a seed, every session makes the same draws. `random::set_seed` sets it too.
  std::optional<std::int64_t> seed() const;
  void set_seed(std::optional<std::int64_t> seed) const;

  State& state() const { return *state_; }
  bool operator==(const Graph&) const = default;

 private:
  std::shared_ptr<State> state_;
};

/// See `Graph::as_default`.
class GraphScope {
 public:
  explicit GraphScope(const Graph& graph);
  ~GraphScope();
  GraphScope(const GraphScope&) = delete;
  GraphScope& operator=(const GraphScope&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

/// The graph that this thread is building or, outside any `GraphScope`, the thread's own.
Graph get_default_graph();
/// Gives the thread a new one. Throws StateError inside a `GraphScope`.
void reset_default_graph();

/// From now on, all ops of this thread go into its default graph. Other threads stay eager.
void disable_eager_execution();
/// Undoes that, and also keeps the functions of this namespace from entering the default graph.
void enable_eager_execution();

/// What a function of this namespace makes first. While it lives ops go into the graph of
/// `arguments`, or else into the default one. It does nothing inside a compiled function or a tape,
/// or if the arguments hold tensors or variables and all of those are eager.
class ImplicitGraph {
 public:
  explicit ImplicitGraph(const Nest& arguments = {});
  ~ImplicitGraph();
  ImplicitGraph(const ImplicitGraph&) = delete;
  ImplicitGraph& operator=(const ImplicitGraph&) = delete;

 private:
  struct Entry;
  std::unique_ptr<Entry> entry_;
};

/// Whether this thread's ops go straight into a graph, and not into one of its loops or branches.
bool is_building_graph();
/// Whether they go into either.
bool is_inside_graph();

/// Nothing for one that is eager, or whose graph has gone.
std::optional<Graph> graph_of(const Tensor& tensor);
std::optional<Graph> graph_of(const Variable& variable);

/// A `NameScope` that takes a name no other has had: "layer", "layer_1" and so on. One that ends in
/// a slash is entered as it is, and an empty one leaves all scopes.
class UniqueNameScope {
 public:
  explicit UniqueNameScope(std::string_view name);
  ~UniqueNameScope();
  UniqueNameScope(const UniqueNameScope&) = delete;
  UniqueNameScope& operator=(const UniqueNameScope&) = delete;

 private:
  std::shared_ptr<const std::string> outer_;
};

}  // namespace tideflow::v1
