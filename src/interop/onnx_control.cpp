// Loops and branches, and the values that come from outside a graph.
#include "graph/branch.h"
#include "graph/loop.h"
#include "interop/onnx_translator.h"

namespace tideflow::onnx {
namespace {

std::vector<DType> output_dtypes(const Use& use) {
  std::vector<DType> dtypes;
  for (const graph::Value output : use.node.outputs) dtypes.push_back(use.graph.spec(output).dtype);
  return dtypes;
}

/// Such a loop only tells the sizes that its body gives. ONNX learns those by running the body.
Terms loop_of_no_steps(const Use& use, const graph::Loop& loop) {
  const graph::LoopInputs<Term> given = loop.split(use.operands);
  const Terms results = use.translator.translate(*loop.body, given.joined());
  Terms outputs = given.carries;
  for (std::size_t i = loop.carries; i < results.size(); ++i)
    outputs.push_back(no_rows_of(results[i]));
  return outputs;
}

/// ONNX's body maps (step, goes on, carries...) to (goes on, carries..., outputs...). It takes its
/// slices itself, and sees the invariants around it.
Terms loop_rule(const Use& use) {
  const graph::Loop loop = graph::Loop::of(use.attrs());
  if (loop.steps == 0 && loop.sliced == 0) return loop_of_no_steps(use, loop);
  const graph::Graph& body = *loop.body;
  const graph::LoopInputs<Term> given = loop.split(use.operands);
  const Term steps = use.sizes("steps")[0];

  graph::Specs parameters = {{{}, int64}, {{}, boolean}};
  graph::Specs results = {{{}, boolean}};
  for (std::size_t i = 0; i < body.results().size(); ++i) {
    const bool is_carry = i < loop.carries;
    results.push_back(body.spec(is_carry ? body.parameters()[i] : body.results()[i]));
    if (is_carry) parameters.push_back(results.back());
  }
  const auto step = use.builder.subgraph(parameters, results, [&](const Terms& inner) {
    graph::LoopInputs<Term> arguments{{inner.begin() + 2, inner.end()}, {}, given.invariants};
    const Term row = loop.reversed ? steps - 1 - inner[0] : inner[0];
    for (const Term& rows : given.sliced) arguments.sliced.push_back(op("Gather", {rows, row}));
    Terms next = use.translator.translate(body, arguments.joined());
    const Term goes_on = loop.conditional ? next[0] : inner[1];
    next.insert(next.begin(), goes_on);
    return next;
  });

  Terms inputs = {steps, loop.conditional ? use[0] : use.builder.scalar(1, boolean)};
  inputs.insert(inputs.end(), given.carries.begin(), given.carries.end());
  Terms outputs = use.builder.node("Loop", inputs, {{"body", step}}, output_dtypes(use));
  for (std::size_t i = loop.carries; loop.reversed && i < outputs.size(); ++i)
    outputs[i] = op("Gather", {outputs[i], steps - 1 - count_to(steps)});
  return outputs;
}

Terms arm_outputs(const Use& use, const graph::Branch::Arm& arm) {
  const Terms results =
      use.translator.translate(*arm.body, {use.operands.begin() + 1, use.operands.end()});
  Terms outputs;
  for (std::size_t i = 0; i < use.node.outputs.size(); ++i) {
    const std::optional<std::size_t> result = arm.result_for(i);
    outputs.push_back(result ? results[*result]
                             : use.builder.constant(graph::absent_value(use.output(i))));
  }
  return outputs;
}

/// A chain of `If`s, for the arms from `first` on.
Terms branch_from(const Use& use, const graph::Branch& branch, std::size_t first) {
  if (first + 1 == branch.arms.size()) return arm_outputs(use, branch.arms[first]);
  const graph::Specs specs = branch.output_specs();
  const auto chosen = use.builder.subgraph(
      {}, specs, [&](const Terms&) { return arm_outputs(use, branch.arms[first]); });
  const auto others = use.builder.subgraph(
      {}, specs, [&](const Terms&) { return branch_from(use, branch, first + 1); });
  return use.builder.node("If", {compare("Equal", use[0], first)},
                          {{"then_branch", chosen}, {"else_branch", others}}, output_dtypes(use));
}

Term host_call_rule(const Use& use) {
  if (graph::host_function_of(use.attrs()).name() == "next_random_key")
    return {.builder = &use.builder, .dtype = int64};
  throw Unsupported{"it calls code outside the graph"};
}

}  // namespace

Rules control_rules() {
  return {
      {"loop", loop_rule},
      {"branch", [](const Use& x) { return branch_from(x, graph::Branch::of(x.attrs()), 0); }},
      {"constant", [](const Use& x) { return x.builder.constant(x.attrs().array("value")); }},
      {"read_variable",
       [](const Use& x) { return x.translator.weight_for(graph::variable_of(x.attrs())); }},
      {"host_call", host_call_rule},
  };
}

}  // namespace tideflow::onnx
