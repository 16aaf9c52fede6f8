#include "control/loop_residuals.h"

#include <algorithm>
#include <memory>

#include "autodiff/pull_back.h"
#include "compiler/rewrite.h"
#include "control/saved_ops.h"
#include "ops/definition.h"

namespace tideflow {
namespace {

/// (x) -> bool[0, the shape of x...]
const OpDef kShapeWitness = {
    .name = "shape_witness",
    .infer = [](const Signature& use) -> Specs {
      return {graph::stack_of({use.shape(0), boolean}, 0)};
    },
};

/// Appends to `residuals` the value, and what gives its sizes. They are taken as soon as it exists,
/// so that they do not keep it from being updated in place.
void keep_value(graph::Graph& out, graph::Value value, bool has_steady_shape,
                graph::Values& residuals) {
  residuals.push_back(value);
  const Shape shape = out.spec(value).shape;
  if (shape.is_known()) return;
  if (has_steady_shape) return residuals.push_back(out.add(kShapeWitness, {value})[0]);
  for (std::int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != kUnknown) continue;
    residuals.push_back(out.add(graph::kDimension, {value}, {{"axis", axis}})[0]);
  }
}

}  // namespace

graph::Attrs with_loop_residuals(const graph::Attrs& attrs) {
  graph::Loop loop = graph::Loop::of(attrs);
  loop.body = std::make_shared<const graph::Graph>(with_nested_residuals(*loop.body));
  const Steadiness steady(loop);

  compiler::Rewriter rewriter(*loop.body);
  rewriter.copy_parameters();
  graph::Values residuals;
  const auto keep = [&](graph::Value value) {
    keep_value(rewriter.out(), rewriter.mapped({value})[0], steady.shape[value], residuals);
  };
  for (std::size_t i = 0; i < loop.carries; ++i) keep(loop.body->parameters()[i]);
  for (const graph::Node& node : loop.body->nodes()) {
    rewriter.copy(node);
    for (const graph::Value output : node.outputs) {
      if (!steady.value[output] && node.op != &kShapeWitness) keep(output);
    }
  }

  graph::Graph body = rewriter.finish();
  graph::Values results = body.results();
  std::vector<bool> is_stacked(body.value_count());
  for (std::size_t i = loop.carries; i < results.size(); ++i) is_stacked[results[i]] = true;
  loop.first_residual = std::min(loop.first_residual, results.size());
  std::copy_if(residuals.begin(), residuals.end(), std::back_inserter(results),
               [&](graph::Value value) { return !is_stacked[value]; });
  body.set_results(std::move(results));
  loop.body = std::make_shared<const graph::Graph>(std::move(body));
  return loop.attrs();
}

Steadiness::Steadiness(const graph::Loop& loop)
    : Steadiness(loop, std::vector<bool>(loop.body->parameters().size(), true)) {}

Steadiness::Steadiness(const graph::Loop& loop, const std::vector<bool>& inputs)
    : value(loop.body->value_count()), shape(loop.body->value_count()) {
  const graph::Values& parameters = loop.body->parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    value[parameters[i]] = i >= loop.carries + loop.sliced && inputs[i];
    shape[parameters[i]] = !loop.varies(i);
  }
  for (const graph::Node& node : loop.body->nodes()) visit(*loop.body, node);
}

void Steadiness::visit(const graph::Graph& body, const graph::Node& node) {
  std::vector<bool> steady_inputs;
  bool has_steady_sizes = true;
  for (const graph::Value input : node.inputs) {
    const bool is_size = steady_inputs.size() >= node.operand_count();
    has_steady_sizes = has_steady_sizes && (is_size ? value[input] : shape[input]);
    steady_inputs.push_back(value[input]);
  }
  const bool is_steady = node.op == &graph::kDimension
                             ? has_steady_sizes
                             : node.op->is_pure() && std::ranges::count(steady_inputs, false) == 0;
  for (const graph::Value output : node.outputs) {
    value[output] = is_steady;
    shape[output] = body.spec(output).shape.is_known() || (has_steady_sizes && node.op->is_pure());
  }

  if (!node.is(graph::names::kLoop) || !has_steady_sizes) return;
  const graph::Loop loop = graph::Loop::of(node.attrs);
  const Steadiness inner(loop, steady_inputs);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const bool is_stack = i >= loop.carries;
    if (is_stack ? !loop.conditional && inner.shape[loop.body->results()[i]] : !loop.varies(i)) {
      shape[node.outputs[i]] = true;
    }
  }
}

LoopResiduals::LoopResiduals(const graph::Loop& loop) {
  for (std::size_t i = loop.carries; i < loop.body->results().size(); ++i) {
    const graph::Value result = loop.body->results()[i];
    stacks.emplace(result, i);
    const graph::Node* node = loop.body->producer(result);
    if (node == nullptr) continue;
    if (node->op == &kShapeWitness) shapes.emplace(node->inputs[0], i);
    if (node->op == &graph::kDimension) {
      sizes.emplace(std::pair(node->inputs[0], node->attrs.integer("axis")), i);
    }
  }
}

graph::SavedOps loop_residuals_ops() { return {{&kShapeWitness, 1}}; }

}  // namespace tideflow
