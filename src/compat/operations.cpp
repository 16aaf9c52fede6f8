#include "tideflow/compat/operations.h"

#include <algorithm>
#include <utility>

#include "compat/late.h"
#include "runtime/apply.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {
namespace {

Tensor new_placeholder(const TensorSpec& spec, bool has_open_rank, std::string_view name) {
  const ImplicitGraph implicit;
  if (!is_inside_graph()) {
    fail<StateError>("placeholder",
                     "it needs a graph, and this code runs eagerly or in a compiled "
                     "function. Make it inside a Graph's as_default().");
  }
  Graph::State& graph = Graph::State::current();
  const AtTopOf top(graph);
  return named(graph.add_placeholder(spec, has_open_rank), name);
}

}  // namespace

Tensor placeholder(const TensorSpec& spec, std::string_view name) {
  return new_placeholder(spec, false, name);
}

Tensor placeholder(DType dtype, std::string_view name) {
  return new_placeholder({{}, dtype}, true, name);
}

Tensor placeholder_with_default(const Tensor& value, const std::optional<Shape>& shape,
                                std::string_view name) {
  constexpr std::string_view kOp = "placeholder_with_default";
  const ImplicitGraph implicit(if_symbolic(value));
  if (shape && !has_open_rank(value) && !shape->is_compatible_with(value.shape())) {
    fail<ShapeError>(kOp, "the default is {}, which cannot have the shape {}.", value.spec(),
                     to_string(*shape));
  }
  if (!is_building_graph()) return value;
  const TensorSpec spec{shape.value_or(Ints(value.rank(), kUnknown)), value.dtype()};
  const auto pass = [](const Tensors& inputs, GradientTape& /*tape*/) {
    return Tensors{identity(inputs[0])};
  };
  const Tensor result = add_late({std::string(kOp), {spec}, pass}, {value})[0];
  Graph::State::current().set_open_rank(result.impl().value, !shape);
  return named(result, name);
}

Tensor named(const Tensor& tensor, std::string_view name) {
  if (!is_building_graph()) return tensor;
  Graph::State& graph = Graph::State::current();
  Tensor own = graph.adopt(tensor);
  if (!graph.notes(own.impl().value).name.empty()) {
    own = is_operation(own) ? group({own}, "") : identity(own);
  }
  if (name.empty()) return own;
  // As in TensorFlow, the path of a name scope names the op that the scope is for.
  graph.give_name(own.impl().value, name.ends_with('/')
                                        ? std::string(name.substr(0, name.size() - 1))
                                        : graph.unique_name(scoped_name(name)));
  return own;
}

Tensor apart_from(const Tensors& inputs, const Tensor& result) {
  const auto is_it = [&](const Tensor& input) { return is_same(input, result); };
  return result.defined() && std::ranges::any_of(inputs, is_it) ? identity(result) : result;
}

std::string type_of(const Tensor& tensor) {
  Graph::State& graph = Graph::State::of(tensor, "type");
  const auto held = graph.lock();
  const ValueNotes notes = graph.notes(tensor.impl().value);
  const graph::Value value =
      notes.name.empty() ? tensor.impl().value : graph.by_name.at(notes.name);
  if (graph.notes(value).is_operation) return "NoOp";
  const graph::Node* node = graph.graph().producer(value);
  if (node == nullptr) return "Placeholder";
  const LateCode* code = late_code_of(*node);
  return type_name(code != nullptr ? code->name : node->op->name);
}

std::string name_of(const Tensor& tensor) {
  Graph::State& graph = Graph::State::of(tensor, "name");
  const graph::Value value = tensor.impl().value;
  const auto held = graph.lock();
  if (graph.notes(value).name.empty()) {
    const Override scope(thread_state().scope, graph.graph().producer(value)->scope);
    graph.give_name(value, graph.unique_name(scoped_name(type_of(tensor))));
  }
  const ValueNotes notes = graph.notes(value);
  return notes.is_operation ? notes.name : notes.name + ":0";
}

bool is_same(const Tensor& a, const Tensor& b) {
  const std::optional<Graph> graph = graph_of(a);
  if (!graph) return a.id() == b.id();
  return graph == graph_of(b) && a.impl().value == b.impl().value;
}

std::size_t hash_of(const Tensor& tensor) { return tensor.impl().value; }

bool is_operation(const Tensor& tensor) {
  const std::optional<Graph> graph = graph_of(tensor);
  return graph && graph->state().notes(tensor.impl().value).is_operation;
}

Operation operation_of(const Tensor& tensor) {
  name_of(tensor);  // The operation copies it.
  return Graph::State::of(tensor, "op").operation_of(tensor.impl().value);
}

struct ControlDependencies::Saved {
  Ordering outer;
};

ControlDependencies::ControlDependencies(const std::optional<Tensors>& earlier)
    : outer_(std::make_unique<Saved>(Saved{ordering()})) {
  Ordering& order = ordering();
  if (!earlier) {
    order.after.clear();
    return;
  }
  for (const Tensor& tensor : *earlier) {
    const std::optional<Graph> graph = tensor.defined() ? graph_of(tensor) : std::nullopt;
    // Anything else has run already, or comes earlier in the same region.
    if (!graph) continue;
    if (order.graph != graph->state().id()) order = {graph->state().id()};
    for (const std::size_t node : graph->state().producers_of({tensor})) {
      (is_in_region() ? order.before_region : order.after).push_back(node);
    }
  }
}

ControlDependencies::~ControlDependencies() {
  Ordering& order = ordering();
  if (outer_->outer.graph == 0 || outer_->outer.graph == order.graph) {
    order.after = std::move(outer_->outer.after);
  } else {
    order = std::move(outer_->outer);
  }
}

Operation no_op(std::string_view name) { return group({}, name); }

Operation group(const Tensors& parts, std::string_view name) {
  const ImplicitGraph implicit(parts);
  const ControlDependencies after(parts);
  if (!is_building_graph()) return Tensor(scalar_array(true));
  return named(Graph::State::current().add_operation(), name);
}

Nest with_effects(const std::function<Nest()>& body) { return OpenGraph::keeping_effects(body); }

Operation effects_of(const std::function<void()>& body, std::string_view name) {
  const Nest done = with_effects([&] {
    body();
    return Nest();
  });
  if (!is_building_graph()) return Tensor(scalar_array(true));
  return done.is_none() ? no_op(name) : named(done.tensor(), name);
}

}  // namespace tideflow::v1
