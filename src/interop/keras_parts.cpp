// A model's tree as Keras sees it.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "interop/keras_weights.h"

namespace tideflow::keras {
namespace {

using Seen = std::unordered_set<const void*>;

std::vector<Ref<Module>> parts_in_order(const LayerOrder& order, const Module& module) {
  auto parts = weighted_parts(module);
  const auto container_of = [](const auto& part) {
    return part.first.substr(0, part.first.rfind('/') + 1);
  };
  for (auto first = parts.begin(); first != parts.end();) {
    const std::string container = container_of(*first);
    const auto last = std::find_if(
        first, parts.end(), [&](const auto& part) { return container_of(part) != container; });
    const bool is_dict =
        !container.empty() &&
        first->first.find_first_not_of("0123456789", container.size()) != std::string::npos;
    if (is_dict && order.sorts_dict(container))
      std::ranges::sort(first, last, {}, [](const auto& part) { return part.first; });
    first = last;
  }
  std::vector<Ref<Module>> modules;
  modules.reserve(parts.size());
  for (const auto& part : parts) modules.push_back(part.second);
  return modules;
}

void collect_in_order(const LayerOrder& order, const Module& module, Seen& seen, Variables& found) {
  if (!seen.insert(&module).second || dynamic_cast<const Optimizer*>(&module) != nullptr) return;
  for (const Variable& variable : own_variables(module)) {
    if (seen.insert(variable.state().get()).second) found.push_back(variable);
  }
  if (const auto listed = order.listed.find(&module); listed != order.listed.end()) {
    for (const Ref<Layer>& layer : listed->second) collect_in_order(order, *layer, seen, found);
  }
  for (const Ref<Module>& part : parts_in_order(order, module))
    collect_in_order(order, *part, seen, found);
}

/// The parts of stock layers are named after their attributes here, and otherwise in Keras.
std::string keras_name(const std::string& attribute, const Module& part) {
  if (part.name() != attribute) return part.name();
  std::string kind = snake_case(part.class_name());
  if (attribute == "cell") return kind;
  if (attribute.ends_with("ward_layer")) return attribute.substr(0, attribute.find('_') + 1) + kind;
  if (kind != "projection") return attribute;
  return attribute == "output_dense" ? "attention_output"
                                     : attribute.substr(0, attribute.find('_'));
}

void collect_paths(const Module& module, const std::string& prefix, Seen& seen,
                   std::vector<std::pair<std::string, Variable>>& found) {
  if (!seen.insert(&module).second || dynamic_cast<const Optimizer*>(&module) != nullptr) return;
  for (const Variable& variable : own_variables(module)) {
    const std::string name = variable.name().substr(variable.name().rfind('/') + 1);
    if (seen.insert(variable.state().get()).second) found.emplace_back(prefix + name, variable);
  }
  for (const auto& [attribute, part] : weighted_parts(module)) {
    collect_paths(*part, prefix + keras_name(attribute, *part) + "/", seen, found);
  }
}

}  // namespace

LayerOrder LayerOrder::of(const Archive& archive) {
  if (!archive.version.starts_with("2.")) return {};
  return {.sorts_dict = [](const std::string&) { return true; }};
}

std::vector<Ref<Layer>> LayerOrder::layers_of(const Network& model) const {
  const auto found = listed.find(&model);
  if (found != listed.end()) return found->second;
  std::vector<Ref<Layer>> layers = model.layers();
  if (model.wiring()) return layers;
  const std::vector<Ref<Module>> parts = parts_in_order(*this, model);
  std::ranges::stable_sort(layers, {}, [&](const Ref<Layer>& layer) {
    return std::ranges::find(parts, layer.get(), &Ref<Module>::get);
  });
  return layers;
}

Variables LayerOrder::variables_of(const Module& module) const {
  Seen seen;
  Variables found;
  collect_in_order(*this, module, seen, found);
  return found;
}

Variables own_variables(const Module& module) {
  Seen held;
  for (const Member& member : module.members()) {
    if (const auto* variable = std::get_if<Variable>(&member.value))
      held.insert(variable->state().get());
  }
  Variables own = held.empty() ? Variables() : module.variables();
  std::erase_if(own,
                [&](const Variable& variable) { return !held.contains(variable.state().get()); });
  return own;
}

std::vector<std::pair<std::string, Ref<Module>>> weighted_parts(const Module& module) {
  std::vector<std::pair<std::string, Ref<Module>>> parts;
  for (const Member& member : module.members()) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    if (child == nullptr) continue;
    if (!(*child)->is_part_of_parent() && dynamic_cast<Optimizer*>(child->get()) == nullptr)
      continue;
    const std::vector<Member> inner = (*child)->members();
    const bool is_adapter = inner.size() == 1 && inner[0].name.empty();
    parts.emplace_back(member.name, is_adapter ? std::get<Ref<Module>>(inner[0].value) : *child);
  }
  return parts;
}

std::string next_list_name(const std::string& class_name, std::map<std::string, int>& turns) {
  const std::string stem =
      class_name == "Model" || class_name == "Network" ? "functional" : snake_case(class_name);
  const int turn = turns[stem]++;
  return turn == 0 ? stem : fmt::format("{}_{}", stem, turn);
}

std::vector<std::pair<std::string, Variable>> variable_paths(const Module& module) {
  Seen seen;
  std::vector<std::pair<std::string, Variable>> found;
  collect_paths(module, "", seen, found);
  return found;
}

Config saved_vocabulary(const Archive& archive, const std::string& prefix,
                        const std::string& class_name) {
  const auto asset = archive.assets.find(prefix + "vocabulary.txt");
  if (asset == archive.assets.end()) return {};
  std::vector<Nest> tokens;
  std::istringstream lines(asset->second);
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    tokens.push_back(class_name == "IntegerLookup" ? to_option(std::int64_t{std::stoll(line)})
                                                   : to_option(line));
  }
  const auto weights = archive.tree.arrays.find(prefix + "vars/idf_weights");
  const bool is_weighted = weights != archive.tree.arrays.end();
  std::vector<Nest> factors =
      is_weighted ? plain_option(Tensor(weights->second)).items() : std::vector<Nest>();
  // They may be padded to `max_tokens`.
  factors.resize(std::min(factors.size(), tokens.size()));
  return Nest::dict({{"vocabulary", Nest::list(std::move(tokens))},
                     {"idf_weights", is_weighted ? Nest::list(std::move(factors)) : Nest()}});
}

}  // namespace tideflow::keras
