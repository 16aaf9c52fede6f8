#include "tideflow/runtime/mask.h"

#include <algorithm>

namespace tideflow {
namespace {

/// Like `flatten`, but None keeps its place.
void list_masks(const Nest& masks, Tensors& list) {
  if (masks.is_none()) list.emplace_back();
  if (masks.kind() == Nest::Kind::tensor) list.push_back(masks.tensor());
  for (const Nest& item : masks.items()) list_masks(item, list);
}

}  // namespace

Nest masks_of(const Nest& nest) {
  const Tensors tensors = nest.flatten();
  const bool has_any = std::any_of(tensors.begin(), tensors.end(),
                                   [](const Tensor& x) { return mask_of(x).defined(); });
  return has_any ? nest.map(mask_of) : Nest();
}

Nest with_masks(const Nest& nest, const Nest& masks) {
  if (masks.is_none()) return nest;
  Tensors list;
  list_masks(masks, list);
  auto next = list.begin();
  return nest.map([&](const Tensor& x) {
    const Tensor mask = next != list.end() ? *next++ : Tensor();
    return mask.defined() ? with_mask(x, mask) : x;
  });
}

}  // namespace tideflow
