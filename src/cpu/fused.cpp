// The kernel of a fused node: its body as one tile program, after a product if it has one.
#include <optional>

#include "cpu/kernels.h"
#include "cpu/tile_compiler.h"
#include "graph/graph.h"
#include "graph/primitives.h"

namespace tideflow::cpu {
namespace {

Expression expression_of(const graph::Graph& body, const KernelSpec& spec) {
  Expression expression{spec.inputs, body.spec(body.nodes().front().outputs.front()).shape};
  std::vector<std::size_t> input_of(body.value_count());
  for (std::size_t input = 0; input < body.parameters().size(); ++input) {
    input_of[body.parameters()[input]] = input;
  }
  std::vector<std::optional<std::size_t>> terms(body.value_count());
  // Only a parameter can be used before it has a term.
  const auto term_of = [&](graph::Value value) {
    std::optional<std::size_t>& term = terms[value];
    if (!term) term = expression.broadcast(input_of[value]);
    return *term;
  };

  for (const graph::Node& node : body.nodes()) {
    if (node.is(graph::names::kConcat)) continue;
    const graph::Value result = node.outputs.front();
    const DType dtype = body.spec(result).dtype;
    if (node.op->kind == graph::OpKind::product) {
      terms[result] = expression.product(dtype);
    } else if (node.is(graph::names::kBroadcastTo)) {
      terms[result] = expression.broadcast(input_of[node.inputs.front()]);
    } else if (node.is(graph::names::kSlice)) {
      const graph::Value source = node.inputs.front();
      terms[result] =
          expression.read(input_of[source], InputView::slice(body.spec(source).shape, node.attrs));
    } else {
      std::vector<std::size_t> operands;
      operands.reserve(node.inputs.size());
      for (const graph::Value input : node.inputs) operands.push_back(term_of(input));
      terms[result] = expression.compute(node.op->name, std::move(operands), dtype);
    }
  }
  for (std::size_t output = 0; output < body.results().size(); ++output) {
    const graph::Node& node = *body.producer(body.results()[output]);
    const graph::Values& parts = node.is(graph::names::kConcat) ? node.inputs : node.outputs;
    for (std::int64_t part = 0; part < std::ssize(parts); ++part) {
      expression.results.push_back({term_of(parts[part]), output, part, std::ssize(parts)});
    }
  }
  return expression;
}

Kernel bind_fused(const KernelSpec& spec) {
  const graph::Graph& body = *spec.attrs.region("body");
  TileProgram program = compile_tiles(expression_of(body, spec));
  const graph::Node& first = body.nodes().front();
  if (first.op->kind != graph::OpKind::product) return bind_program(std::move(program));
  const KernelSpec product{
      {spec.inputs.first(2), first.attrs}, first.op->name, {&body.spec(first.outputs.front()), 1}};
  return bind_program_after_product(product, std::move(program));
}

}  // namespace

KernelFamily fused_kernels() { return {{graph::kFused.name, bind_fused}}; }

}  // namespace tideflow::cpu
