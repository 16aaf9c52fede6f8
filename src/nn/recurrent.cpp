#include "nn/recurrent.h"

#include "runtime/apply.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

/// The named argument by which `run_with_state` asks for [output, state].
constexpr std::string_view kWithState = "with_state";

CallArguments as_call_arguments(const SequenceArguments& arguments) {
  CallArguments call{.training = arguments.training};
  if (!arguments.initial_state.is_none()) {
    call.named.emplace_back("initial_state", arguments.initial_state);
  }
  if (arguments.mask.defined()) call.named.emplace_back("mask", arguments.mask);
  return call;
}

}  // namespace

Dim batch_size_of(const Nest& inputs, std::string_view op) {
  const Tensors tensors = inputs.flatten();
  if (tensors.empty() || tensors.front().rank() == 0) {
    fail<ShapeError>(op, "it takes tensors of [batch, ...], but was given {}.", to_string(inputs));
  }
  return dim(tensors.front(), 0);
}

void require_wrapped_dtype(const Layer& inner, std::optional<DType> dtype, std::string_view op) {
  if (!dtype || inner.dtype() == *dtype) return;
  fail<DTypeError>(op,
                   "its dtype is {}, but what it wraps computes in {}. Give the dtype to the "
                   "innermost cell or layer.",
                   *dtype, inner.dtype());
}

void build_wrapped(Layer& inner, const InputSpecs& inputs, std::optional<DType> dtype,
                   std::string_view op) {
  std::vector<TensorSpec> specs = inputs.specs();
  for (TensorSpec& spec : specs) {
    if (dtype && is_floating(spec.dtype)) spec.dtype = *dtype;
  }
  inner.build_own_weights({inputs.structure(), std::move(specs)});
  require_wrapped_dtype(inner, dtype, op);
}

std::vector<Nest> state_parts(const Nest& state) {
  return state.kind() == Nest::Kind::list ? state.items() : std::vector{state};
}

Tensor first_mask(const Nest& masks) {
  const Tensors tensors = masks.flatten();
  return tensors.empty() ? Tensor() : tensors.front();
}

Nest with_mask_on_each(const Nest& outputs, const Tensor& mask) {
  if (!mask.defined()) return outputs;
  return outputs.map([&](const Tensor& output) { return with_mask(output, mask); });
}

Nest sequence_result(const CellResult& result, const RNNOptions& options,
                     const CallArguments& arguments, bool spreads_output) {
  if (arguments.find(kWithState) != nullptr) return Nest::list({result.output, result.state});
  if (!options.return_state) return result.output;
  std::vector<Nest> results = spreads_output ? result.output.items() : std::vector{result.output};
  for (const Nest& state : state_parts(result.state)) results.push_back(state);
  return Nest::list(std::move(results));
}

CellResult run_with_state(Layer& layer, const Nest& sequences, const SequenceArguments& arguments) {
  CallArguments call = as_call_arguments(arguments);
  call.named.emplace_back(kWithState, Nest::of(true));
  const Nest result = layer(sequences, call);
  return {result.at(0), result.at(1)};
}

CellResult run_inside(RNN& layer, const Nest& sequences, const SequenceArguments& arguments,
                      const CallArguments& outer) {
  if (outer.find(kWithState) != nullptr) return layer.run(sequences, arguments);
  const Nest result = layer(sequences, as_call_arguments(arguments));
  if (!layer.options().return_state) return {result, Nest::list({})};
  return {result.at(0), Nest::list({result.items().begin() + 1, result.items().end()})};
}

SequenceArguments sequence_arguments(const CallArguments& arguments, std::string_view op) {
  SequenceArguments found{.training = arguments.training};
  for (const auto& [name, value] : arguments.named) {
    if (name == "initial_state") {
      found.initial_state = value;
    } else if (name == "mask") {
      found.mask = first_mask(value);
    } else if (name != kWithState) {
      fail<ValueError>(op, "it takes no argument \"{}\".", name);
    }
  }
  return found;
}

}  // namespace tideflow
