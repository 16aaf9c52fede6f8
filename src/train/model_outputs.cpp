#include "train/model_outputs.h"

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "data/nest_leaves.h"
#include "runtime/apply.h"

namespace tideflow {
namespace {

/// The positions of the children, those of a dict in the order of their keys.
std::vector<std::size_t> keras_order(const Nest& nest) {
  std::vector<std::size_t> order(nest.items().size());
  std::iota(order.begin(), order.end(), 0);
  if (nest.kind() != Nest::Kind::dict) return order;
  std::sort(order.begin(), order.end(),
            [&](std::size_t a, std::size_t b) { return nest.keys()[a] < nest.keys()[b]; });
  return order;
}

/// Appends the part of `given` for each tensor of `outputs`. False if their structures differ.
bool match_structure(const Nest& given, const Nest& outputs, std::vector<Nest>& parts) {
  if (!is_container(given) || !is_container(outputs)) {
    parts.insert(parts.end(), outputs.flatten().size(), given);
    return true;
  }
  const bool is_dict = outputs.kind() == Nest::Kind::dict;
  const auto is_output = [&](const std::string& key) { return outputs.find(key) != nullptr; };
  if (given.kind() != outputs.kind()) return false;
  if (is_dict ? !std::all_of(given.keys().begin(), given.keys().end(), is_output)
              : given.items().size() != outputs.items().size()) {
    return false;
  }
  for (const std::size_t i : keras_order(outputs)) {
    const Nest* part = is_dict ? given.find(outputs.keys()[i]) : &given.at(i);
    if (!match_structure(part != nullptr ? *part : Nest(), outputs.at(i), parts)) return false;
  }
  return true;
}

}  // namespace

ModelOutputs::ModelOutputs(const Nest& y_pred, const std::vector<std::string>& layer_names)
    : structure_(y_pred) {
  const bool are_names_usable = layer_names.size() == y_pred.flatten().size();
  list(y_pred, "", false, are_names_usable ? layer_names : std::vector<std::string>(), 0);
}

void ModelOutputs::list(const Nest& node, const std::string& path, bool is_named,
                        const std::vector<std::string>& layer_names, std::size_t first) {
  if (node.kind() == Nest::Kind::tensor) {
    const std::string layer = layer_names.empty() ? "" : layer_names[first];
    const std::string inner = path.empty() || layer.empty() ? path + layer : path + "/" + layer;
    outputs_.push_back({node.tensor(), is_named ? path : inner, layer});
    return;
  }
  std::vector<std::size_t> firsts = {first};
  for (const Nest& item : node.items()) firsts.push_back(firsts.back() + item.flatten().size());
  const bool is_dict = node.kind() == Nest::Kind::dict;
  for (const std::size_t i : keras_order(node)) {
    const std::string inner = is_dict ? path + (path.empty() ? "" : "/") + node.keys()[i] : path;
    list(node.at(i), inner, is_dict, layer_names, firsts[i]);
  }
}

std::string ModelOutputs::describe(std::size_t index) const {
  if (size() == 1) return "the output";
  const std::string& name = outputs_[index].name;
  return name.empty() ? fmt::format("output {}", index) : fmt::format("the output \"{}\"", name);
}

std::vector<Nest> ModelOutputs::match(const Nest& given, std::string_view argument) const {
  std::vector<Nest> parts;
  if ((is_container(structure_) || !is_container(given)) &&
      match_structure(given, structure_, parts)) {
    return parts;
  }
  if (given.kind() == Nest::Kind::list) {
    if (given.items().size() == size()) return given.items();
    throw ValueError(fmt::format("`{}` lists {} entries, but the model has {} {}.", argument,
                                 given.items().size(), size(), size() == 1 ? "output" : "outputs"));
  }
  for (const std::string& key : given.keys()) {
    if (has_name(key)) continue;
    throw ValueError(
        fmt::format("`{}` has the key \"{}\", which names no output. {}", argument, key, names()));
  }
  return match_names(given);
}

std::vector<Nest> ModelOutputs::match_names(const Nest& given) const {
  std::vector<Nest> parts;
  for (const Output& output : outputs_) {
    const Nest* part = given.find(output.name);
    if (part == nullptr) part = given.find(output.layer_name);
    parts.push_back(part != nullptr ? *part : Nest());
  }
  return parts;
}

Tensors ModelOutputs::targets(const Nest& y_true, const std::vector<bool>& wanted) const {
  const auto count = static_cast<std::size_t>(std::count(wanted.begin(), wanted.end(), true));
  const Tensors given = y_true.flatten();
  std::vector<Nest> parts;
  if (y_true.kind() == Nest::Kind::dict && !(size() == 1 && given.size() == 1)) {
    if (!is_container(structure_) || !match_structure(y_true, structure_, parts)) {
      parts = match_names(y_true);
    }
  } else if (given.size() == count && (count < size() || count == 1)) {
    auto next = given.begin();
    for (const bool is_wanted : wanted) parts.emplace_back(is_wanted ? *next++ : Tensor());
  } else if (given.size() == 1 && count > 1) {
    throw ValueError(fmt::format("{} outputs need targets, but `y` is one tensor.", count));
  } else {
    parts = match(y_true, "y");
  }

  Tensors targets(size());
  for (std::size_t i = 0; i < size(); ++i) {
    if (!wanted[i]) continue;
    if (parts[i].kind() != Nest::Kind::tensor) {
      throw ValueError(fmt::format("The data has no targets for {}: `y` is {}.", describe(i),
                                   to_string(y_true)));
    }
    targets[i] = parts[i].tensor();
  }
  return targets;
}

Tensors ModelOutputs::weights(const Nest& sample_weight) const {
  Tensors weights;
  for (const Nest& part : match(sample_weight, "sample_weight")) {
    weights.push_back(part.is_none() ? Tensor() : part.tensor());
  }
  return weights;
}

bool ModelOutputs::has_name(const std::string& name) const {
  return std::any_of(outputs_.begin(), outputs_.end(), [&](const Output& output) {
    return output.name == name || output.layer_name == name;
  });
}

std::string ModelOutputs::names() const {
  std::string text;
  for (const Output& output : outputs_) {
    if (!output.name.empty())
      text += fmt::format("{}\"{}\"", text.empty() ? "" : ", ", output.name);
  }
  return text.empty() ? "The outputs have no names." : fmt::format("The outputs are {}.", text);
}

}  // namespace tideflow
