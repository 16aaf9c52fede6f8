#include "graph/kernel.h"

#include <algorithm>
#include <utility>

#include "core/memory.h"
#include "core/small_buffer.h"
#include "graph/primitives.h"

namespace tideflow::graph {
namespace {

bool can_reuse(const Array* reusable, const Kernel& kernel, const TensorSpec& output) {
  return reusable != nullptr && reusable->is_sole_owner() && reusable->spec() == output &&
         std::any_of(kernel.overwrites.begin(), kernel.overwrites.end(),
                     [](Kernel::Overwrite pair) { return pair.input == 0 && pair.output == 0; });
}

void launch(const Device& device, const Kernel& kernel, std::span<const Array* const> inputs,
            Arrays& outputs) {
  SmallBuffer<void*> addresses(inputs.size() + outputs.size());
  void** next = addresses.data();
  for (const Array* input : inputs) *next++ = const_cast<void*>(input->data());
  for (Array& output : outputs) *next++ = output.mutable_data();
  const auto scratch = kernel.scratch_bytes > 0 ? allocate(kernel.scratch_bytes) : nullptr;

  const DeviceGuard guard(device);
  kernel.run(
      {addresses.data(), addresses.data() + inputs.size(), static_cast<std::byte*>(scratch.get())});
}

}  // namespace

bool is_vacuous(const OpDef& op, std::span<const TensorSpec> outputs) {
  return op.effect == Effect::none &&
         std::all_of(outputs.begin(), outputs.end(),
                     [](const TensorSpec& output) { return output.shape.size() == 0; });
}

Arrays evaluate(const Device& device, const OpDef& op, std::span<const Array* const> inputs,
                const Attrs& attrs, Array* reusable) {
  if (const std::size_t count = attrs.dynamic_count(); count > 0) {
    Ints sizes;
    for (const Array* size : inputs.last(count)) sizes.push_back(size_from(*size));
    return evaluate(device, op, inputs.first(inputs.size() - count), attrs.with_sizes(sizes),
                    reusable);
  }

  SmallBuffer<const TensorSpec*> operands(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) operands[i] = &inputs[i]->spec();
  const Signature signature{operands.span(), attrs};
  Specs specs = op.infer(signature);

  if (&op == &kDimension) return {scalar_array(inputs[0]->shape()[attrs.integer("axis")])};
  Arrays outputs;
  outputs.reserve(specs.size());
  if (op.name == names::kResize) {
    outputs.push_back(reusable != nullptr ? std::move(*reusable) : Array(*inputs[0]));
    outputs[0].resize(specs[0].shape[0]);
    return outputs;
  }
  if (op.kind == OpKind::view) {
    for (TensorSpec& spec : specs) {
      outputs.push_back(inputs[outputs.size()]->reshaped(std::move(spec.shape)));
    }
    return outputs;
  }

  // Binding may prepare tables as large as the result, so an impossible one must fail before it.
  for (const TensorSpec& spec : specs) require_allocatable(spec);
  const Kernel kernel = is_vacuous(op, specs) ? Kernel() : device.bind({signature, op.name, specs});
  for (TensorSpec& spec : specs) {
    const bool reuse = outputs.empty() && can_reuse(reusable, kernel, spec);
    outputs.push_back(reuse ? *reusable : Array(std::move(spec)));
  }
  if (kernel.run) launch(device, kernel, inputs, outputs);
  return outputs;
}

}  // namespace tideflow::graph
