// Matches the arrays of a plain safetensors or .npz file with a model's weights.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "interop/keras_weights.h"

namespace tideflow::keras {
namespace {

/// For each of `model.weights()`, the name that it has in the file or should have.
using Naming = std::vector<std::string>;

Naming by_key(const Model& model) {
  std::map<const void*, std::string> keys;
  for (const auto& [key, variable] : model.named_variables()) keys[variable.state().get()] = key;
  Naming names;
  for (const Variable& weight : model.weights()) names.push_back(keys[weight.state().get()]);
  return names;
}

Naming by_position(const Model& model, std::string_view stem) {
  Naming names(model.weights().size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{}{}", stem, i);
  return names;
}

/// As "/dense/kernel" for "dense/kernel:0" or "dense.kernel".
std::string comparable(std::string path) {
  if (path.ends_with(":0")) path.resize(path.size() - 2);
  std::ranges::replace(path, '.', '/');
  return "/" + path;
}

/// Keras's paths may start with the names of models that ours lack, and the other way round.
Naming by_keras_path(const Model& model, const StateDict& arrays) {
  std::multimap<std::string, std::string> by_ending;
  const auto ending_of = [](const std::string& path) {
    const std::size_t last = path.rfind('/');
    return path.substr(last == 0 ? 0 : path.rfind('/', last - 1));
  };
  for (const auto& [name, array] : arrays) by_ending.emplace(ending_of(comparable(name)), name);
  Naming names;
  for (const auto& [path, weight] : variable_paths(model)) {
    const std::string own = comparable(path);
    std::vector<std::string> matches;
    for (auto [entry, end] = by_ending.equal_range(ending_of(own)); entry != end; ++entry) {
      const std::string other = comparable(entry->second);
      if (own.ends_with(other) || other.ends_with(own)) matches.push_back(entry->second);
    }
    names.push_back(matches.size() == 1 && !arrays.contains(path) ? matches[0] : path);
  }
  return names;
}

}  // namespace

void read_plain(const StateDict& arrays, Model& model, WeightsAssignment& assignment) {
  const auto is_positional = [](const auto& entry) {
    return entry.first.find("vars/0") != std::string::npos;
  };
  if (std::ranges::any_of(arrays, is_positional)) {
    return read_by_path({.tree = {arrays}}, model, {}, /*builds_optimizer=*/false, assignment);
  }
  const std::vector<Naming> namings = {by_key(model), by_keras_path(model, arrays),
                                       by_position(model, "arr_"), by_position(model, "")};
  const Naming& names = *std::ranges::max_element(namings, {}, [&](const Naming& naming) {
    return std::ranges::count_if(naming,
                                 [&](const std::string& name) { return arrays.contains(name); });
  });
  const Variables weights = model.weights();
  std::set<std::string> used;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!arrays.contains(names[i])) {
      assignment.object(fmt::format("the file has no \"{}\"", names[i]));
    } else if (!used.insert(names[i]).second) {
      assignment.object(fmt::format("\"{}\" could be either of two weights", names[i]));
    } else {
      assignment.add(weights[i], arrays.at(names[i]), names[i]);
    }
  }
  // A file that was made from `state()` has more than the weights.
  const std::map<std::string, Variable> state = model.named_variables();
  for (const auto& [name, array] : arrays) {
    if (used.contains(name) || name.starts_with("optimizer/") || name.starts_with("training/"))
      continue;
    state.contains(name)
        ? assignment.add(state.at(name), array, name)
        : assignment.object(fmt::format("the model has no weight for \"{}\"", name));
  }
}

}  // namespace tideflow::keras
