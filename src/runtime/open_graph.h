// What the runtime knows of a graph that stays open, for sessions to run parts of. `compat/` has
// the rest.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/tensor_impl.h"
#include "runtime/trace.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/nest.h"

namespace tideflow {

/// A trace that never ends. A thread's ops go into it while a `GraphEntry` lives, and so does any
/// op on one of its tensors or variables.
///
/// What depends on constants alone is also computed at once. Such a tensor has both data and a
/// value of the graph, so it serves as a shape or a dataset and can still be fed or differentiated.
class OpenGraph : public Trace, public std::enable_shared_from_this<OpenGraph> {
 public:
  /// The one that this thread's ops go straight into, or null.
  static OpenGraph* being_built();
  /// The same, also from inside one of its loops or branches.
  static OpenGraph* around();

  /// `with_effects` of the graph that is being built, or else just `body()`.
  template <class Body>
  static Nest keeping_effects(const Body& body) {
    OpenGraph* graph = being_built();
    return graph != nullptr ? graph->with_effects(body) : body();
  }

  Tensor symbol(graph::Value value, Origin origin) override;
  /// The same, with the data that the value is known to have.
  Tensor known(graph::Value value, Array data, Origin origin);
  Tensors add_op(const graph::OpDef& op, const Tensors& inputs, const graph::Attrs& attrs,
                 const Origin& origin);
  /// Whether the tensor stands for one of its values.
  bool has(const Tensor& tensor) const;

  /// Whether it is the calling thread's default graph.
  virtual bool is_default() const = 0;
  /// Some code has read the data of this value, and may have built that into the graph.
  virtual void note_use_of_data(graph::Value value) = 0;
  /// What `body` returns, made to depend on all its effects, which would otherwise never run.
  virtual Nest with_effects(const std::function<Nest()>& body) = 0;
  /// `path`, or that with a number if it was given out before.
  virtual std::string unique_name(const std::string& path) = 0;
  /// The result takes back the names given since, for code that is about to be traced again.
  virtual std::function<void()> bookmark() = 0;

  /// Of the draws of its sessions.
  std::optional<std::int64_t> seed;

 protected:
  OpenGraph() : Trace(Unattached()) {}
};

/// Sends this thread's ops into `graph` while it lives. With a null one it does nothing.
class GraphEntry {
 public:
  explicit GraphEntry(std::shared_ptr<OpenGraph> graph);

 private:
  std::shared_ptr<OpenGraph> graph_;
  std::optional<Override<Destination>> destination_;
};

/// The graph that an op on these must enter, or null if it can stay where it is.
std::shared_ptr<OpenGraph> graph_to_join(std::span<const Tensor> inputs);
std::shared_ptr<OpenGraph> graph_to_join(const Variable& variable);
/// The same for a call that takes these. Here a constant counts for nothing.
std::shared_ptr<OpenGraph> graph_to_join_for(const Nest& arguments);

/// Runs ops at once if they would go straight into an open graph, for work that has no place there.
class OutsideGraph {
 public:
  OutsideGraph() {
    if (OpenGraph::being_built() != nullptr) eager_.emplace();
  }

 private:
  std::optional<EagerScope> eager_;
};

}  // namespace tideflow
