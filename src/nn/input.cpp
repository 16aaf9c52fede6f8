#include "tideflow/nn/input.h"

#include <utility>

#include "nn/layer_state.h"
#include "runtime/apply.h"

namespace tideflow {
namespace {

TensorSpec batch_of_examples(const Shape& shape, const InputOptions& options) {
  Ints sizes = {options.batch_size};
  sizes.insert(sizes.end(), shape.begin(), shape.end());
  return {sizes, options.dtype};
}

}  // namespace

InputLayer::InputLayer(const Shape& shape, const InputOptions& options)
    : InputLayer(WithBatch(), batch_of_examples(shape, options), options.name) {}

InputLayer::InputLayer(WithBatch /*tag*/, TensorSpec spec, const std::string& name)
    : Layer(LayerOptions{.name = name}), spec_(std::move(spec)) {
  auto& state = LayerAccess::state(*this);
  auto origin = std::make_shared<DeferredCall>();
  origin->layer = state.anchor;
  origin->outputs = make_blank(spec_);
  state.anchor->last_name = this->name();
  state.first_call = std::move(origin);
  state.is_built = true;
}

Ref<InputLayer> InputLayer::of(const TensorSpec& spec, const std::string& name) {
  Ref<InputLayer> layer = make_ref<InputLayer>(WithBatch(), spec, name);
  LayerAccess::state(*layer).anchor->is_shared = true;
  return layer;
}

Ref<InputLayer> InputLayer::from_config(const Config& config) {
  TensorSpec spec;
  std::string name;
  read_config("InputLayer", config,
              {required("batch_shape", spec.shape),
               {"dtype", spec.dtype},
               {"name", name},
               Field::only("sparse", to_option(false)),
               Field::only("ragged", to_option(false)),
               Field::only("optional", to_option(false))});
  return of(spec, name);
}

Config InputLayer::config() const {
  return Nest::dict({{"batch_shape", to_option(spec_.shape)},
                     {"dtype", to_option(spec_.dtype)},
                     {"name", to_option(name())}});
}

Nest InputLayer::call(const Nest& /*inputs*/, const CallArguments& /*arguments*/) {
  fail<ValueError>("InputLayer", "it cannot be called. Give its `output` to the next layer.");
}

Tensor Input(const Shape& shape, const InputOptions& options) {
  return InputLayer::of(batch_of_examples(shape, options), options.name)->output();
}

bool comes_from_input(const Tensor& x) { return is_deferred(x); }

Layer* layer_behind(const Tensor& x) {
  if (!is_deferred(x)) return nullptr;
  const auto& anchor = x.impl().deferred->port.call->layer;
  return anchor ? dynamic_cast<Layer*>(anchor->module) : nullptr;
}

Nest chain(const Nest& inputs, const Ref<Layer>& layer, const CallArguments& arguments) {
  if (!layer) fail<ValueError>("chain", "cannot call a null layer.");
  LayerAccess::state(*layer).anchor->is_shared = true;
  return (*layer)(inputs, arguments);
}

}  // namespace tideflow
