#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "graph/graph.h"
#include "runtime/thread_state.h"
#include "tideflow/runtime/dims.h"

namespace tideflow {

struct Origin;

/// A graph, and the outside tensors that it uses. Those are its last parameters.
struct Traced {
  graph::Graph graph;
  Tensors captures;
};

/// Collects the ops of this thread into a graph while it lives. Tapes from outside see none of
/// them. A trace begun inside another makes a region, and may capture the outer one's tensors.
class Trace {
 public:
  Trace();
  virtual ~Trace() = default;
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Parameters come before any op.
  Tensor add_parameter(TensorSpec spec);
  virtual graph::Values add_node(const graph::OpDef& op, const Tensors& inputs, graph::Attrs attrs);
  /// A tensor that stands for one of its values.
  virtual Tensor symbol(graph::Value value, Origin origin);
  Traced finish(const Tensors& results);

  std::uint64_t id() const { return id_; }
  bool is_region() const { return outer_ != nullptr; }
  Trace& outermost() { return is_region() ? outer_->outermost() : *this; }
  const graph::Graph& graph() const { return graph_; }
  /// Whether a symbolic tensor belongs to this trace or to one around it.
  bool sees(const Tensor& symbol) const;

  /// Runs now the ops that `tensor` depends on, each at most once in a trace. Throws StateError if
  /// it depends on a parameter, or on an assignment that has only been traced.
  Tensor evaluate_now(const Tensor& tensor);

 protected:
  /// For a trace that no thread is in yet. It captures nothing: all data is constant.
  struct Unattached {};
  explicit Trace(Unattached);

  virtual graph::Value value_of(const Tensor& tensor);

 private:
  void require_unassigned(const graph::Node& read) const;
  void require_visible(const Tensor& symbol) const;

  Trace* outer_;
  /// Tensors with data whose ids are higher were made by the traced code: they are constants. Older
  /// ones are captured, because a tape outside may want their gradient.
  std::uint64_t id_;
  graph::Graph graph_;
  Tensors captures_;
  std::unordered_map<std::uint64_t, graph::Value> imported_;
  /// By value: what `evaluate_now` has computed.
  Tensors evaluated_;
  std::optional<Override<Destination>> destination_;
};

/// The entries of `tensors` for these values.
Tensors select(const Tensors& tensors, const graph::Values& values);

/// `tensor`, whose unknown sizes `dim` now takes from `sizes` and not from the tensor itself.
Tensor with_dims(const Tensor& tensor, const Dims& sizes);

/// Calls the ops of `graph` as if the user had: eagerly, or into the present trace, and in view of
/// any tape.
Tensors replay(const graph::Graph& graph, const Tensors& arguments);
/// The same for one node. `values` maps its graph's values to tensors, and gains its outputs.
void replay_node(const graph::Node& node, Tensors& values);

/// Runs a loop or a branch now, op by op and unrecorded.
Arrays replay_nested(const graph::OpDef& op, const Tensors& inputs, const graph::Attrs& attrs);

}  // namespace tideflow
