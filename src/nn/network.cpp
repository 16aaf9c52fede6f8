#include "tideflow/nn/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <typeinfo>
#include <unordered_set>

#include "nn/copied_options.h"
#include "nn/deferred_calls.h"
#include "nn/layer_state.h"
#include "nn/named_arguments.h"
#include "nn/wiring.h"
#include "runtime/apply.h"
#include "tideflow/nn/network_config.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

/// Looks through modules that are not layers.
void collect_own_layers(const Module& module, std::unordered_set<const Module*>& seen,
                        std::vector<Ref<Layer>>& layers) {
  for (const Member& member : module.members()) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    if (child == nullptr || !seen.insert(child->get()).second) continue;
    if (auto* layer = dynamic_cast<Layer*>(child->get())) {
      layers.emplace_back(*layer);
    } else {
      collect_own_layers(**child, seen, layers);
    }
  }
}

}  // namespace

Network::Network(const LayerOptions& options) : Layer(options) {}

Network::Network(const Nest& inputs, const Nest& outputs, const LayerOptions& options)
    : Layer(options) {
  connect(inputs, outputs);
}

void Network::connect(const Nest& inputs, const Nest& outputs) {
  if (wiring_) fail<StateError>("Model", "\"{}\" has its inputs and outputs already.", name());
  auto calls = std::make_shared<Wiring>(inputs, outputs);
  std::size_t position = 0;
  for (const Wiring::Part& part : calls->parts) {
    if (part.layer != nullptr) add(fmt::format("layers/{}", position++), *part.layer);
  }
  // A collector sees only the references among the members.
  calls->input_layers.clear();
  wiring_ = std::move(calls);
  LayerAccess::state(*this).is_built = true;
}

std::vector<Ref<Layer>> Network::layers() const {
  std::vector<Ref<Layer>> layers;
  if (!wiring_) {
    std::unordered_set<const Module*> seen = {this};
    collect_own_layers(*this, seen, layers);
    return layers;
  }
  for (const Wiring::Part& part : wiring_->parts) {
    if (part.layer != nullptr) layers.emplace_back(*part.layer);
  }
  return layers;
}

Layer& Network::get_layer(std::string_view name) const {
  std::vector<std::string> names;
  if (wiring_) {
    for (const Wiring::Part& part : wiring_->parts) {
      if (part.layer == nullptr) continue;
      if (part.name == name) return *part.layer;
      names.push_back(part.name);
    }
  }
  for (const Ref<Layer>& layer : layers()) {
    if (layer->name() == name) return *layer;
    if (!wiring_) names.push_back(layer->name());
  }
  fail<ValueError>("get_layer", "there is no layer \"{}\" among [{}].", name,
                   fmt::join(names, ", "));
}

Layer& Network::get_layer(std::int64_t index) const {
  const std::vector<Ref<Layer>> all = layers();
  const std::int64_t count = std::ssize(all);
  if (index < -count || index >= count) {
    fail<ValueError>("get_layer", "there is no layer {}, because \"{}\" has {}.", index, name(),
                     count);
  }
  return *all[index < 0 ? index + count : index];
}

Tensors Network::inputs() const {
  const Nest structure = input();
  const Tensors tensors = structure.flatten();
  Tensors sorted;
  for (const std::size_t position : in_key_order(structure)) sorted.push_back(tensors[position]);
  return sorted;
}

Tensors Network::outputs() const { return output().flatten(); }

std::vector<std::string> Network::input_names() const {
  std::vector<std::string> names;
  if (!wiring_) return names;
  for (const std::size_t position : in_key_order(wiring_->inputs.blanks)) {
    names.push_back(wiring_->part_behind(wiring_->inputs.sources[position]).name);
  }
  return names;
}

std::vector<std::string> Network::output_names() const {
  std::vector<std::string> names;
  if (!wiring_) return names;
  for (const Wiring::Source& source : wiring_->outputs.sources) {
    names.push_back(wiring_->part_behind(source).name);
  }
  return names;
}

Config Network::config() const {
  return wiring_ ? merged(Layer::config(), describe_calls(*this)) : Layer::config();
}

Ref<Layer> Network::clone() const {
  if (!wiring_ || typeid(*this) != typeid(Network)) return Layer::clone();
  const Ends ends = repeat_calls(*this, {}, [](Layer& layer) { return layer.clone(); });
  LayerOptions options = copied_options(Layer::config());
  options.trainable = trainable();
  return Network(ends.inputs, ends.outputs, options);
}

Nest Network::call(const Nest& inputs, const CallArguments& arguments) {
  if (!wiring_) {
    throw StateError(fmt::format(
        "The model \"{}\" must define `call`, or be made from inputs and outputs.", name()));
  }
  const Nest outputs = wiring_->run(wiring_->conform(masked_inputs(inputs, arguments)),
                                    [](Layer& layer, const Nest& x, const Config& keywords) {
                                      return layer(x, from_keywords(keywords));
                                    });
  const bool is_single = outputs.kind() == Nest::Kind::list && outputs.items().size() == 1;
  return is_single ? outputs.at(0) : outputs;
}

Nest Network::masked_inputs(const Nest& inputs, const CallArguments& arguments) const {
  CallArguments others = arguments;
  take_argument(others, "mask");
  reject_named(others);
  const Nest* mask = arguments.find("mask");
  return mask != nullptr ? with_masks(inputs, *mask) : inputs;
}

std::string Network::default_name() const {
  const std::string name = Layer::default_name();
  return wiring_ && (name == "model" || name == "network") ? "functional" : name;
}

}  // namespace tideflow
