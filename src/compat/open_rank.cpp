// Ops on placeholders that have no shape. Every tensor has a rank, so theirs is guessed.

#include <algorithm>
#include <exception>
#include <utility>

#include "compat/late.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {
namespace {

using AnyRankBody = std::function<Tensors(const Tensors&)>;

constexpr int kHighestGuess = 5;

struct Trial {
  graph::Specs results;
  bool is_elementwise = false;
  bool has_effects = false;
  std::size_t nodes = 0;
};

/// Traces `body` with each open rank as `rank` or, without that, as it has been guessed so far.
Trial try_rank(const AnyRankBody& body, Tensors inputs, std::optional<int> rank) {
  Trace trace;
  for (Tensor& input : inputs) {
    if (!has_open_rank(input)) continue;
    input =
        trace.add_parameter(rank ? TensorSpec{Ints(*rank, kUnknown), input.dtype()} : input.spec());
  }
  Trial trial;
  for (const Tensor& result : body(inputs)) trial.results.push_back(result.spec());
  const std::vector<graph::Node>& nodes = trace.graph().nodes();
  trial.nodes = nodes.size();
  trial.has_effects = std::ranges::any_of(nodes, has_effects);
  trial.is_elementwise = std::ranges::all_of(nodes, [](const graph::Node& node) {
    return node.op->kind == graph::OpKind::elementwise || node.op == &graph::kConstant;
  });
  return trial;
}

void tell_rank(const Tensor& tensor, int rank) {
  const Graph::State& graph = Graph::State::of(tensor, "set_shape");
  const auto held = graph.lock();
  const graph::Node* node = graph.graph().producer(tensor.impl().value);
  const LateCode* code = node != nullptr ? late_code_of(*node) : nullptr;
  if (code != nullptr && code->hear_rank)
    code->hear_rank(tensor.impl().value - node->outputs[0], rank);
}

}  // namespace

bool has_open_rank(const Tensor& tensor) {
  const std::optional<Graph> graph = tensor.defined() ? graph_of(tensor) : std::nullopt;
  return graph && graph->state().notes(tensor.impl().value).has_open_rank;
}

Tensor with_shape(const Tensor& tensor, const Shape& shape) {
  const ImplicitGraph implicit(tensor);
  if (has_open_rank(tensor)) tell_rank(tensor, shape.rank());
  const auto check = [shape](const Tensors& in) {
    if (!in[0].shape().is_compatible_with(shape)) {
      fail<ShapeError>("set_shape", "the tensor is {}, which cannot have the shape {}.",
                       in[0].spec(), shape);
    }
    Dims sizes = dims(in[0]);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != kUnknown) sizes[axis] = shape[axis];
    }
    return Tensors{ensure_shape(in[0], sizes)};
  };
  return for_any_rank(check, {tensor})[0];
}

Tensors for_any_rank(const AnyRankBody& body, const Tensors& inputs) {
  if (std::ranges::none_of(inputs, has_open_rank)) return body(inputs);
  const ImplicitGraph implicit(inputs);
  if (!is_building_graph()) return body(inputs);

  std::vector<Trial> trials;
  std::exception_ptr first_failure;
  for (int rank = -1; rank <= kHighestGuess; ++rank) {
    try {
      trials.push_back(try_rank(body, inputs, rank < 0 ? std::nullopt : std::optional(rank)));
    } catch (const std::exception&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (trials.empty()) std::rethrow_exception(first_failure);
  const Trial& guess = trials.front();
  // Such ops are right for any rank as they stand.
  const auto is_same_elementwise = [&](const Trial& trial) {
    return trial.is_elementwise && trial.nodes == guess.nodes;
  };
  if (!first_failure && guess.nodes > 0 && std::ranges::all_of(trials, is_same_elementwise)) {
    return body(inputs);
  }

  const auto expand = [body](const Tensors& known, GradientTape& /*tape*/) { return body(known); };
  Tensors results = add_late({"op_of_open_rank", guess.results, expand, guess.has_effects}, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto differs = [&](const Trial& trial) {
      return trial.results.size() != results.size() ||
             !trial.results[i].shape.is_compatible_with(results[i].shape());
    };
    Graph::State::current().set_open_rank(
        results[i].impl().value, trials.size() == 1 || std::ranges::any_of(trials, differs));
  }
  return results;
}

}  // namespace tideflow::v1
