// The traces of a layer's call.
#include <algorithm>

#include "nn/layer_state.h"
#include "runtime/concrete.h"
#include "runtime/tensor_impl.h"
#include "saved_model/probing.h"
#include "saved_model/tracing.h"
#include "tideflow/nn/batch_normalization.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::saved_model {
namespace {

/// Without the penalties on weights, which come last and are saved with those.
Tensors added_losses(const Layer& layer) {
  Tensors losses = layer.losses();
  const auto drop_penalties = [&](const Module& module) {
    const auto* part = dynamic_cast<const Layer*>(&module);
    if (part == nullptr) return;
    for (const auto& [weight, regularizer] : LayerAccess::state(*part).regularized) {
      if (weight.trainable()) losses.pop_back();
    }
  };
  drop_penalties(layer);
  for (const Ref<Module>& part : layer.submodules()) drop_penalties(*part);
  return losses;
}

Body call_of(Layer& layer, std::optional<bool> training) {
  return forgetting_losses(layer, [&layer, training](const Nest& arguments) {
    CallArguments call{.training = training};
    for (const std::string& key : arguments.at(1).keys()) {
      call.named.emplace_back(key, arguments.at(1).at(key));
    }
    const Nest outputs = layer(arguments.at(0), call);
    std::vector<Nest> logits;
    for (const Tensor& output : outputs.flatten()) logits.emplace_back(output.impl().logits);
    return Nest::dict({{"outputs", outputs},
                       {"losses", added_losses(layer)},
                       {"logits", Nest::list(std::move(logits))}});
  });
}

/// The arguments as they are, with and without masks, and without the named ones.
std::vector<Arguments> ways_to_call(const Layer& layer, const Arguments& arguments) {
  const auto masked = [](const Tensor& x) {
    if (x.rank() < 3 || mask_of(x).defined()) return x;
    return with_mask(x, blank_of({Ints(x.shape().begin(), x.shape().end() - 1), boolean}));
  };
  const auto unmasked = [](const Tensor& x) { return with_mask(x, {}); };
  const Nest given = Nest::list(arguments);
  std::vector<Arguments> ways = {arguments};
  if (!masks_of(given).is_none()) {
    ways.push_back(given.map(unmasked).items());
  } else if (const Nest x = arguments[0].map(masked);
             !masks_of(x).is_none() &&
             (layer.takes_mask() || layer.supports_masking() || !layer.submodules().empty())) {
    ways.push_back({x, arguments[1]});
  }
  if (!arguments[1].items().empty()) ways.push_back({arguments[0], Nest::dict({})});
  return ways;
}

bool may_depend_on_freezing(const Module& module) {
  const auto does = [](const Module& part) {
    return dynamic_cast<const BatchNormalization*>(&part) != nullptr ||
           dynamic_cast<const SavedParts*>(&part) != nullptr;
  };
  return does(module) ||
         std::ranges::any_of(module.submodules(), [&](const auto& part) { return does(*part); });
}

}  // namespace

void trace_call(Layer& layer, const Nest& first_call, bool is_root, Methods& methods) {
  const Override quietly(thread_state().tries_masks, true);
  const Arguments general =
      generalized(call_of(layer, false), first_call.items(), is_root ? layer.name() : "");
  std::vector<Arguments> ways = ways_to_call(layer, general);
  const auto traced = [&](std::optional<bool> training) {
    return traced_for_all(layer.name(), call_of(layer, training), ways);
  };
  const auto keep_if_other = [&](const char* name, const SavedFunction& method,
                                 const SavedFunction& usual) {
    if (!is_same_graph(method, usual)) methods.traced.emplace(name, method);
  };
  const SavedFunction infers = traced(false);
  const SavedFunction untold = traced(std::nullopt);
  if (!try_trace(call_of(layer, true), general)) ways = {first_call.items()};
  const SavedFunction trains = traced(true);
  if (may_depend_on_freezing(layer)) {
    for (const bool trainable : {true, false}) {
      const Override assumed(thread_state().assumes_trainable, std::optional(trainable));
      keep_if_other(trainable ? "call_thawed" : "call_frozen", traced(true), trains);
    }
  }
  keep_if_other("call_untold", untold, infers);
  methods.traced.emplace("call_training", trains);
  methods.traced.emplace("call", infers);
}

}  // namespace tideflow::saved_model
