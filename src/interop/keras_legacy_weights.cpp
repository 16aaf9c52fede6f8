// The weights of ".h5" files: a group for each layer, and attributes that list what is in order.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "interop/keras_config.h"
#include "interop/keras_weights.h"

namespace tideflow::keras {
namespace {

constexpr const char* kOwnWeightsGroup = "top_level_model_weights";
constexpr const char* kOptimizerGroup = "optimizer_weights";
// Keras 3 reads the other into an optimizer that is built for no variables, and then cannot train.
constexpr const char* kOwnOptimizerGroup = "tideflow_optimizer_weights";

using NamedArrays = std::vector<std::pair<std::string, Array>>;

/// Keras splits a long list into numbered attributes.
std::vector<std::string> listed_names(const io::Hdf5Tree& tree, std::string group,
                                      const std::string& list) {
  if (group.ends_with('/')) group.pop_back();
  const auto found = tree.groups.find(group);
  if (found == tree.groups.end())
    throw DataLossError(fmt::format("it lacks the group \"{}\".", group));
  std::vector<std::string> names;
  const auto append = [&](const std::string& name) {
    const auto attribute = found->second.find(name);
    const auto* part = attribute == found->second.end()
                           ? nullptr
                           : std::get_if<std::vector<std::string>>(&attribute->second);
    if (part != nullptr) names.insert(names.end(), part->begin(), part->end());
    return part != nullptr;
  };
  append(list);
  for (int turn = 0; append(list + std::to_string(turn));) ++turn;
  return names;
}

NamedArrays listed_arrays(const io::Hdf5Tree& tree, const std::string& group) {
  NamedArrays arrays;
  for (const std::string& name : listed_names(tree, group, "weight_names")) {
    const auto found = tree.arrays.find(fmt::format("{}/{}", group, name));
    if (found == tree.arrays.end())
      throw DataLossError(fmt::format("it lacks the weight \"{}/{}\".", group, name));
    arrays.emplace_back(*found);
  }
  return arrays;
}

void write_listed(const std::string& group, const NamedArrays& arrays, io::Hdf5Tree& tree) {
  std::vector<std::string> names;
  for (const auto& [wanted, array] : arrays) {
    std::string& name = names.emplace_back(wanted);
    for (int turn = 1; !tree.arrays.emplace(fmt::format("{}/{}", group, name), array).second;
         ++turn) {
      name = fmt::format("{}_{}", wanted, turn);
    }
  }
  tree.groups[group] = {{"weight_names", names}};
}

template <class Item, class VariableOf>
std::vector<Item> trainable_first(std::vector<Item> items, const VariableOf& variable_of) {
  std::ranges::stable_partition(items, &Variable::trainable, variable_of);
  return items;
}

/// Keras 3 lists all weights of a frozen layer in their own order, even those that were thawed.
std::set<std::string> layers_in_own_order(const Archive& archive) {
  std::set<std::string> names;
  if (archive.config.empty() || !archive.version.starts_with("3.")) return names;
  try {
    const Json entry = parse_json(archive.config);
    if (!lists_layers(entry)) return names;
    for (const Json& layer : entry["config"]["layers"]) {
      const Json& config = layer.at("config");
      if (!config.value("trainable", true)) names.insert(config.value("name", ""));
    }
  } catch (const Json::exception& error) {
    throw DataLossError(fmt::format("its config is damaged ({}).", error.what()));
  }
  return names;
}

/// "kernel" for "dense/kernel:0".
std::string bare_weight_name(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.find(':'));
}

/// Whether the names show the same weights in another order, which their shapes need not.
bool is_shuffled(const Variables& variables, const NamedArrays& saved) {
  std::vector<std::string> own;
  std::vector<std::string> theirs;
  for (const Variable& variable : variables) own.push_back(bare_weight_name(variable.name()));
  for (const auto& [name, array] : saved) theirs.push_back(bare_weight_name(name));
  return own != theirs && std::ranges::is_permutation(own, theirs);
}

void assign_listed(const Module& module, const Variables& variables, const NamedArrays& saved,
                   const std::string& source, WeightsAssignment& assignment) {
  if (variables.size() != saved.size()) {
    return assignment.object(fmt::format("\"{}\" has {} weights, but \"{}\" in the file has {}",
                                         module.name(), variables.size(), source, saved.size()));
  }
  if (is_shuffled(variables, saved)) {
    return assignment.object(fmt::format(
        "\"{}\" has its weights in another order than \"{}\" in the file. Trainable ones come "
        "first, so freeze the layers that were frozen when it was saved",
        module.name(), source));
  }
  for (std::size_t i = 0; i < saved.size(); ++i)
    assignment.add(variables[i], saved[i].second, saved[i].first);
}

}  // namespace

void write_by_layer(const Model& model, const std::string& group, io::Hdf5Tree& tree) {
  std::vector<std::string> names;
  std::set<const Layer*> seen;
  for (const Ref<Layer>& layer : model.layers()) {
    if (!seen.insert(layer.get()).second) continue;
    std::string& name = names.emplace_back(layer->name());
    for (int turn = 1; tree.groups.contains(group + name); ++turn)
      name = fmt::format("{}_{}", layer->name(), turn);
    auto paths = variable_paths(*layer);
    // A whole model is for Keras 3, and weights alone are also for Keras 2.
    if (layer->trainable() || group.empty())
      paths = trainable_first(std::move(paths), &std::pair<std::string, Variable>::second);
    NamedArrays arrays;
    for (const auto& [path, variable] : paths) {
      arrays.emplace_back(fmt::format("{}/{}", name, path), variable.value().array());
    }
    write_listed(group + name, arrays, tree);
  }
  NamedArrays own;
  for (const Variable& variable : trainable_first(own_variables(model), std::identity())) {
    own.emplace_back(variable.name(), variable.value().array());
  }
  write_listed(group + kOwnWeightsGroup, own, tree);
  tree.groups[group.substr(0, group.size() - 1)] = {
      {"layer_names", names}, {"backend", "tensorflow"}, {"keras_version", kWrittenVersion}};
}

void read_by_layer(const Archive& archive, Model& model, const LayerOrder& order, bool by_name,
                   WeightsAssignment& assignment) {
  const std::string group = archive.format == KerasFormat::legacy_model ? "model_weights/" : "";
  std::vector<std::string> names = listed_names(archive.tree, group, "layer_names");
  std::erase_if(names, [&](const std::string& name) {
    return listed_arrays(archive.tree, group + name).empty();
  });
  std::vector<Ref<Layer>> layers = order.layers_of(model);
  std::set<const Layer*> seen;
  std::erase_if(layers, [&](const Ref<Layer>& layer) {
    return layer->weights().empty() || !seen.insert(layer.get()).second;
  });
  if (!by_name && names.size() != layers.size()) {
    throw ValueError(fmt::format(
        "it has {} layers with weights, but the model has {}. To load only some, pass `by_name`.",
        names.size(), layers.size()));
  }
  const std::set<std::string> in_own_order = layers_in_own_order(archive);
  bool has_match = false;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::string name = by_name ? layers[i]->name() : names[i];
    if (std::ranges::count(names, name) == 0) continue;
    has_match = true;
    Variables variables = order.variables_of(*layers[i]);
    if (!in_own_order.contains(name)) variables = trainable_first(variables, std::identity());
    assign_listed(*layers[i], variables, listed_arrays(archive.tree, group + name), name,
                  assignment);
  }
  if (by_name && !has_match)
    assignment.remark("no layer of the model has the name of one of these:" + as_lines(names));
  const std::string own = group + kOwnWeightsGroup;
  const NamedArrays saved =
      archive.tree.groups.contains(own) ? listed_arrays(archive.tree, own) : NamedArrays();
  if (!by_name || !saved.empty())
    assign_listed(model, trainable_first(own_variables(model), std::identity()), saved, own,
                  assignment);
}

void write_legacy_optimizer(const Model& model, io::Hdf5Tree& tree) {
  if (model.optimizer() == nullptr) return;
  NamedArrays arrays;
  for (const Array& value : optimizer_values(*model.optimizer(), model.weights())) {
    arrays.emplace_back(fmt::format("{}/{}", model.optimizer()->name(), arrays.size()), value);
  }
  write_listed(kOwnOptimizerGroup, arrays, tree);
}

void read_legacy_optimizer(const Archive& archive, Model& model, const LayerOrder& order,
                           WeightsAssignment& assignment) {
  const char* group =
      archive.tree.groups.contains(kOptimizerGroup) ? kOptimizerGroup : kOwnOptimizerGroup;
  if (model.optimizer() == nullptr || !archive.tree.groups.contains(group)) return;
  OptimizerValues saved;
  for (const auto& [name, value] : listed_arrays(archive.tree, group)) {
    saved.is_oldest = saved.is_oldest || name.ends_with("/iter:0");
    saved.values.push_back(value);
  }
  Variables trainable = order.variables_of(model);
  std::erase_if(trainable, [](const Variable& weight) { return !weight.trainable(); });
  read_optimizer(saved, *model.optimizer(), trainable, assignment);
}

}  // namespace tideflow::keras
