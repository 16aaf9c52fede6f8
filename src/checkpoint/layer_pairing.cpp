#include "checkpoint/layer_pairing.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tideflow {
namespace {

using Positions = std::vector<std::size_t>;

/// In their order, with inputs among them. tf-keras counts ops too.
std::vector<std::size_t> saved_layers(const SavedObjects& objects, const io::SavedObject& model) {
  std::vector<std::size_t> layers;
  const std::optional<std::size_t> inner = model.child("_functional");
  if (const auto list = (inner ? objects[*inner] : model).child("_operations")) {
    for (const auto& [position, layer] : objects[*list].children) layers.push_back(layer);
    // A `Sequential` does not count its input.
    if (inner && !layers.empty()) layers.erase(layers.begin());
    return layers;
  }
  while (const auto layer = model.child(fmt::format("layer-{}", layers.size())))
    layers.push_back(*layer);
  return layers;
}

/// Null if it has none.
const io::SavedObject* some_weight_of(const SavedObjects& objects, std::size_t layer) {
  std::set<std::size_t> seen{layer};
  for (std::vector<std::size_t> open{layer}; !open.empty();) {
    const io::SavedObject& object = objects[open.back()];
    open.pop_back();
    if (!object.key.empty()) return &object;
    for (const auto& [name, child] : object.children) {
      const bool is_other_state = name == "_state_var" || name == "keras_api";
      if (!is_other_state && seen.insert(child).second) open.push_back(child);
    }
  }
  return nullptr;
}

/// A weight's name holds that of its layer. Empty unless that pairs all of both sides.
Positions partners_by_name(const std::vector<std::string>& weight_names,
                           const std::vector<const Module*>& own, const Positions& candidates) {
  Positions partners;
  for (const std::string& name : weight_names) {
    const auto is_named = [&](std::size_t position) {
      return ("/" + name).find("/" + own[position]->name() + "/") != std::string::npos;
    };
    if (std::ranges::count_if(candidates, is_named) != 1) return {};
    partners.push_back(*std::ranges::find_if(candidates, is_named));
  }
  return std::ranges::is_permutation(partners, candidates) ? partners : Positions();
}

}  // namespace

std::string layer_path(std::size_t position) { return fmt::format("layers/{}", position); }

std::vector<io::SavedObject::Child> pair_layers(const SavedObjects& objects, std::size_t model,
                                                const std::vector<const Module*>& own) {
  const std::vector<std::size_t> saved = saved_layers(objects, objects[model]);
  Positions weighted;
  std::vector<std::string> weight_names;
  for (std::size_t i = 0; i < saved.size(); ++i) {
    const io::SavedObject* weight = some_weight_of(objects, saved[i]);
    if (weight == nullptr) continue;
    weighted.push_back(i);
    weight_names.push_back(weight->variable_name);
  }
  if (weighted.empty()) return {};
  Positions partners;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] != nullptr && !own[i]->variables().empty()) partners.push_back(i);
  }

  // Some versions of tf-keras list the input of a `Sequential`.
  const std::size_t inputs =
      !own.empty() && saved.size() == own.size() + 1 && weighted[0] > 0 ? 1 : 0;
  if (partners.empty() ||
      (partners.size() < weighted.size() && saved.size() == own.size() + inputs)) {
    // Before layers are built, only their positions can tell.
    partners = weighted;
    for (std::size_t& position : partners) position -= inputs;
  } else if (Positions named = partners_by_name(weight_names, own, partners); !named.empty()) {
    // Layers are ordered by depth, and one of Keras's ops may be several here. So of two branches
    // with ops, either may come first.
    partners = std::move(named);
  }
  std::vector<io::SavedObject::Child> layers;
  layers.reserve(weighted.size());
  for (std::size_t i = 0; i < weighted.size(); ++i) {
    layers.push_back(
        {i < partners.size() ? layer_path(partners[i]) : fmt::format("layer_with_weights-{}", i),
         saved[weighted[i]]});
  }
  return layers;
}

}  // namespace tideflow
