#include "tideflow/train/sequential.h"

#include <algorithm>

#include "nn/layer_state.h"
#include "nn/wiring.h"
#include "runtime/apply.h"
#include "tideflow/nn/network_config.h"

namespace tideflow {
namespace {

std::string sequential_key(std::size_t position) { return fmt::format("layers/{}", position); }

/// Null unless `layer` is a model that was given one input.
Ref<InputLayer> input_like_that_of(const Layer& layer) {
  const auto* model = dynamic_cast<const Network*>(&layer);
  if (model == nullptr || !model->is_functional()) return {};
  const Tensors inputs = model->wiring()->inputs.blanks.flatten();
  return inputs.size() == 1 ? InputLayer::of(inputs[0].spec()) : Ref<InputLayer>();
}

Nest new_inputs_for(const InputSpecs& inputs) {
  auto spec = inputs.specs().begin();
  return inputs.structure().map(
      [&](const Tensor&) { return InputLayer::of(*spec++)->output().tensor(); });
}

}  // namespace

Sequential::Sequential(const std::vector<Ref<Layer>>& layers, const LayerOptions& options)
    : Model(options) {
  for (const Ref<Layer>& layer : layers) append(layer);
  rebuild();
}

void Sequential::add(const Ref<Layer>& layer) {
  append(layer);
  try {
    rebuild();
  } catch (...) {
    pop();
    throw;
  }
}

Ref<Layer> Sequential::pop() {
  Ref<Layer> last = remove_last();
  rebuild();
  return last;
}

void Sequential::append(const Ref<Layer>& layer) {
  if (!layer) fail<ValueError>("Sequential", "cannot add a null layer.");
  if (layer.get() == this) fail<ValueError>("Sequential", "cannot add a model to itself.");
  const std::vector<Ref<Layer>> earlier = Sequential::layers();
  if (auto* input = dynamic_cast<InputLayer*>(layer.get())) {
    if (given_input_ || !earlier.empty()) {
      fail<ValueError>("Sequential", "an `Input` must come first, and only once.");
    }
    given_input_ = *input;
    return;
  }
  const auto is_same = [&](const Ref<Layer>& other) { return other.get() == layer.get(); };
  if (std::none_of(earlier.begin(), earlier.end(), is_same)) {
    LayerNames names;
    for (const Ref<Layer>& other : earlier) names.note(*other);
    if (given_input_) names.note(*given_input_);
    names.reserve(*layer);
    names.choose(*layer);
  }
  if (!given_input_ && earlier.empty()) {
    const auto* inner = dynamic_cast<const Sequential*>(layer.get());
    const bool has_input = inner != nullptr && inner->given_input_;
    given_input_ =
        has_input ? InputLayer::of(inner->given_input_->spec()) : input_like_that_of(*layer);
  }
  Module::add(sequential_key(earlier.size()), layer);
  mark_unbuilt();
}

Ref<Layer> Sequential::remove_last() {
  const std::vector<Ref<Layer>> all = layers();
  if (all.empty()) fail<StateError>("pop", "\"{}\" has no layers.", name());
  if (wired_count_ == all.size()) layer_wiring_.reset();
  remove(sequential_key(all.size() - 1));
  mark_unbuilt();
  return all.back();
}

void Sequential::rebuild() {
  if (given_input_ && Sequential::wiring()) LayerAccess::state(*this).is_built = true;
}

std::vector<Ref<Layer>> Sequential::layers() const {
  std::vector<Ref<Layer>> layers;
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): only what was added.
  for (const Member& member : Module::members()) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    auto* layer = child != nullptr ? dynamic_cast<Layer*>(child->get()) : nullptr;
    if (layer != nullptr && member.name == sequential_key(layers.size()))
      layers.emplace_back(*layer);
  }
  return layers;
}

Ref<InputLayer> Sequential::input_layer() const {
  if (given_input_) return given_input_;
  const bool is_one = seen_inputs_ && seen_inputs_->structure().kind() == Nest::Kind::tensor;
  return is_one ? InputLayer::of(seen_inputs_->only()) : Ref<InputLayer>();
}

std::shared_ptr<const Wiring> Sequential::wiring() const {
  const std::vector<Ref<Layer>> all = Sequential::layers();
  if (all.empty() || (!given_input_ && !seen_inputs_)) return nullptr;
  if (layer_wiring_ && wired_count_ == all.size()) return layer_wiring_;

  const Nest inputs = layer_wiring_  ? layer_wiring_->inputs.tensors()
                      : given_input_ ? given_input_->output()
                                     : new_inputs_for(*seen_inputs_);
  Nest x = layer_wiring_ ? layer_wiring_->outputs.tensors() : inputs;
  for (std::size_t i = layer_wiring_ ? wired_count_ : 0; i < all.size(); ++i) x = (*all[i])(x);
  layer_wiring_ = std::make_shared<const Wiring>(inputs, x);
  wired_count_ = all.size();
  return layer_wiring_;
}

Config Sequential::config() const {
  std::vector<Nest> entries;
  if (const Ref<InputLayer> first = input_layer()) entries.push_back(class_config(*first));
  for (const Ref<Layer>& layer : layers()) entries.push_back(class_config(*layer));
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): that of a network lists calls.
  return merged(Layer::config(), Nest::dict({{"layers", Nest::list(std::move(entries))}}));
}

void Sequential::on_build(const InputSpecs& inputs) {
  if (given_input_ || layer_wiring_ || inputs.specs().empty()) return;
  seen_inputs_ = inputs;
  for (const Ref<Layer>& layer : layers()) {
    auto& state = LayerAccess::state(*layer);
    const std::scoped_lock lock(state.building);
    state.container = LayerAccess::state(*this).anchor;
  }
}

Nest Sequential::call(const Nest& inputs, const CallArguments& arguments) {
  Nest x = masked_inputs(inputs, arguments);
  if (const auto wired = given_input_ ? wiring() : nullptr) x = wired->conform(x).front();
  for (const Ref<Layer>& layer : layers()) x = (*layer)(x);
  return x;
}

}  // namespace tideflow
