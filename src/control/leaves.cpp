#include "control/leaves.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "runtime/apply.h"
#include "runtime/nest_items.h"
#include "tideflow/control/tensor_array.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// Whether they match, but for what is inside them.
bool are_alike(const Nest& first, const Nest& second) {
  if (first.kind() != second.kind()) return false;
  if (TensorArray::is_array(first)) return TensorArray::is_array(second);
  if (!is_container(first)) return first.has_structure_of(second);
  return first.items().size() == second.items().size() &&
         std::all_of(first.keys().begin(), first.keys().end(),
                     [&](const std::string& key) { return second.find(key) != nullptr; });
}

Nest zip_from(const Nest& first, const Nest& second, const Pairing& pairing, const LeafRule& rule,
              const std::string& path) {
  const std::string name =
      path.empty() ? fmt::format("the {}", pairing.name) : fmt::format("{} {}", pairing.name, path);
  if (!are_alike(first, second)) {
    fail<ValueError>(pairing.op, "{}. Their structures must match.",
                     pairing.describe(name, to_string(first), to_string(second)));
  }
  if (first.kind() == Nest::Kind::tensor || TensorArray::is_array(first)) {
    return rule(first, second, name);
  }
  if (!is_container(first)) return first;

  std::vector<Nest> items;
  for (const Nest& item : first.items()) {
    const std::size_t i = items.size();
    const bool is_dict = first.kind() == Nest::Kind::dict;
    std::string step = is_dict ? fmt::format("[\"{}\"]", first.keys()[i]) : fmt::format("[{}]", i);
    if (path.empty() && i < pairing.item_names.size()) step = '"' + pairing.item_names[i] + '"';
    const Nest& other = is_dict ? second.at(first.keys()[i]) : second.at(i);
    items.push_back(zip_from(item, other, pairing, rule, path + step));
  }
  return with_items(first, std::move(items));
}

}  // namespace

Nest with_numbers_as_tensors(const Nest& nest) {
  if (is_container(nest)) {
    std::vector<Nest> items;
    for (const Nest& item : nest.items()) items.push_back(with_numbers_as_tensors(item));
    return with_items(nest, std::move(items));
  }
  const auto convert = [&]<class T>(const T& value) -> Nest {
    if constexpr (std::is_arithmetic_v<T>) {
      return Tensor(value);
    } else if constexpr (std::is_same_v<T, Variable>) {
      return value.value();
    } else {
      return nest;
    }
  };
  return std::visit(convert, nest.static_value());
}

std::string Pairing::describe(const std::string& place, const std::string& first,
                              const std::string& second) const {
  return fmt::format("{} {} {}, but {} {}", place, first_verb, first, second_verb, second);
}

Nest zip_leaves(const Nest& first, const Nest& second, const Pairing& pairing,
                const LeafRule& rule) {
  return zip_from(first, second, pairing, rule, "");
}

Tensor as_predicate(const Tensor& predicate, std::string_view op) {
  if (predicate.dtype() != boolean) {
    fail<DTypeError>(op, "a condition must be bool, but got {}.", predicate.spec());
  }
  const auto is_one = [](std::int64_t size) { return size == 1 || size == kUnknown; };
  if (!std::all_of(predicate.shape().begin(), predicate.shape().end(), is_one)) {
    fail<ShapeError>(op, "a condition must be one bool, but got {}. Use reduce_any or reduce_all.",
                     predicate.spec());
  }
  return predicate.rank() == 0 ? predicate : reshape(predicate, {});
}

}  // namespace tideflow
