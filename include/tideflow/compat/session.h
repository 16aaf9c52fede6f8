#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/compat/graph.h"

namespace tideflow::v1 {

/// A value for a placeholder, or for any other tensor of a graph, which is then not computed.
struct Feed {
  Tensor target;
  Tensor value;
};
using Feeds = std::vector<Feed>;

/// The values of a graph's variables, and the means to run it. Copies are the same session, and any
/// number of threads may run it at once. Sessions of one graph take turns.
class Session {
 public:
  class State;

  explicit Session(const Graph& graph = get_default_graph());
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Computes `fetches`, and only what they need. Its leaves are tensors, operations, variables and
  /// names; an operation gives None. Each new set of fetches and feeds is compiled once.
  ///
  /// What has no control dependency sees the variables as they were before the run, but a variable
  /// that is fetched is read after it. Throws ValueError for a placeholder that is needed and not
  /// fed, and StateError for a variable that is not initialised.
  Nest run(const Nest& fetches, const Feeds& feeds = {}) const;
  /// Undefined for an operation.
  Tensor run(const Tensor& fetch, const Feeds& feeds = {}) const;
  Tensor run(const Variable& fetch, const Feeds& feeds = {}) const;
  Tensors run(const Tensors& fetches, const Feeds& feeds = {}) const;

  /// Initialises or assigns variables, without adding to the graph. If one value does not fit, none
  /// changes.
  void load(const std::vector<std::pair<Variable, Array>>& values) const;

  const Graph& graph() const;
  /// Frees its values. Running it afterwards throws StateError.
  void close() const;

  State& state() const { return *state_; }
  bool operator==(const Session&) const = default;

 private:
  std::shared_ptr<State> state_;
};

/// The innermost that this thread has made its default and not withdrawn.
std::optional<Session> get_default_session();
void push_default_session(const Session& session);
void withdraw_default_session(const Session& session);

}  // namespace tideflow::v1
