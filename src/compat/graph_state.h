// A graph is the IR of any trace, with notes: names, collections and what must run before what.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/open_graph.h"
#include "tideflow/compat/graph.h"

namespace tideflow::v1 {

/// Positions in the list of a graph's nodes.
using NodeIndices = std::vector<std::size_t>;

struct ValueNotes {
  /// Without ":0". Empty until it is given or asked for.
  std::string name;
  bool is_operation = false;
  bool has_open_rank = false;
  /// Whether its data, or data computed from it, was read while the graph was built.
  bool is_built_in = false;
};

/// A graph at one moment.
struct Snapshot {
  /// Placeholders are its parameters.
  graph::Graph ir;
  /// For each node, its control dependencies.
  std::vector<NodeIndices> after;
  std::vector<ValueNotes> values;

  /// For messages: its name in quotes, or else its op.
  std::string describe(graph::Value value) const;
};

struct VariableNotes {
  Variable variable;
  /// Undefined for a variable that the graph does not own.
  Tensor snapshot{};
  Tensor initial_value{};
  Operation initializer{};
  /// Whether a session runs the initialiser when it first needs the variable.
  bool starts_itself = false;
};

/// A variable of `get_variable`.
struct SharedVariable {
  Variable variable;
  std::string made_at;
  /// Set when the code that made it is traced again, and so may ask for it as new once more.
  bool is_unclaimed = false;
};

/// The names that have been given out.
struct Names {
  std::map<std::string, int> uses;
  /// Variable scopes that a `DefaultName` must avoid.
  std::set<std::string> opened_scopes;
};

/// Which session's values the variables hold. See `session_state.h`.
struct Residence {
  std::mutex mutex;
  std::condition_variable vacated;
  void* session = nullptr;
  int runs = 0;
};

class Graph::State final : public OpenGraph {
 public:
  /// The graph that the thread is building, or else its default one.
  static State& current();
  /// Throws StateError, led by `op`, if the tensor has none.
  static State& of(const Tensor& tensor, std::string_view op);

  Graph handle() { return Graph(std::static_pointer_cast<State>(shared_from_this())); }

  graph::Values add_node(const graph::OpDef& op, const Tensors& inputs,
                         graph::Attrs attrs) override;
  Tensor symbol(graph::Value value, Origin origin) override;
  bool is_default() const override;
  void note_use_of_data(graph::Value value) override;
  Nest with_effects(const std::function<Nest()>& body) override;
  std::function<void()> bookmark() override;

  Tensor add_placeholder(const TensorSpec& spec, bool has_open_rank);
  /// It runs after the present control dependencies.
  Operation add_operation();
  Operation operation_of(graph::Value value);
  /// `tensor` if it has it, or else a constant of the same data.
  Tensor adopt(const Tensor& tensor);
  /// The nodes that compute those of `tensors` that it has.
  NodeIndices producers_of(const Tensors& tensors) const;
  std::size_t node_count() const;
  Snapshot snapshot() const;

  std::string unique_name(const std::string& path) override;
  void give_name(graph::Value value, const std::string& unique);
  ValueNotes notes(graph::Value value) const;
  void set_open_rank(graph::Value value, bool is_open);
  /// Nothing if it has not met the variable.
  std::optional<VariableNotes> notes(const Variable& variable) const;

  /// Guards the members below. Never call a user's code while holding it.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() const {
    return std::unique_lock(mutex_);
  }
  Names names;
  std::map<std::string, graph::Value, std::less<>> by_name;
  std::map<std::string, std::vector<Nest>, std::less<>> collections;
  std::unordered_map<const Variable::State*, VariableNotes> variables;
  std::map<std::string, SharedVariable> shared_variables;
  bool is_finalized = false;

  Residence residence;

 protected:
  graph::Value value_of(const Tensor& tensor) override;

 private:
  graph::Values append(const graph::OpDef& op, const Tensors& inputs, graph::Attrs attrs,
                       NodeIndices after);
  void adopt_variables(const graph::Node& node);
  void require_open() const;

  mutable std::recursive_mutex mutex_;
  std::vector<NodeIndices> after_;
  std::vector<ValueNotes> values_;
  std::unordered_map<graph::Value, graph::Value> operations_;
};

/// What the thread's next op in `graph` runs after.
struct Ordering {
  /// Its id, or zero.
  std::uint64_t graph = 0;
  NodeIndices after{};
  /// Named inside a loop or a branch, and due before the node that it will become.
  NodeIndices before_region{};
  /// Inside `with_effects`, each op that touches state follows the last that had an effect.
  bool chains = false;
  std::optional<std::size_t> last_effect{};
};
Ordering& ordering();

/// While it lives, ops go into the top of `graph`, out of any loop, and after nothing.
class AtTopOf {
 public:
  explicit AtTopOf(Graph::State& graph)
      : entry_(graph.shared_from_this()), ordering_(ordering(), {graph.id()}) {}

 private:
  GraphEntry entry_;
  Override<Ordering> ordering_;
};

/// Whether this thread's ops go into a loop or a branch of a graph.
inline bool is_in_region() { return is_inside_graph() && !is_building_graph(); }

/// The argument of an `ImplicitGraph` for a function that builds a graph even from an eager tensor.
inline Tensor if_symbolic(const Tensor& tensor) { return tensor.is_symbolic() ? tensor : Tensor(); }

/// An op's name as TensorFlow would write it.
std::string type_name(std::string_view op);

/// Shows `visit` the node, and then those in its regions, in order.
void for_each_within(const graph::Node& node, const std::function<void(const graph::Node&)>& visit);

}  // namespace tideflow::v1
