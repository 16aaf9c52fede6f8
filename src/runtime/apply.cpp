#include "runtime/apply.h"

#include <algorithm>

#include "core/small_buffer.h"
#include "cpu/device.h"
#include "graph/primitives.h"
#include "runtime/deferred.h"
#include "runtime/numerics.h"
#include "runtime/open_graph.h"
#include "runtime/recorder.h"
#include "runtime/tensor_impl.h"
#include "runtime/trace.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/example_matching.h"

namespace tideflow {
namespace {

using graph::Attrs;
using graph::OpDef;

/// Writes the sizes that have data into `attrs`, and appends the others to `inputs`.
void place_sizes(OpAttrs& attrs, Tensors& inputs) {
  // A user's number can equal the placeholder.
  if (attrs.attrs.dynamic_count() != attrs.sizes.size()) {
    throw ValueError(
        fmt::format("{} is too small for a size, a step or an axis.", graph::kDynamic));
  }
  if (attrs.sizes.empty()) return;
  Ints sizes;
  for (const Tensor& size : attrs.sizes) {
    sizes.push_back(size.is_symbolic() ? graph::kDynamic : graph::size_from(size.array()));
    if (size.is_symbolic()) inputs.push_back(size);
  }
  attrs.attrs = attrs.attrs.with_sizes(sizes);
}

/// Whether a trace should run this op at once. Then sizes and indices that are computed from known
/// numbers stay known, as shape rules need. No gradient can flow through such an op.
bool is_size_arithmetic(const OpDef& op, const Tensors& inputs, const Attrs& attrs) {
  constexpr std::int64_t kMostElements = 64;
  if (!op.is_pure()) return false;
  std::vector<const TensorSpec*> operands;
  for (const Tensor& input : inputs) {
    if (input.is_symbolic() || input.shape().size() > kMostElements) return false;
    operands.push_back(&input.spec());
  }
  const graph::Specs outputs = op.infer({operands, attrs});
  return std::all_of(outputs.begin(), outputs.end(), [](const TensorSpec& output) {
    return !is_floating(output.dtype) && output.shape.size() <= kMostElements;
  });
}

Origin origin_of(const OpDef& op, const Tensors& inputs) {
  Origin origin{&op, thread_state().scope, {}};
  auto* next = origin.variables.begin();
  for (const bool reads : {true, false}) {
    for (const Tensor& input : inputs) {
      const Origin& source = input.impl().origin;
      if ((source.op == &graph::kReadVariable) != reads) continue;
      for (const auto& name : source.variables) {
        if (!name || next == origin.variables.end()) break;
        if (std::find(origin.variables.begin(), next, name) == next) *next++ = name;
      }
    }
  }
  return origin;
}

Arrays run_host_function(const Attrs& attrs, const Tensors& inputs) {
  Arrays arguments;
  for (const Tensor& input : inputs) arguments.push_back(input.array());
  return graph::host_function_of(attrs)(arguments);
}

Arrays run_now(const OpDef& op, const Tensors& inputs, const Attrs& attrs) {
  if (&op == &graph::kHostCall) return run_host_function(attrs, inputs);
  if (op.effect == graph::Effect::nested) return replay_nested(op, inputs, attrs);
  SmallBuffer<const Array*> arrays(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) arrays[i] = &inputs[i].array();
  return graph::evaluate(cpu::device(), op, arrays.span(), attrs);
}

Tensors compute(const OpDef& op, const Tensors& inputs, const Attrs& attrs) {
  const Origin origin = origin_of(op, inputs);
  const ThreadState& thread = thread_state();
  Trace* trace = thread.destination.trace;
  if (OpenGraph* open = OpenGraph::being_built()) return open->add_op(op, inputs, attrs, origin);
  Tensors outputs;
  if (trace != nullptr && !is_size_arithmetic(op, inputs, attrs)) {
    for (const graph::Value value : trace->add_node(op, inputs, attrs)) {
      outputs.push_back(trace->symbol(value, origin));
    }
    return outputs;
  }
  Arrays results = run_now(op, inputs, attrs);
  outputs.reserve(results.size());
  for (Array& result : results) {
    outputs.push_back(make_tensor(std::move(result), origin));
    if (thread.check_numerics) require_sound(outputs.back(), inputs);
  }
  return outputs;
}

/// Of literals' dtypes, a higher one can hold a lower one.
int width_of(DType dtype) {
  switch (dtype) {
    case DType::boolean: return 0;
    case DType::uint8: return 1;
    case DType::int32: return 2;
    case DType::int64: return 3;
    case DType::float32: return 4;
    case DType::float64: return 5;
    case DType::string: break;
  }
  return 6;
}

}  // namespace

OpAttrs::Entry::Entry(std::string_view name, const Dims& dims) : name(name) {
  Ints values;
  values.reserve(dims.size());
  for (const Dim& dim : dims) {
    values.push_back(dim.is_known() ? dim.value() : graph::kDynamic);
    if (!dim.is_known()) sizes.push_back(dim.tensor());
  }
  value = std::move(values);
}

OpAttrs::OpAttrs(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) {
    attrs.set(entry.name, std::move(entry.value));
    if (!entry.sizes.empty()) sizes.insert(sizes.end(), entry.sizes.begin(), entry.sizes.end());
  }
}

Tensors apply_multi(const OpDef& op, Tensors inputs, OpAttrs attrs) {
  ExampleMatching* matching = ExampleMatching::current();
  if (matching != nullptr) matching->before(op, inputs);
  Tensors outputs;
  try {
    place_sizes(attrs, inputs);
    if (std::any_of(inputs.begin(), inputs.end(), is_deferred)) {
      return defer_op(op, inputs, attrs.attrs);
    }
    const GraphEntry entry(graph_to_join(inputs));
    if (op.with_residuals != nullptr && find_watcher(inputs) != nullptr) {
      attrs.attrs = op.with_residuals(attrs.attrs);
    }
    outputs = compute(op, inputs, attrs.attrs);
  } catch (Error& error) {
    const bool ran_other_code =
        &op == &graph::kHostCall || (op.effect == graph::Effect::nested && executing_eagerly());
    if (!ran_other_code) attribute(error, op.name);
    throw;
  }
  if (matching != nullptr) matching->after(inputs, outputs);
  if (op.gradient != nullptr && find_watcher(inputs) != nullptr) {
    announce({&op, std::move(inputs), std::move(attrs.attrs), thread_state().scope, outputs});
  }
  return outputs;
}

Tensors call_host(graph::HostFunction function, Tensors arguments) {
  const std::shared_ptr<graph::Resource> resource =
      std::make_shared<graph::HostFunction>(std::move(function));
  return apply_multi(graph::kHostCall, std::move(arguments), {{"function", resource}});
}

Tensors adapt_literals(Tensors operands) {
  if (operands.empty()) return operands;
  auto model = std::find_if_not(operands.begin(), operands.end(), std::mem_fn(&Tensor::is_literal));
  if (model == operands.end()) {
    model = std::max_element(
        operands.begin(), operands.end(),
        [](const Tensor& a, const Tensor& b) { return width_of(a.dtype()) < width_of(b.dtype()); });
  }
  const DType dtype = model->dtype();
  for (Tensor& operand : operands) operand = operand.adapted_to(dtype);
  return operands;
}

void attribute(Error& error, std::string_view op) {
  error.attribute_to(op, graph::path_of(thread_state().scope));
}

}  // namespace tideflow
