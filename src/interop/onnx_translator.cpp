#include "interop/onnx_translator.h"

#include <algorithm>

#include "compiler/passes.h"
#include "compiler/regions.h"
#include "core/format.h"
#include "graph/branch.h"
#include "graph/observer.h"
#include "tideflow/core/error.h"

namespace tideflow::onnx {
namespace {

/// A summary, an assertion, or printing and its text.
bool only_reports(const graph::Node& node) {
  if (node.op != &graph::kHostCall) return false;
  const std::string& name = graph::host_function_of(node.attrs).name();
  return graph::observer_of(node) != nullptr || name == "assert" || name == "print" ||
         name == "format";
}

/// What stands for the outputs of a node that inference can do without.
std::optional<graph::Values> without(graph::Graph& out, const graph::Node& node) {
  if (only_reports(node)) {
    graph::Values unused;
    for (const TensorSpec& spec : graph::host_function_of(node.attrs).results())
      unused.push_back(out.add_constant(graph::absent_value(spec)));
    return unused;
  }
  // Views with a shape stay for now, since they tell sizes.
  const bool is_marker = node.op->kind == graph::OpKind::view && !node.attrs.contains("shape");
  if (!is_marker && node.op->effect != graph::Effect::asserts) return std::nullopt;
  return graph::Values(node.inputs.begin(), node.inputs.begin() + std::ssize(node.outputs));
}

std::string reason_against(const graph::Node& node) {
  if (node.op != &graph::kAssignVariable) return "ONNX has nothing like it";
  return fmt::format(
      "it changes the variable \"{}\", but an ONNX graph keeps no state. Take the state as an "
      "input, "
      "and return it",
      graph::variable_of(node.attrs).name());
}

/// Runtimes have few kernels for bytes, so all but these compute in int32.
bool takes_bytes(const graph::Node& node) {
  return node.op->kind == graph::OpKind::view || node.op->effect == graph::Effect::nested ||
         node.op == &graph::kDimension || node.is("cast");
}

}  // namespace

Term Use::dim(std::size_t operand, std::int64_t axis) const {
  const std::int64_t size = shape(operand)[axis];
  return size != kUnknown ? builder.size(size) : size_of_axis(operands[operand], axis);
}

Terms Use::sizes(std::string_view attribute) const {
  std::size_t next = operands.size();
  for (const auto& [name, value] : attrs().entries()) {
    if (name == attribute) break;
    if (const Ints* earlier = std::get_if<Ints>(&value))
      next += std::ranges::count(*earlier, graph::kDynamic);
  }
  Terms found;
  for (const std::int64_t size : attrs().ints(attribute)) {
    found.push_back(size == graph::kDynamic ? as(int64, terms[node.inputs[next++]])
                                            : builder.size(size));
  }
  return found;
}

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto family : {control_rules, elementwise_rules, indexing_rules, random_rules,
                              reduction_rules, shape_rules, window_rules}) {
      all.merge(family());
    }
    return all;
  }();
  return rules;
}

graph::Graph inference_part(const graph::Graph& graph, std::size_t results) {
  graph::Graph part = compiler::rewrite_everywhere(graph, without);
  graph::Values kept = part.results();
  kept.resize(results);
  part.set_results(std::move(kept));
  return compiler::remove_dead_code(compiler::merge_common_subexpressions(part));
}

Terms Translator::translate(const graph::Graph& graph, const Terms& arguments) {
  Terms terms(graph.value_count());
  for (std::size_t i = 0; i < arguments.size(); ++i) terms[graph.parameters()[i]] = arguments[i];
  for (const graph::Node& node : graph.nodes()) {
    const std::string_view scope = graph::path_of(node.scope);
    builder_.set_scope(scope);
    try {
      const Terms outputs = translate(graph, node, terms);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        terms[node.outputs[i]] = as(graph.spec(node.outputs[i]).dtype, outputs[i]);
    } catch (const Unsupported& unsupported) {
      const bool calls_host = node.op == &graph::kHostCall;
      ValueError error(fmt::format("it cannot be exported to ONNX: {}.", unsupported.reason));
      error.attribute_to(calls_host ? graph::host_function_of(node.attrs).name() : node.op->name,
                         scope);
      throw std::move(error);
    }
  }
  Terms results;
  for (const graph::Value result : graph.results()) results.push_back(terms[result]);
  return results;
}

Terms Translator::translate(const graph::Graph& graph, const graph::Node& node,
                            const Terms& terms) {
  const auto rule = all_rules().find(node.op->name);
  if (rule == all_rules().end()) throw Unsupported{reason_against(node)};
  const auto is_text = [&](graph::Value value) { return graph.spec(value).dtype == DType::string; };
  if (std::ranges::any_of(node.inputs, is_text) || std::ranges::any_of(node.outputs, is_text)) {
    throw Unsupported{"it works on strings. Export the part that follows the text's encoding"};
  }
  Use use{*this, builder_, graph, node, terms};
  for (std::size_t i = 0; i < node.operand_count(); ++i) {
    const Term& operand = terms[node.inputs[i]];
    use.operands.push_back(operand.dtype != uint8 || takes_bytes(node) ? operand
                                                                       : as(int32, operand));
  }
  return rule->second.apply(use);
}

Term Translator::weight_for(graph::VariableResource& variable) {
  const auto [entry, is_new] = weights_.try_emplace(&variable);
  if (is_new) {
    const auto key = keys_.find(&variable);
    entry->second =
        builder_.weight(key != keys_.end() ? key->second : variable.name(), variable.load());
  }
  return entry->second;
}

}  // namespace tideflow::onnx
