#include "data/nest_leaves.h"

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/apply.h"
#include "runtime/nest_items.h"

namespace tideflow::data {

std::vector<Nest> leaves_of(const Nest& nest) {
  std::vector<Nest> leaves;
  map_leaves(nest, [&](const Nest& leaf) { return leaves.emplace_back(leaf); });
  return leaves;
}

Nest map_leaves(const Nest& nest, const std::function<Nest(const Nest&)>& replace) {
  if (!is_container(nest)) return nest.is_none() ? nest : replace(nest);
  std::vector<Nest> items;
  items.reserve(nest.items().size());
  for (const Nest& item : nest.items()) items.push_back(map_leaves(item, replace));
  return with_items(nest, std::move(items));
}

Nest combine_tensors(std::string_view op, const Nest& first, const Nest& second,
                     const std::function<Tensor(const Tensor&, const Tensor&)>& combine) {
  const auto is_shared = [&](const std::string& key) { return second.find(key) != nullptr; };
  if (first.kind() != second.kind() || first.is_none() != second.is_none() ||
      first.items().size() != second.items().size() ||
      !std::all_of(first.keys().begin(), first.keys().end(), is_shared)) {
    fail<ValueError>(op, "expected the structure of {}, but got {}.", to_string(first),
                     to_string(second));
  }
  if (first.kind() == Nest::Kind::tensor) return combine(first.tensor(), second.tensor());
  if (!is_container(first)) return second;
  std::vector<Nest> items;
  items.reserve(first.items().size());
  for (std::size_t i = 0; i < first.items().size(); ++i) {
    const Nest& other = first.keys().empty() ? second.at(i) : second.at(first.keys()[i]);
    items.push_back(combine_tensors(op, first.at(i), other, combine));
  }
  return with_items(first, std::move(items));
}

}  // namespace tideflow::data
