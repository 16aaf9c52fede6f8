#include "tideflow/runtime/nest.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "core/format.h"
#include "runtime/nest_items.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

bool equal(const Nest::Static& a, const Nest::Static& b) {
  const auto equals_b = [&]<class T>(const T& left) {
    const T& right = std::get<T>(b);
    if constexpr (std::is_same_v<T, Variable>) {
      return left.is(right);
    } else if constexpr (std::is_same_v<T, Nest::Host>) {
      return left == right || (left && right && left->equals(*right));
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<std::uint64_t>(left) == std::bit_cast<std::uint64_t>(right);
    } else {
      return left == right;
    }
  };
  return a.index() == b.index() && std::visit(equals_b, a);
}

/// The tensors inside a static leaf.
Tensors tensors_in(const Nest::Static& value) {
  const auto* host = std::get_if<Nest::Host>(&value);
  return host != nullptr && *host ? (*host)->tensors() : Tensors();
}

struct Describe {
  std::string operator()(std::monostate /*none*/) const { return "None"; }
  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  std::string operator()(const Variable& variable) const {
    return fmt::format("variable \"{}\"", variable.name());
  }
  std::string operator()(const Nest::Host& host) const { return host ? host->describe() : "None"; }
  template <class T>
  std::string operator()(T number) const {
    return fmt::format("{}", number);
  }
};

}  // namespace

Nest::Nest(Tensor tensor)
    : kind_(tensor.defined() ? Kind::tensor : Kind::static_value), tensor_(std::move(tensor)) {}

Nest::Nest(const Tensors& tensors) : kind_(Kind::list), items_(tensors.begin(), tensors.end()) {}

Nest Nest::of(Static value) {
  Nest nest;
  nest.static_ = std::move(value);
  return nest;
}

Nest Nest::list(std::vector<Nest> items, Host type) {
  Nest nest;
  nest.kind_ = Kind::list;
  nest.items_ = std::move(items);
  if (type) nest.static_ = std::move(type);
  return nest;
}

Nest Nest::dict(std::vector<std::pair<std::string, Nest>> entries, Host type) {
  Nest nest = list({}, std::move(type));
  nest.kind_ = Kind::dict;
  nest.keys_.reserve(entries.size());
  nest.items_.reserve(entries.size());
  for (auto& [key, item] : entries) {
    if (nest.find(key) != nullptr) throw ValueError(fmt::format("The key \"{}\" repeats.", key));
    nest.keys_.push_back(std::move(key));
    nest.items_.push_back(std::move(item));
  }
  return nest;
}

bool Nest::is_none() const {
  return kind_ == Kind::static_value && std::holds_alternative<std::monostate>(static_);
}

const Tensor& Nest::tensor() const {
  if (kind_ == Kind::tensor) return tensor_;
  throw ValueError(fmt::format("Expected one tensor, but got {}.", to_string(*this)));
}

const Nest& Nest::at(std::size_t index) const {
  if (index < items_.size()) return items_[index];
  throw ValueError(fmt::format("There is no item {} in {}.", index, to_string(*this)));
}

const Nest& Nest::at(std::string_view key) const {
  if (const Nest* item = find(key)) return *item;
  throw ValueError(fmt::format("There is no key \"{}\" in {}.", key, to_string(*this)));
}

const Nest* Nest::find(std::string_view key) const {
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  return found == keys_.end() ? nullptr : &items_[found - keys_.begin()];
}

Tensors Nest::flatten() const {
  Tensors tensors;
  flatten_into(tensors);
  return tensors;
}

void Nest::flatten_into(Tensors& tensors) const {
  if (kind_ == Kind::tensor) tensors.push_back(tensor_);
  for (Tensor& part : tensors_in(static_)) tensors.push_back(std::move(part));
  for (const Nest& item : items_) item.flatten_into(tensors);
}

Nest Nest::map(const std::function<Tensor(const Tensor&)>& replace) const {
  if (kind_ == Kind::tensor) return replace(tensor_);
  if (Tensors parts = tensors_in(static_); !parts.empty()) {
    for (Tensor& part : parts) part = replace(part);
    return of(std::get<Host>(static_)->with_tensors(parts));
  }
  Nest nest;
  nest.kind_ = kind_;
  nest.static_ = static_;
  nest.keys_ = keys_;
  nest.items_.reserve(items_.size());
  for (const Nest& item : items_) nest.items_.push_back(item.map(replace));
  return nest;
}

Nest Nest::with_tensors(std::span<const Tensor> tensors) const {
  std::size_t count = 0;
  Nest nest =
      map([&](const Tensor& old) { return count++ < tensors.size() ? tensors[count - 1] : old; });
  if (count == tensors.size()) return nest;
  throw ValueError(
      fmt::format("{} holds {} tensors, not {}.", to_string(*this), count, tensors.size()));
}

bool Nest::has_structure_of(const Nest& other) const {
  return kind_ == other.kind_ && keys_ == other.keys_ && equal(static_, other.static_) &&
         std::equal(items_.begin(), items_.end(), other.items_.begin(), other.items_.end(),
                    std::mem_fn(&Nest::has_structure_of));
}

Nest with_items(const Nest& container, std::vector<Nest> items) {
  const auto* host = std::get_if<Nest::Host>(&container.static_value());
  const Nest::Host type = host != nullptr ? *host : nullptr;
  if (container.kind() == Nest::Kind::list) return Nest::list(std::move(items), type);
  std::vector<std::pair<std::string, Nest>> entries;
  entries.reserve(items.size());
  for (Nest& item : items) entries.emplace_back(container.keys()[entries.size()], std::move(item));
  return Nest::dict(std::move(entries), type);
}

std::string to_string(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor) return to_string(nest.tensor().spec());
  if (nest.kind() == Nest::Kind::static_value) return std::visit(Describe(), nest.static_value());
  const bool is_dict = nest.kind() == Nest::Kind::dict;
  std::string text;
  for (std::size_t i = 0; i < nest.items().size(); ++i) {
    text += (i > 0 ? ", " : "") + (is_dict ? nest.keys()[i] + ": " : "") + to_string(nest.at(i));
  }
  return is_dict ? "{" + text + "}" : "[" + text + "]";
}

}  // namespace tideflow
