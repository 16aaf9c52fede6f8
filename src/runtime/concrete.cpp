#include "runtime/concrete.h"

#include <algorithm>
#include <utility>

#include "runtime/tensor_impl.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {

Tensors followed_by_masks(Tensors tensors, const Nest& nest) {
  for (Tensor& mask : masks_of(nest).flatten()) tensors.push_back(std::move(mask));
  return tensors;
}

Nest with_tensors_and_masks(const Nest& like, std::span<const Tensor> tensors) {
  const Nest masks = masks_of(like);
  const std::size_t count = tensors.size() - masks.flatten().size();
  return with_masks(like.with_tensors(tensors.first(count)),
                    masks.with_tensors(tensors.subspan(count)));
}

Traced finish_with_masks(Trace& trace, Nest& results) {
  // An array may make its tensor when it is asked, which it cannot do after the trace.
  const Tensors flat = results.flatten();
  results = results.with_tensors(flat);
  return trace.finish(followed_by_masks(flat, results));
}

Tensor blank_of(TensorSpec spec) { return make_symbol(std::move(spec), next_id(), 0); }

Nest blanks_like(const Nest& nest) {
  Tensors blanks = followed_by_masks(nest.flatten(), nest);
  for (Tensor& tensor : blanks) tensor = blank_of(tensor.spec());
  return with_tensors_and_masks(nest, blanks);
}

bool is_plain(const Nest& nest) {
  if (nest.kind() != Nest::Kind::static_value) return std::ranges::all_of(nest.items(), is_plain);
  return !std::holds_alternative<Nest::Host>(nest.static_value()) &&
         !std::holds_alternative<Variable>(nest.static_value());
}

}  // namespace tideflow
