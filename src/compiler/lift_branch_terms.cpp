// Before: g = branch { update_slice(zeros, u) } { zeros }
// After:  v = branch { u } { }; g = update_slice(zeros, v)
//
// In a loop, the gradient of a large tensor that a branch hardly touches would cost the whole
// tensor at each step. Outside the branch, the other passes can add it in place, or after the loop.
// That is right for the other arms too, because what they leave out is zeros.

#include <algorithm>
#include <memory>

#include "compiler/builder.h"
#include "compiler/loop_passes.h"
#include "compiler/passes.h"
#include "compiler/regions.h"
#include "graph/branch.h"
#include "graph/loop.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;
using Terms = std::vector<const Node*>;

/// Whether the node makes something large from little, and zeros from zeros.
bool expands(const Graph& arm, const Node& node) {
  const auto size = [&](Value value) { return arm.spec(value).shape.size(); };
  if (node.is(names::kMatmul)) {
    return arm.is_static(node) &&
           size(node.inputs[0]) + size(node.inputs[1]) < size(node.outputs[0]);
  }
  if (node.is("update_slice")) {
    const Ints& steps = node.attrs.ints("step");
    return is_zeros(arm, node.inputs[0]) &&
           std::ranges::all_of(steps, [](auto s) { return s > 0; });
  }
  return node.is(names::kScatter) && arm.is_static(node) && node.attrs.text("combine") == "add" &&
         is_zeros(arm, node.inputs[0]);
}

/// Appends the nodes whose sum is `value`. Returns false unless each of them expands.
bool find_terms(const Graph& arm, Value value, const TensorSpec& spec, Terms& terms) {
  const Node* node = arm.producer(value);
  if (node == nullptr || arm.spec(value) != spec) return false;
  if (is_zeros(arm, value)) return true;
  if (node->is(names::kAdd)) {
    return find_terms(arm, node->inputs[0], spec, terms) &&
           find_terms(arm, node->inputs[1], spec, terms);
  }
  terms.push_back(node);
  return expands(arm, *node);
}

/// By arm. Nothing unless every arm's part of the output can leave.
std::optional<std::vector<Terms>> terms_of_output(const graph::Branch& branch, std::size_t output,
                                                  const TensorSpec& spec) {
  std::vector<Terms> terms;
  for (const graph::Branch::Arm& arm : branch.arms) {
    const std::optional<std::size_t> result = arm.result_for(output);
    terms.emplace_back();
    if (result && !find_terms(*arm.body, arm.body->results()[*result], spec, terms.back())) {
      return std::nullopt;
    }
  }
  return terms;
}

/// Its first input is the zeros, unless it is a product.
std::size_t first_small_input(const Node& term) { return term.is(names::kMatmul) ? 0 : 1; }

/// The inputs of a term, in a form whose absent values still fit each other.
Values small_inputs(Graph& arm, const Node& term, const graph::OpTable& ops) {
  Values inputs(term.inputs.begin() + static_cast<std::ptrdiff_t>(first_small_input(term)),
                term.inputs.end());
  if (!term.is("update_slice")) return inputs;
  // The update must have an unknown size just where its block has.
  const Ints& sizes = term.attrs.ints("size");
  const auto first =
      inputs.begin() + 1 + std::ranges::count(term.attrs.ints("begin"), graph::kDynamic);
  Values operands = {inputs[0]};
  operands.insert(operands.end(), first, first + std::ranges::count(sizes, graph::kDynamic));
  inputs[0] = arm.add(ops.reshape, operands, {{"shape", sizes}}, term.scope)[0];
  return inputs;
}

Values lift_terms(Graph& out, const Node& node, const graph::OpTable& ops) {
  const graph::Branch before = graph::Branch::of(node.attrs);
  const graph::Specs specs = before.output_specs();
  graph::Branch branch = before;
  std::vector<Graph> bodies;
  bodies.reserve(before.arms.size());
  for (const graph::Branch::Arm& arm : before.arms) bodies.push_back(*arm.body);

  // By output. The inputs of these terms become further outputs, in this order.
  std::vector<Terms> lifted(specs.size());
  auto next_output = static_cast<std::int64_t>(specs.size());
  for (std::size_t output = 0; output < specs.size(); ++output) {
    if (!specs[output].shape.is_known() || specs[output].shape.size() == 0) continue;
    const auto by_arm =
        terms_of_output(before, output, specs[output]).value_or(std::vector<Terms>());
    for (std::size_t arm = 0; arm < by_arm.size(); ++arm) {
      Values results = bodies[arm].results();
      for (const Node* term : by_arm[arm]) {
        lifted[output].push_back(term);
        for (const Value input : small_inputs(bodies[arm], *term, ops)) {
          results.push_back(input);
          branch.arms[arm].outputs.push_back(next_output++);
        }
      }
      bodies[arm].set_results(std::move(results));
    }
  }
  for (std::size_t arm = 0; arm < bodies.size(); ++arm) {
    branch.arms[arm].body = std::make_shared<const Graph>(std::move(bodies[arm]));
  }

  Values outputs = out.add(*node.op, node.inputs, branch.attrs(), node.scope);
  std::size_t next = specs.size();
  const Builder builder{out, ops, node.scope};
  for (std::size_t output = 0; output < specs.size(); ++output) {
    Values terms;
    for (const Node* inside : lifted[output]) {
      Node term = *inside;
      term.inputs[0] = builder.zeros(specs[output]);
      for (std::size_t i = first_small_input(term); i < term.inputs.size(); ++i) {
        term.inputs[i] = outputs[next++];
      }
      terms.push_back(add_like(out, term)[0]);
    }
    if (!terms.empty()) outputs[output] = builder.sum(terms);
  }
  return outputs;
}

Graph lift_within(const Graph& graph, const graph::OpTable& ops, bool is_in_loop) {
  return rewrite(graph, [&](Graph& out, Node node) -> std::optional<Values> {
    if (node.op->effect != graph::Effect::nested) return std::nullopt;
    node.attrs = map_regions(node.attrs, [&](const Graph& region) {
      return lift_within(region, ops, is_in_loop || node.is(names::kLoop));
    });
    return is_in_loop && node.is(names::kBranch) ? lift_terms(out, node, ops) : add_like(out, node);
  });
}

}  // namespace

Graph lift_branch_terms(const Graph& graph, const graph::OpTable& ops) {
  return remove_dead_code(lift_within(graph, ops, false));
}

}  // namespace tideflow::compiler
