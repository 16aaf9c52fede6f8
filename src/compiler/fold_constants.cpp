// Before: reshape(x: float32[32, 3], dimension(x, 0) * 3) shape=[?]
// After:  reshape(x) shape=[96]
//
// Sizes and values fold in one sweep, because each can be what the other waits for. The sweep takes
// shapes and small constants into loops and branches. It replaces a branch whose choice is known by
// that arm, and a loop of no steps by its inputs.

#include <algorithm>
#include <memory>

#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rewrite.h"
#include "graph/branch.h"
#include "graph/loop.h"
#include "graph/primitives.h"
#include "tideflow/core/error.h"

namespace tideflow::compiler {
namespace {

// A constant that grows, such as a large fill, is cheaper made inside a fused kernel than loaded.
constexpr std::int64_t kAlwaysFolded = 64;

/// Moves the sizes that have become constants from the node's inputs into its attributes.
Node with_known_sizes(const Graph& graph, Node node) {
  const std::size_t operands = node.operand_count();
  if (operands == node.inputs.size()) return node;
  const Values sizes(node.inputs.begin() + static_cast<std::ptrdiff_t>(operands),
                     node.inputs.end());
  node.inputs.resize(operands);
  Ints values;
  for (const Value size : sizes) {
    const Array* constant = graph.constant(size);
    values.push_back(constant != nullptr ? graph::size_from(*constant) : graph::kDynamic);
    if (constant == nullptr) node.inputs.push_back(size);
  }
  node.attrs = node.attrs.with_sizes(values);
  return node;
}

std::int64_t element_count(const Graph& graph, const Values& values) {
  std::int64_t count = 0;
  for (const Value value : values) count += graph.spec(value).shape.size();
  return count;
}

bool should_fold(const Graph& graph, const Node& node) {
  const bool is_bare_check = node.op->effect == graph::Effect::asserts && node.outputs.empty();
  return node.op != &graph::kConstant && (node.op->is_pure() || is_bare_check) &&
         std::all_of(node.inputs.begin(), node.inputs.end(),
                     [&](Value input) { return graph.constant(input) != nullptr; }) &&
         element_count(graph, node.outputs) <=
             std::max(element_count(graph, node.inputs), kAlwaysFolded);
}

/// The int64 scalar that every element of `value` is known to be. Sizes that a loop stacks for its
/// gradient are such values, unless they really change.
std::optional<Array> repeated_size(const Graph& graph, Value value) {
  const Node* node = graph.producer(value);
  if (node != nullptr && node->is(graph::names::kBroadcastTo)) value = node->inputs[0];
  const Array* constant = graph.constant(value);
  if (constant == nullptr || constant->dtype() != int64 || constant->size() == 0) return {};
  const auto sizes = constant->values<std::int64_t>();
  if (std::count(sizes.begin(), sizes.end(), sizes[0]) != constant->size()) return {};
  return scalar_array(sizes[0]);
}

void require_valid(const Graph& graph, Node node) {
  Graph scratch;
  for (Value& input : node.inputs) input = scratch.add_parameter(graph.spec(input));
  add_like(scratch, node);
}

/// What a region knows of one of its parameters.
struct Known {
  TensorSpec spec;
  /// All of it, or a scalar that fills it.
  std::optional<Array> value{};
};

Known known_whole(const Graph& graph, Value value) {
  const Array* constant = graph.constant(value);
  if (constant != nullptr && constant->size() <= kAlwaysFolded)
    return {constant->spec(), *constant};
  return {graph.spec(value), repeated_size(graph, value)};
}

class Folder {
 public:
  Folder(const graph::OpTable& ops, const graph::Device& device) : ops_(ops), device_(device) {}

  std::optional<Values> operator()(Graph& out, const Node& given) const {
    if (given.op == &graph::kDimension) {
      return Values{size_of(out, given.inputs[0], given.attrs.integer("axis"))};
    }
    const Node node = with_known_sizes(out, given);
    if (node.is(graph::names::kLoop)) return fold_loop(out, node);
    if (node.is(graph::names::kBranch)) return fold_branch(out, node);

    if (node.outputs.empty() && should_fold(out, node) && try_to_evaluate(out, node))
      return Values();
    Values outputs = add_like(out, node);
    const Node& added = out.nodes().back();
    if (!should_fold(out, added)) return outputs;
    if (const std::optional<Arrays> results = try_to_evaluate(out, added)) {
      for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = out.add_constant((*results)[i]);
    }
    return outputs;
  }

 private:
  static Value size_of(Graph& out, Value x, std::int64_t axis) {
    const std::int64_t size = out.spec(x).shape[axis];
    if (size != kUnknown) return out.add_constant(scalar_array(size));
    return out.add(graph::kDimension, {x}, {{"axis", axis}})[0];
  }

  std::optional<Arrays> try_to_evaluate(const Graph& graph, const Node& node) const {
    std::vector<const Array*> inputs;
    for (const Value input : node.inputs) inputs.push_back(graph.constant(input));
    try {
      return graph::evaluate(device_, *node.op, inputs, node.attrs);
    } catch (const ValueError&) {
      return std::nullopt;  // It will throw again when it runs, in its place among the effects.
    }
  }

  /// `scalar` in the shape of `model`.
  Value fill_like(Graph& out, const Array& scalar, Value model) const {
    Values inputs = {out.add_constant(scalar)};
    Ints sizes = out.spec(model).shape.sizes();
    if (sizes.empty()) return inputs[0];
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis] != kUnknown) continue;
      sizes[axis] = graph::kDynamic;
      inputs.push_back(size_of(out, model, static_cast<std::int64_t>(axis)));
    }
    return out.add(ops_.broadcast_to, inputs, {{"shape", sizes}})[0];
  }

  Value zeros(Graph& out, const TensorSpec& spec) const {
    const Value zero = out.add_constant(graph::absent_value({{}, spec.dtype}));
    return out.add(ops_.broadcast_to, {zero}, {{"shape", graph::absent_shape(spec).sizes()}})[0];
  }

  graph::Region fold_region(const Graph& region, const std::vector<Known>& parameters) const {
    Graph out;
    Values arguments;
    for (const Known& known : parameters) arguments.push_back(out.add_parameter(known.spec));
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const std::optional<Array>& value = parameters[i].value;
      if (!value) continue;
      arguments[i] = value->spec() == parameters[i].spec ? out.add_constant(*value)
                                                         : fill_like(out, *value, arguments[i]);
    }
    out.set_results(rewrite_into(out, region, arguments, *this));
    return std::make_shared<const Graph>(std::move(out));
  }

  /// A carry that may change starts with the shape of its input, and loses the sizes that do.
  graph::Loop with_folded_body(const graph::Loop& loop, std::vector<Known> parameters) const {
    graph::Loop folded = loop;
    for (bool is_settled = false; !is_settled;) {
      folded.body = fold_region(*loop.body, parameters);
      is_settled = true;
      for (const std::int64_t carry : loop.varying) {
        TensorSpec& spec = parameters[carry].spec;
        const TensorSpec& next = folded.body->spec(folded.body->results()[carry]);
        is_settled = is_settled && spec.covers(next);
        spec = graph::common_spec(spec, next);
      }
    }
    std::erase_if(folded.varying,
                  [&](std::int64_t carry) { return parameters[carry].spec.shape.is_known(); });
    return folded;
  }

  Values fold_loop(Graph& out, Node node) const {
    const graph::Loop traced = graph::Loop::of(node.attrs);
    const graph::LoopInputs<Value> inputs = traced.split(node.inputs);
    require_valid(out, node);  // Its shape rule explains a bad input better than the body's would.
    std::vector<Known> parameters;
    parameters.reserve(node.inputs.size());
    for (const Value carry : inputs.carries) parameters.push_back({out.spec(carry)});
    for (const Value rows : inputs.sliced) {
      parameters.push_back({graph::row_of(out.spec(rows)), repeated_size(out, rows)});
    }
    for (const Value whole : inputs.invariants) parameters.push_back(known_whole(out, whole));

    graph::Loop loop = traced;
    try {
      loop = with_folded_body(traced, std::move(parameters));
    } catch (const ValueError&) {
      // A body that never runs need not make sense of its shapes, which may be placeholders.
      if (traced.steps > 0) throw;
    }
    node.attrs = loop.attrs();
    const bool is_idle = loop.steps == 0 && !is_planned_late(out, node);
    Values outputs = is_idle ? inputs.carries : add_like(out, node);
    for (std::size_t i = loop.carries; i < loop.body->results().size(); ++i) {
      const Value result = loop.body->results()[i];
      if (is_idle) {
        outputs.push_back(zeros(out, graph::stack_of(loop.body->spec(result), 0)));
      } else if (const std::optional<Array> size = repeated_size(*loop.body, result)) {
        outputs[i] = fill_like(out, *size, outputs[i]);
      }
    }
    return outputs;
  }

  Values fold_branch(Graph& out, Node node) const {
    graph::Branch branch = graph::Branch::of(node.attrs);
    const Values operands(node.inputs.begin() + 1, node.inputs.end());
    if (const Array* choice = out.constant(node.inputs[0])) {
      const graph::Branch::Arm& arm = branch.arms[branch.chosen(choice->data())];
      Values outputs;
      for (const TensorSpec& spec : branch.output_specs()) outputs.push_back(zeros(out, spec));
      const Values results = rewrite_into(out, *arm.body, operands, *this);
      for (std::size_t i = 0; i < results.size(); ++i) outputs[arm.outputs[i]] = results[i];
      return outputs;
    }
    std::vector<Known> parameters;
    for (const Value operand : operands) parameters.push_back(known_whole(out, operand));
    for (graph::Branch::Arm& arm : branch.arms) {
      try {
        arm.body = fold_region(*arm.body, parameters);
      } catch (const ValueError&) {
        continue;  // These shapes may be meant for another arm. This one will throw if it runs.
      }
    }
    node.attrs = branch.attrs();
    return add_like(out, node);
  }

  const graph::OpTable& ops_;
  const graph::Device& device_;
};

}  // namespace

Graph fold_constants(const Graph& graph, const graph::OpTable& ops, const graph::Device& device) {
  return rewrite(graph, Folder(ops, device));
}

}  // namespace tideflow::compiler
