#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/ref.h"

namespace tideflow {

/// Passes on what `compile` was given, but refuses a local object. That is usually declared after
/// its model, and so would end while the model still holds it.
template <class T>
T&& owned_by_model(T&& given) {
  static_assert(
      !std::is_lvalue_reference_v<T> || !std::derived_from<std::remove_cvref_t<T>, Counted>,
      "Give `compile` a temporary, or keep the object in a tf::Ref and give it that.");
  return std::forward<T>(given);
}

/// What `compile` takes for a model's outputs: nothing, one choice, or lists and dicts of them.
///
///     .loss = "mse"
///     .loss = {"mse", tf::losses::Huber()}
///     .loss = tf::Losses::named({{"price", "mse"}, {"kind", "crossentropy"}})
template <class Choice>
class PerOutput {
 public:
  PerOutput() = default;
  template <class T>
    requires(!std::same_as<std::remove_cvref_t<T>, PerOutput>) && std::constructible_from<Choice, T>
  PerOutput(T&& choice) : structure_(Nest::of(std::int64_t{0})) {
    choices_.emplace_back(owned_by_model(std::forward<T>(choice)));
  }
  PerOutput(std::initializer_list<PerOutput> parts) : PerOutput(listed(parts)) {}

  static PerOutput listed(const std::vector<PerOutput>& parts) {
    PerOutput whole;
    std::vector<Nest> items;
    items.reserve(parts.size());
    for (const PerOutput& part : parts) items.push_back(whole.absorb(part, part.structure_));
    whole.structure_ = Nest::list(std::move(items));
    return whole;
  }
  static PerOutput named(const std::vector<std::pair<std::string, PerOutput>>& parts) {
    PerOutput whole;
    std::vector<std::pair<std::string, Nest>> entries;
    entries.reserve(parts.size());
    for (const auto& [name, part] : parts) {
      entries.emplace_back(name, whole.absorb(part, part.structure_));
    }
    whole.structure_ = Nest::dict(std::move(entries));
    return whole;
  }

  bool empty() const { return choices_.empty(); }
  const std::vector<Choice>& choices() const { return choices_; }
  /// The lists and dicts, whose leaves are None or positions among `choices()`.
  const Nest& structure() const { return structure_; }
  /// For a leaf of `structure()` that is not None.
  const Choice& at(const Nest& leaf) const {
    return choices_[static_cast<std::size_t>(std::get<std::int64_t>(leaf.static_value()))];
  }

 private:
  /// Copies the choices below `node` of `part`, and returns `node` with their new positions.
  Nest absorb(const PerOutput& part, const Nest& node) {
    if (node.is_none()) return node;
    if (node.kind() == Nest::Kind::static_value) {
      choices_.push_back(part.at(node));
      return Nest::of(static_cast<std::int64_t>(choices_.size() - 1));
    }
    std::vector<Nest> items;
    std::vector<std::pair<std::string, Nest>> entries;
    if (node.kind() == Nest::Kind::list) {
      for (const Nest& item : node.items()) items.push_back(absorb(part, item));
      return Nest::list(std::move(items));
    }
    for (const std::string& key : node.keys())
      entries.emplace_back(key, absorb(part, node.at(key)));
    return Nest::dict(std::move(entries));
  }

  Nest structure_;
  std::vector<Choice> choices_;
};

}  // namespace tideflow
