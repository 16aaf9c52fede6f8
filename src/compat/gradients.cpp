#include "tideflow/compat/gradients.h"

#include <algorithm>
#include <unordered_set>

#include "compat/late.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {
namespace {

constexpr std::string_view kGradients = "gradients";

/// What a gradient can reach, going back from some targets.
class Reach {
 public:
  Reach(const Graph::State& graph, const Tensors& targets, const Tensors& stops) : graph_(graph) {
    const auto held = graph.lock();
    const graph::Graph& ir = graph.graph();
    graph::Values left;
    for (const Tensor& target : targets) left.push_back(target.impl().value);
    std::unordered_set<graph::Value> stopped;
    for (const Tensor& stop : stops) stopped.insert(stop.impl().value);
    while (!left.empty()) {
      const graph::Value value = left.back();
      left.pop_back();
      if (!is_floating(ir.spec(value).dtype) || !values_.insert(value).second) continue;
      const graph::Node* node = ir.producer(value);
      if (node == nullptr || stopped.contains(value)) continue;
      if (node->op == &graph::kReadVariable) variables_.insert(&graph::variable_of(node->attrs));
      if (node->op->gradient == nullptr && late_code_of(*node) == nullptr) continue;
      for (const graph::Value input : node->inputs) {
        left.push_back(input);
        if (!gathers_rows(*node)) note_whole_use(input);
      }
    }
    for (const Tensor& target : targets) note_whole_use(target.impl().value);
  }

  /// Whether only some of its rows are used, so that its gradient is sparse.
  bool gathers(const Variable& x) const { return !used_whole_.contains(x.state().get()); }
  bool operator()(const Tensor& x) const {
    return graph_.has(x) && values_.contains(x.impl().value);
  }
  bool operator()(const Variable& x) const { return variables_.contains(x.state().get()); }

 private:
  static bool gathers_rows(const graph::Node& node) {
    return node.is(graph::names::kGather) && node.attrs.integer("axis") == 0 &&
           !node.attrs.flag("coordinates");
  }

  void note_whole_use(graph::Value value) {
    const graph::Node* node = graph_.graph().producer(value);
    if (node == nullptr || node->op != &graph::kReadVariable) return;
    used_whole_.insert(&graph::variable_of(node->attrs));
  }

  const Graph::State& graph_;
  std::unordered_set<graph::Value> values_;
  std::unordered_set<const graph::VariableResource*> variables_;
  std::unordered_set<const graph::VariableResource*> used_whole_;
};

Tensors slice_of(const Tensors& all, std::size_t first, std::size_t count) {
  const auto begin = all.begin() + static_cast<std::ptrdiff_t>(first);
  return {begin, begin + static_cast<std::ptrdiff_t>(count)};
}

SparseRows rows_of(const Tensor& gradient) {
  const std::optional<SparseRows> rows = gradient.sparse_rows();
  if (rows) return {cast(rows->indices, int64), rows->values};
  return {range(dim(gradient, 0), int64), gradient};
}

/// The inputs of the result are the tensors among the sources, the targets, their gradients and the
/// stops. Its results are for the tensors and then for the variables, and then the indices and the
/// values of those at the positions `sparse`.
LateCode gradient_code(const Tensors& tensors, const Variables& variables,
                       const std::vector<std::size_t>& sparse, std::size_t targets,
                       std::size_t stops) {
  LateCode code{.name = std::string(kGradients),
                .watched_inputs = tensors.size(),
                .watched_variables = variables,
                .stopped_inputs = stops};
  for (const Tensor& x : tensors) code.results.push_back(x.spec());
  for (const Variable& x : variables) code.results.push_back(x.spec());
  for (const std::size_t position : sparse) {
    const TensorSpec whole = code.results[position];
    Ints sizes = whole.shape.sizes();
    sizes[0] = kUnknown;
    code.results.insert(code.results.end(), {{{kUnknown}, int64}, {sizes, whole.dtype}});
  }
  code.body = [count = tensors.size(), variables, sparse, targets](const Tensors& inputs,
                                                                   GradientTape& tape) {
    Tensors sources = slice_of(inputs, 0, count);
    for (const Variable& variable : variables) sources.push_back(as_source(variable));
    const Tensors ys = slice_of(inputs, count, targets);
    Tensors seeds = slice_of(inputs, count + targets, targets);
    for (std::size_t i = 0; i < targets; ++i) seeds[i] = seeds[i] * ones_like(ys[i]);
    Tensors found = tape.gradient(ys, sources, {seeds, Unconnected::zero});
    for (const std::size_t position : sparse) {
      const SparseRows rows = rows_of(found[position]);
      found.insert(found.end(), {rows.indices, rows.values});
    }
    return found;
  };
  return code;
}

/// The tensor that has a variable's name stands for the variable.
GradientSource source_behind(const Graph::State& graph, const GradientSource& source) {
  const auto* tensor = std::get_if<Tensor>(&source);
  if (tensor == nullptr || !graph.has(*tensor)) return source;
  const auto held = graph.lock();
  const graph::Node* node = graph.graph().producer(tensor->impl().value);
  if (node == nullptr || node->op != &graph::kReadVariable) return source;
  Variable variable = variable_from(node->attrs);
  const Tensor snapshot = graph.notes(variable)->snapshot;
  if (snapshot.defined() && is_same(snapshot, *tensor)) return variable;
  return source;
}

}  // namespace

Tensors gradients(const Tensors& ys, const std::vector<GradientSource>& xs,
                  const GradientsOptions& options) {
  const ImplicitGraph implicit(ys);
  std::optional<AtTopOf> top;
  if (is_in_region() &&
      std::ranges::all_of(ys, [](const Tensor& y) { return graph_of(y).has_value(); })) {
    top.emplace(Graph::State::current());
  }
  if (!is_building_graph()) {
    fail<StateError>(kGradients,
                     "it needs the tensors of a graph, outside its loops and branches. "
                     "Anywhere else, use a GradientTape.");
  }
  if (options.grad_ys.size() > ys.size()) {
    fail<ValueError>(kGradients, "there are {} `grad_ys` for {} targets.", options.grad_ys.size(),
                     ys.size());
  }
  Graph::State& graph = Graph::State::current();
  Tensors targets;
  Tensors seeds;
  for (std::size_t i = 0; i < ys.size(); ++i) {
    if (!is_floating(ys[i].dtype())) continue;
    targets.push_back(graph.adopt(ys[i]));
    const bool is_given = i < options.grad_ys.size() && options.grad_ys[i].defined();
    seeds.push_back((is_given ? options.grad_ys[i] : Tensor(1)).adapted_to(ys[i].dtype()));
  }
  Tensors stops;
  for (const Tensor& stop : options.stop_gradients) stops.push_back(graph.adopt(stop));

  const Reach reaches(graph, targets, stops);
  std::vector<GradientSource> sources;
  sources.reserve(xs.size());
  for (const GradientSource& x : xs) sources.push_back(source_behind(graph, x));
  Tensors inputs;
  Variables variables;
  for (const GradientSource& x : sources) {
    if (!std::visit(reaches, x)) continue;
    if (const auto* tensor = std::get_if<Tensor>(&x)) inputs.push_back(*tensor);
    if (const auto* variable = std::get_if<Variable>(&x)) variables.push_back(*variable);
  }
  std::vector<std::size_t> sparse;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (reaches.gathers(variables[i])) sparse.push_back(inputs.size() + i);
  }
  LateCode code = gradient_code(inputs, variables, sparse, targets.size(), stops.size());
  std::size_t next_tensor = 0;
  std::size_t next_variable = inputs.size();
  for (const Tensors* part : {&targets, &seeds, &stops}) {
    inputs.insert(inputs.end(), part->begin(), part->end());
  }
  Tensors found = add_late(std::move(code), inputs);
  for (std::size_t next = next_variable + variables.size(); const std::size_t position : sparse) {
    Tensor& dense = found[position];
    for (const std::size_t part : {next, next + 1})
      graph.set_open_rank(found[part].impl().value, false);
    dense = make_sparse({found[next], found[next + 1]}, dense.spec(), [&] { return dense; });
    next += 2;
  }

  Tensors results;
  for (const GradientSource& x : sources) {
    const auto* tensor = std::get_if<Tensor>(&x);
    if (std::visit(reaches, x)) {
      results.push_back(found[tensor != nullptr ? next_tensor++ : next_variable++]);
      graph.set_open_rank(results.back().impl().value, tensor != nullptr && has_open_rank(*tensor));
    } else if (options.unconnected_gradients == Unconnected::zero) {
      const auto zeros_for = [](const Tensors& in) { return Tensors{zeros_like(in[0])}; };
      const Tensor value = std::visit([](const auto& source) -> Tensor { return source; }, x);
      results.push_back(for_any_rank(zeros_for, {value})[0]);
    } else {
      results.emplace_back();
    }
  }
  return results;
}

}  // namespace tideflow::v1
