#include "tideflow/nn/sequential.h"

#include <set>

#include "runtime/apply.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

std::string key_at(std::size_t position) { return fmt::format("layers/{}", position); }

}  // namespace

Sequential::Sequential(const std::vector<Ref<Layer>>& layers, const LayerOptions& options)
    : Layer(options) {
  for (const Ref<Layer>& layer : layers) add(layer);
}

void Sequential::add(const Ref<Layer>& layer) {
  if (!layer) fail<ValueError>("Sequential", "cannot add a null layer.");
  if (layer.get() == this) fail<ValueError>("Sequential", "cannot add a model to itself.");
  const std::vector<Ref<Layer>> earlier = layers();
  std::set<std::string> taken;
  for (const Ref<Layer>& other : earlier) taken.insert(other->name());
  std::string name = layer->name();
  for (int turn = 1; taken.contains(name); ++turn) name = fmt::format("{}_{}", layer->name(), turn);
  layer->suggest_name(name);
  Module::add(key_at(earlier.size()), layer);
  mark_unbuilt();
}

std::vector<Ref<Layer>> Sequential::layers() const {
  std::vector<Ref<Layer>> layers;
  for (const Member& member : Module::members()) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    auto* layer = child != nullptr ? dynamic_cast<Layer*>(child->get()) : nullptr;
    if (layer != nullptr && member.name == key_at(layers.size())) layers.emplace_back(*layer);
  }
  return layers;
}

Nest Sequential::call(const Nest& inputs, const CallArguments& arguments) {
  CallArguments others = arguments;
  std::erase_if(others.named, [](const auto& argument) { return argument.first == "mask"; });
  reject_named(others);
  const Nest* mask = arguments.find("mask");
  Nest x = mask != nullptr ? with_masks(inputs, *mask) : inputs;
  for (const Ref<Layer>& layer : layers()) x = (*layer)(x);
  return x;
}

}  // namespace tideflow
