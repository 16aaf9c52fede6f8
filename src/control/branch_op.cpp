// A branch's gradient is a second branch with the same choice. Each arm gives its values to its
// counterpart as outputs that the other arms leave out.
#include "control/branch_op.h"

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "autodiff/pull_back.h"
#include "compiler/passes.h"
#include "compiler/regions.h"
#include "control/saved_ops.h"
#include "graph/branch.h"
#include "ops/definition.h"
#include "ops/gradient_ops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

graph::Attrs with_branch_residuals(const graph::Attrs& attrs) {
  graph::Branch branch = graph::Branch::of(attrs);
  auto next_output = static_cast<std::int64_t>(branch.output_specs().size());
  for (graph::Branch::Arm& arm : branch.arms) {
    graph::Graph body = with_nested_residuals(*arm.body);
    graph::Values results = body.results();
    for (const graph::Node& node : body.nodes()) {
      if (node.op == &graph::kConstant) continue;
      for (const graph::Value output : node.outputs) {
        results.push_back(output);
        arm.outputs.push_back(next_output++);
      }
    }
    body.set_results(std::move(results));
    arm.body = std::make_shared<const graph::Graph>(std::move(body));
  }
  return branch.attrs();
}

/// The gradient of each operand through one arm, in the present trace.
Tensors arm_gradients(const Backward& b, const graph::Branch::Arm& arm) {
  const graph::Graph& body = *arm.body;
  // Tensors of their own, because two values may be given the same one.
  const auto own = [](const Tensor& x) { return with_dims(identity(x), dims(x)); };
  Tensors values(body.value_count());
  // Of several outputs for one value, the last is the arm's alone, and so knows its shape best.
  for (std::size_t i = 0; i < arm.outputs.size(); ++i) {
    values[body.results()[i]] = own(b.output(arm.outputs[i]));
  }
  std::vector<bool> wanted;
  for (const graph::Value parameter : body.parameters()) {
    values[parameter] = own(b.input(wanted.size() + 1));
    wanted.push_back(b.needs(wanted.size() + 1));
  }
  for (const graph::Node& node : body.nodes()) {
    if (node.op == &graph::kConstant) replay_node(node, values);
    if (node.op != &graph::kDimension) continue;
    values[node.outputs[0]] = dim(values[node.inputs[0]], node.attrs.integer("axis")).tensor();
  }

  std::vector<Seed> seeds;
  for (std::size_t i = 0; i < arm.outputs.size(); ++i) {
    const Tensor& upstream = b.upstream(arm.outputs[i]);
    const Tensor& result = values[body.results()[i]];
    if (!upstream.defined()) continue;
    const bool is_as_known = upstream.shape() == result.shape();
    seeds.push_back({result, is_as_known ? upstream : ensure_shape(upstream, dims(result))});
  }
  return parameter_gradients(body, values, seeds, wanted);
}

/// All that one arm could give for each operand: three results, of which the last two are sparse
/// rows, and only placeholders if it has none.
struct ArmGradient {
  enum class Form : std::uint8_t { none, sparse, dense };

  ArmGradient(const Backward& b, const graph::Branch::Arm& arm) {
    Trace trace;
    Tensors results;
    for (const Tensor& gradient : arm_gradients(b, arm)) {
      const Tensor dense = gradient.defined() ? gradient : zeros_like(b.input(forms.size() + 1));
      const std::optional<SparseRows> rows = dense.sparse_rows();
      results.insert(results.end(),
                     {dense, rows ? rows->indices : dense, rows ? rows->values : dense});
      forms.push_back(rows ? Form::sparse : (gradient.defined() ? Form::dense : Form::none));
    }
    draft.body = trace.finish(results);
    offered = draft.body.graph.results();
    draft.body.graph.set_results({});
  }

  void give(std::size_t operand, std::size_t part, std::int64_t output) {
    graph::Values results = draft.body.graph.results();
    results.push_back(offered[3 * operand + part]);
    draft.body.graph.set_results(std::move(results));
    draft.outputs.push_back(output);
  }

  ArmDraft draft;
  graph::Values offered;
  std::vector<Form> forms;
};

/// If another arm ran, these are zeros for row 0, which an empty table does not have.
Tensor sparse_part(const Tensor& table, const Tensor& indices, const Tensor& values) {
  const Tensor last_row = to_tensor(dim(table, 0) - 1, indices.dtype());
  return sparse_from_rows(table.shape()[0] > 0 ? indices : minimum(indices, last_row), values,
                          dims(table));
}

Gradients branch_gradient(const Backward& b) {
  using Form = ArmGradient::Form;
  std::vector<ArmGradient> arms;
  for (const auto& arm : graph::Branch::of(b.attrs()).arms) arms.emplace_back(b, arm);

  // If no arm has a dense gradient, each sparse one stays so. It is zeros where another arm ran.
  struct Part {
    std::size_t input;
    bool is_sparse;
  };
  std::vector<Part> parts;
  std::int64_t output = 0;
  for (std::size_t i = 0; i + 1 < b.input_count(); ++i) {
    const auto is_dense = [&](const ArmGradient& arm) { return arm.forms[i] == Form::dense; };
    if (std::any_of(arms.begin(), arms.end(), is_dense)) {
      for (ArmGradient& arm : arms) arm.give(i, 0, output);
      ++output;
      parts.push_back({i + 1, false});
      continue;
    }
    for (ArmGradient& arm : arms) {
      if (arm.forms[i] == Form::none) continue;
      arm.give(i, 1, output++);
      arm.give(i, 2, output++);
      parts.push_back({i + 1, true});
    }
  }

  std::vector<ArmDraft> drafts;
  drafts.reserve(arms.size());
  for (ArmGradient& arm : arms) drafts.push_back(std::move(arm.draft));
  const Tensors outputs = emit_branch(b.input(0), drafts);
  Gradients gradients(b.input_count());
  auto next = outputs.begin();
  for (const auto& [input, is_sparse] : parts) {
    const Tensor part = is_sparse ? sparse_part(b.input(input), next[0], next[1]) : *next;
    next += is_sparse ? 2 : 1;
    gradients[input] = gradients[input].defined() ? add_gradients(gradients[input], part) : part;
  }
  return gradients;
}

const OpDef kBranch = {
    .name = graph::names::kBranch,
    .effect = Effect::nested,
    .infer = [](const Signature& use) { return graph::Branch::of(use.attrs).output_specs(); },
    .gradient = branch_gradient,
    .with_residuals = with_branch_residuals,
};

}  // namespace

Tensors emit_branch(const Tensor& choice, const std::vector<ArmDraft>& arms) {
  // Every arm takes all that any of them uses.
  Tensors inputs = {choice};
  graph::Graph operands;
  std::unordered_map<std::uint64_t, graph::Value> parameter_of;
  std::vector<graph::Graph> bodies;
  for (const ArmDraft& arm : arms) {
    const graph::Graph& body = bodies.emplace_back(compiler::remove_dead_code(arm.body.graph));
    const std::vector<bool> live = compiler::live_values(body);
    for (std::size_t i = 0; i < arm.body.captures.size(); ++i) {
      const Tensor& capture = arm.body.captures[i];
      if (!live[body.parameters()[i]] || parameter_of.contains(capture.id())) continue;
      parameter_of[capture.id()] = operands.add_parameter(capture.spec());
      inputs.push_back(capture);
    }
  }

  graph::Branch branch;
  for (const ArmDraft& arm : arms) {
    graph::Values arguments;
    for (const Tensor& capture : arm.body.captures) arguments.push_back(parameter_of[capture.id()]);
    graph::Graph body = operands;
    body.set_results(compiler::inline_graph(body, bodies[branch.arms.size()], arguments));
    branch.arms.push_back({std::make_shared<const graph::Graph>(std::move(body)), arm.outputs});
  }
  Tensors outputs = apply_multi(kBranch, inputs, {branch.attrs(), {}});
  outputs.resize(branch.output_specs().size());
  return outputs;
}

graph::SavedOps branch_ops() { return {{&kBranch, graph::SavedOp::kAnyCount}}; }

}  // namespace tideflow
