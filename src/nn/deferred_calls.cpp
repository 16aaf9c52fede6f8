#include "nn/deferred_calls.h"

#include <algorithm>
#include <exception>

#include "nn/layer_state.h"
#include "nn/wiring.h"
#include "runtime/apply.h"
#include "runtime/trace.h"
#include "tideflow/nn/network.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

/// The outputs as blanks, from a trace that is thrown away.
Nest traced_blanks(Layer& layer, const Nest& inputs, const CallArguments& arguments) {
  const EagerScope eager;
  Trace trace;
  const Nest symbols = Nest::list({inputs, as_keywords(arguments)}).map([&](const Tensor& x) {
    if (!x.is_symbolic()) return x;
    const Tensor symbol = trace.add_parameter(x.spec());
    const Tensor& mask = x.impl().mask;
    return mask.defined() ? with_mask(symbol, trace.add_parameter(mask.spec())) : symbol;
  });
  try {
    const Nest outputs = layer(symbols.at(0), from_keywords(symbols.at(1)));
    layer.clear_losses();
    return outputs.map([](const Tensor& x) {
      if (is_deferred(x)) refuse_deferred(x);
      return blank_like(x);
    });
  } catch (...) {
    layer.clear_losses();
    throw;
  }
}

Nest blanks_for(const InputSpecs& specs) {
  auto spec = specs.specs().begin();
  return specs.structure().map([&](const Tensor&) { return make_blank(*spec++); });
}

bool lacks_inner_size(const Tensor& x) {
  return x.rank() > 1 &&
         std::find(x.shape().begin() + 1, x.shape().end(), kUnknown) != x.shape().end();
}

/// `blank`, whose unknown sizes are those of `declared` if the two agree otherwise.
Tensor with_declared_sizes(const Tensor& blank, const Shape& declared) {
  if (!blank.shape().is_compatible_with(declared)) return blank;
  Ints sizes = blank.shape().sizes();
  for (int axis = 1; axis < blank.rank(); ++axis) {
    if (sizes[axis] == kUnknown) sizes[axis] = declared[axis];
  }
  return with_mask(make_blank({sizes, blank.dtype()}), mask_of(blank));
}

Nest output_blanks(Layer& layer, const Nest& inputs, const CallArguments& arguments) {
  Nest blanks;
  try {
    blanks = traced_blanks(layer, inputs, arguments);
  } catch (const std::exception&) {
    // A layer that works only on data can still say what it returns.
    const auto declared =
        layer.built() ? layer.declared_outputs(InputSpecs::of(inputs)) : std::nullopt;
    if (!declared) throw;
    return blanks_for(*declared);
  }
  const Tensors traced = blanks.flatten();
  if (std::none_of(traced.begin(), traced.end(), lacks_inner_size)) return blanks;
  const auto declared = layer.declared_outputs(InputSpecs::of(inputs));
  if (!declared || declared->specs().size() != traced.size()) return blanks;
  auto spec = declared->specs().begin();
  return blanks.map([&](const Tensor& x) { return with_declared_sizes(x, (spec++)->shape); });
}

std::shared_ptr<const Wiring> own_wiring(const Layer& layer) {
  const auto* network = dynamic_cast<const Network*>(&layer);
  return network != nullptr ? network->wiring() : nullptr;
}

const std::shared_ptr<const DeferredCall>& first_call_of(const Layer& layer, const char* wanted) {
  const auto& state = LayerAccess::state(layer);
  if (!state.first_call && state.container) {
    if (const auto* model = dynamic_cast<const Layer*>(state.container->module)) own_wiring(*model);
  }
  if (state.first_call) return state.first_call;
  throw StateError(fmt::format(
      "\"{}\" has no `{}`, because it was never called on tensors that come from an `Input`.",
      layer.name(), wanted));
}

}  // namespace

bool is_deferred_call(const Nest& inputs, const CallArguments& arguments) {
  return holds_deferred(inputs) ||
         std::any_of(arguments.named.begin(), arguments.named.end(),
                     [](const auto& argument) { return holds_deferred(argument.second); });
}

Nest defer_call(Layer& layer, const Nest& inputs, const CallArguments& arguments) {
  const Nest all = Nest::list({inputs, as_keywords(arguments)});
  composed(layer.name(), [&] { require_recordable(all); });
  const Nest blanks = output_blanks(layer, inputs, arguments);

  auto& state = LayerAccess::state(layer);
  auto call = std::make_shared<DeferredCall>();
  call->layer = state.anchor;
  call->outputs = blanks;
  Nest outputs = record(call, all);
  std::string name = layer.name();
  const std::scoped_lock lock(state.building);
  state.anchor->last_name = std::move(name);
  if (!state.first_call) state.first_call = call;
  return outputs;
}

Config as_keywords(const CallArguments& arguments) {
  std::vector<std::pair<std::string, Nest>> entries = arguments.named;
  if (arguments.training) entries.emplace_back("training", to_option(*arguments.training));
  return Nest::dict(std::move(entries));
}

CallArguments from_keywords(const Config& keywords) {
  CallArguments arguments;
  for (const std::string& key : keywords.keys()) {
    if (key == "training") {
      read_option(keywords.at(key), arguments.training);
    } else {
      arguments.named.emplace_back(key, keywords.at(key));
    }
  }
  return arguments;
}

OutputSpecs Layer::compute_output_spec(const InputSpecs& inputs, const CallArguments& arguments) {
  return InputSpecs::of(traced_blanks(*this, blanks_for(inputs), arguments));
}

Nest Layer::input() const {
  if (const auto wiring = own_wiring(*this)) return wiring->inputs.tensors();
  const auto& call = first_call_of(*this, "input");
  return call->sources.empty() ? output() : tensors_at(call->arguments.at(0), call->sources);
}

Nest Layer::output() const {
  if (const auto wiring = own_wiring(*this)) return wiring->outputs.tensors();
  const auto& call = first_call_of(*this, "output");
  std::vector<Port> ports(call->outputs.flatten().size());
  for (std::size_t i = 0; i < ports.size(); ++i) ports[i] = {call, i};
  return tensors_at(call->outputs, ports);
}

}  // namespace tideflow
