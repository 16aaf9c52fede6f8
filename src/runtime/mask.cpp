#include "tideflow/runtime/mask.h"

#include <algorithm>

#include "runtime/nest_items.h"

namespace tideflow {
namespace {

/// Unlike in `flatten`, static values and None keep their places.
void list_leaves(const Nest& nest, std::vector<const Nest*>& leaves) {
  if (nest.kind() == Nest::Kind::tensor || nest.kind() == Nest::Kind::static_value) {
    leaves.push_back(&nest);
  }
  for (const Nest& item : nest.items()) list_leaves(item, leaves);
}

bool holds_mask(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor) return mask_of(nest.tensor()).defined();
  return std::any_of(nest.items().begin(), nest.items().end(), holds_mask);
}

Nest mask_of_each_leaf(const Nest& nest) {
  if (nest.kind() == Nest::Kind::static_value) return {};
  if (nest.kind() == Nest::Kind::tensor) return mask_of(nest.tensor());
  std::vector<Nest> items;
  for (const Nest& item : nest.items()) items.push_back(mask_of_each_leaf(item));
  return with_items(nest, std::move(items));
}

}  // namespace

Nest masks_of(const Nest& nest) { return holds_mask(nest) ? mask_of_each_leaf(nest) : Nest(); }

Nest with_masks(const Nest& nest, const Nest& masks) {
  if (masks.is_none()) return nest;
  std::vector<const Nest*> leaves;
  std::vector<const Nest*> given;
  list_leaves(nest, leaves);
  list_leaves(masks, given);
  Tensors tensors;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const bool has_mask = i < given.size() && given[i]->kind() == Nest::Kind::tensor;
    for (const Tensor& x : leaves[i]->flatten()) {
      tensors.push_back(has_mask ? with_mask(x, given[i]->tensor()) : x);
    }
  }
  return nest.with_tensors(tensors);
}

}  // namespace tideflow
