// Keras 3's layout of weights: "layers/lstm/cell/vars/0". Keras walks attributes by their names,
// names what lies in a list by its class, and stores each layer where it meets it first.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "interop/keras_weights.h"
#include "tideflow/nn/text_vectorization.h"

namespace tideflow::keras {
namespace {

/// An attribute with its module, or a list with all of its own.
struct Branch {
  std::string path;
  std::vector<Ref<Module>> modules{};
  bool is_list = true;
};

/// Lists within a list are named "container", "container_1" and so on.
class ListPaths {
 public:
  std::string of(const std::string& key) {
    const std::size_t slash = key.rfind('/');
    if (slash == std::string::npos) return key;
    if (!paths_.contains(key)) {
      const std::string outer = of(key.substr(0, slash));
      paths_[key] = outer + "/" + next_list_name("container", turns_[outer]);
    }
    return paths_[key];
  }

 private:
  std::map<std::string, std::string> paths_;
  std::map<std::string, std::map<std::string, int>> turns_;
};

std::vector<Branch> branches_of(const Module& module, const LayerOrder& order) {
  std::vector<Branch> branches;
  ListPaths lists;
  for (const auto& [name, part] : weighted_parts(module)) {
    const std::size_t slash = name.rfind('/');
    const bool is_list = slash != std::string::npos;
    const std::string path = is_list ? lists.of(name.substr(0, slash)) : name;
    auto branch = std::ranges::find(branches, path, &Branch::path);
    if (branch == branches.end()) branch = branches.insert(branch, {path, {}, is_list});
    if (is_list || branch->modules.empty()) branch->modules.push_back(part);
  }
  // A subclass has the attribute "layers" too, which takes its turn among the others.
  const auto own = std::ranges::find(branches, "layers", &Branch::path);
  const bool is_subclass = own == branches.end();
  if (const auto* model = dynamic_cast<const Network*>(&module);
      model && (is_subclass || order.listed.contains(model))) {
    const std::vector<Ref<Layer>> layers = order.layers_of(*model);
    (is_subclass ? branches.emplace_back(Branch{"layers"}) : *own)
        .modules.assign(layers.begin(), layers.end());
  }
  std::ranges::stable_sort(branches, {}, [&](const Branch& branch) {
    return std::tuple(is_subclass || branch.path != "layers", branch.path.starts_with('_'),
                      branch.path);
  });
  return branches;
}

std::vector<std::string> paths_in(const Branch& branch, const std::string& prefix) {
  std::vector<std::string> paths;
  std::map<std::string, int> turns;
  for (const Ref<Module>& module : branch.modules) {
    const std::string name =
        branch.is_list ? next_list_name(module->class_name(), turns) + "/" : "";
    paths.push_back(fmt::format("{}{}/{}", prefix, branch.path, name));
  }
  return paths;
}

using VisitModule = std::function<void(const Module& module, const std::string& prefix)>;

void walk_as_keras(const Module& module, const std::string& prefix, const LayerOrder& order,
                   std::set<const Module*>& seen, const VisitModule& visit) {
  if (!seen.insert(&module).second) return;
  visit(module, prefix);
  for (const Branch& branch : branches_of(module, order)) {
    const std::vector<std::string> paths = paths_in(branch, prefix);
    for (std::size_t i = 0; i < paths.size(); ++i)
      walk_as_keras(*branch.modules[i], paths[i], order, seen, visit);
  }
}

bool looks_tokens_up(const Module& module) {
  return dynamic_cast<const IndexLookup*>(&module) != nullptr ||
         dynamic_cast<const TextVectorization*>(&module) != nullptr;
}

/// Follows every way to a layer that the file has, since versions differ in the one that they take.
class PathReader {
 public:
  PathReader(const Archive& archive, LayerOrder order, WeightsAssignment& assignment)
      : arrays_(archive.tree.arrays), order_(std::move(order)), assignment_(assignment) {}

  void read(Model& model, bool builds_optimizer) {
    if (builds_optimizer) to_build_ = model.optimizer();
    weights_ = order_.variables_of(model);
    // Keras 2 walks the attributes backwards, so only it stores these among a model's "layers".
    order_.sorts_dict = [](const std::string& attribute) {
      return attribute < "layers" && !attribute.starts_with('_');
    };
    visit(model, "");
    std::set<const Module*> seen;
    walk_as_keras(model, "", order_, seen, [&](const Module& module, const std::string& prefix) {
      if (loaded_.contains(&module) || dynamic_cast<const Optimizer*>(&module) != nullptr ||
          own_variables(module).empty())
        return;
      assignment_.object(
          fmt::format("\"{}\" has no weights in the file, at \"{}vars\"", module.name(), prefix));
    });
  }

  /// Layers' weights that no layer of the model took.
  std::vector<std::string> unused() const {
    std::set<std::string> groups;
    for (const auto& [path, array] : arrays_) {
      const std::size_t end = path.rfind("vars/");
      const std::string group = path.substr(0, end);
      const bool is_other = group.find("optimizer") != std::string::npos ||
                            group.find("metric") != std::string::npos ||
                            path.ends_with("idf_weights");
      if (!is_other && !used_.contains(group)) groups.insert(group);
    }
    return {groups.begin(), groups.end()};
  }

 private:
  bool has_any(const std::string& prefix) const {
    const auto next = arrays_.lower_bound(prefix);
    return next != arrays_.end() && next->first.starts_with(prefix);
  }

  void visit(Module& module, const std::string& prefix) {
    if (!has_any(prefix)) return;
    reached_.insert(&module);
    if (has_any(prefix + "vars/") && loaded_.insert(&module).second) read_own(module, prefix);
    std::vector<Branch> branches = branches_of(module, order_);
    std::ranges::stable_partition(branches,
                                  [](const Branch& branch) { return branch.path != "layers"; });
    for (Branch& branch : branches) {
      // Some versions keep the parts of attention in private attributes.
      if (!has_any(prefix + branch.path + "/")) branch.path.insert(0, "_");
      if (branch.is_list) renumber_for_keras2(branch, prefix);
      const std::vector<std::string> paths = paths_in(branch, prefix);
      for (std::size_t i = 0; i < paths.size(); ++i) visit(*branch.modules[i], paths[i]);
    }
  }

  /// Keras 2 gives no number to a layer that it has stored already.
  void renumber_for_keras2(Branch& branch, const std::string& prefix) const {
    const auto is_found = [&](const Branch& tried) {
      const std::vector<std::string> paths = paths_in(tried, prefix);
      for (std::size_t i = 0; i < paths.size(); ++i) {
        const Module& module = *tried.modules[i];
        if (!has_any(paths[i]) && !reached_.contains(&module) && !module.variables().empty())
          return false;
      }
      return true;
    };
    if (is_found(branch)) return;
    Branch compact{branch.path};
    std::set<const Module*> met = reached_;
    for (const Ref<Module>& module : branch.modules) {
      if (met.insert(module.get()).second) compact.modules.push_back(module);
    }
    if (is_found(compact)) branch = compact;
  }

  void read_own(Module& module, const std::string& prefix) {
    used_.insert(prefix);
    if (looks_tokens_up(module)) return;
    Arrays values;
    const auto path_of = [&](std::size_t i) { return fmt::format("{}vars/{}", prefix, i); };
    while (arrays_.contains(path_of(values.size())))
      values.push_back(arrays_.at(path_of(values.size())));
    if (auto* optimizer = dynamic_cast<Optimizer*>(&module)) {
      Variables trainable = optimizer == to_build_ ? weights_ : Variables();
      std::erase_if(trainable, [](const Variable& weight) { return !weight.trainable(); });
      return read_optimizer({values}, *optimizer, trainable, assignment_);
    }
    const Variables own = own_variables(module);
    if (own.size() != values.size()) {
      return assignment_.object(
          fmt::format("\"{}\" has {} weights, but \"{}vars\" in the file has {}", module.name(),
                      own.size(), prefix, values.size()));
    }
    for (std::size_t i = 0; i < own.size(); ++i) assignment_.add(own[i], values[i], path_of(i));
  }

  const StateDict& arrays_;
  LayerOrder order_;
  WeightsAssignment& assignment_;
  const Optimizer* to_build_ = nullptr;
  Variables weights_;
  std::set<const Module*> reached_;
  std::set<const Module*> loaded_;
  std::set<std::string> used_;
};

/// Keras looks for the weights of `tf_idf` here, though the config has them too.
void write_idf_weights(const Module& layer, const std::string& prefix, io::Hdf5Tree& tree) {
  Tensor weights;
  read_option(layer.config().at("idf_weights"), weights);
  if (!weights.defined()) return;
  tree.arrays[prefix + "vars/idf_weights"] = weights.array().converted(float32);
  if (dynamic_cast<const TextVectorization*>(&layer) == nullptr) return;
  tree.arrays[prefix + "_lookup_layer/vars/idf_weights"] = weights.array().converted(float32);
}

}  // namespace

void write_by_path(const Model& model, bool with_optimizers, io::Hdf5Tree& tree) {
  std::set<const Module*> seen;
  walk_as_keras(model, "", {}, seen, [&](const Module& module, const std::string& prefix) {
    const auto* optimizer = dynamic_cast<const Optimizer*>(&module);
    if (optimizer != nullptr && !with_optimizers) return;
    Arrays values = optimizer != nullptr ? optimizer_values(*optimizer, model.weights()) : Arrays();
    for (const Variable& variable : optimizer != nullptr ? Variables() : own_variables(module)) {
      values.push_back(variable.value().array());
    }
    tree.groups[prefix + "vars"] = {{"name", module.name()}};
    for (std::size_t i = 0; i < values.size(); ++i)
      tree.arrays[fmt::format("{}vars/{}", prefix, i)] = values[i];
    if (looks_tokens_up(module)) write_idf_weights(module, prefix, tree);
  });
}

void read_by_path(const Archive& archive, Model& model, const LayerOrder& order,
                  bool builds_optimizer, WeightsAssignment& assignment) {
  PathReader reader(archive, order, assignment);
  reader.read(model, builds_optimizer);
  if (const std::vector<std::string> unused = reader.unused(); !unused.empty()) {
    assignment.remark("the model has no layer for these weights:" + as_lines(unused));
  }
}

void read_vocabularies(const Archive& archive, const Model& model) {
  std::set<const Module*> seen;
  walk_as_keras(model, "", {}, seen, [&](const Module& module, const std::string& prefix) {
    if (!looks_tokens_up(module) || !module.config().at("vocabulary").is_none()) return;
    const Config saved = saved_vocabulary(archive, prefix, module.class_name());
    if (saved.is_none()) return;
    std::array<Tensor, 2> parts;
    read_config("a vocabulary", saved, {{"vocabulary", parts[0]}, {"idf_weights", parts[1]}});
    auto& layer = const_cast<Module&>(module);
    if (auto* text = dynamic_cast<TextVectorization*>(&layer))
      return text->set_vocabulary(parts[0], parts[1]);
    dynamic_cast<IndexLookup&>(layer).set_vocabulary(parts[0], parts[1]);
  });
}

}  // namespace tideflow::keras
