#include "control/leaf_parts.h"

#include "control/ragged_array.h"
#include "ops/rows.h"
#include "tideflow/ops/creation.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {

Tensors parts_of(const Nest& leaf) {
  Tensors parts = leaf.flatten();
  if (TensorArray::is_array(leaf)) return parts;
  if (const Tensor mask = mask_of(parts[0]); mask.defined()) parts.push_back(mask);
  return parts;
}

Nest with_parts(const Nest& leaf, const Tensors& parts) {
  if (!TensorArray::is_array(leaf))
    return parts.size() > 1 ? with_mask(parts[0], parts[1]) : parts[0];
  return as_array(TensorArray::from_nest(leaf).state().made_of(parts)).to_nest();
}

bool is_shapeless(const Nest& leaf) {
  return TensorArray::is_array(leaf) && !TensorArray::from_nest(leaf).state().is_shaped;
}

bool knows_more(const Nest& leaf, const Nest& other) {
  return (is_shapeless(other) && !is_shapeless(leaf)) ||
         parts_of(leaf).size() > parts_of(other).size();
}

Nest raised_to(const Nest& leaf, const Nest& model, const std::function<Dims()>& model_row) {
  if (!knows_more(model, leaf)) return leaf;
  const Tensors wanted = parts_of(model);
  if (!TensorArray::is_array(leaf)) {
    Dims leading = dims(leaf);
    leading.resize(wanted[1].rank(), 1);
    return with_mask(leaf, ones(leading, boolean));
  }
  const TensorArray array = TensorArray::from_nest(leaf);
  const Dims row = model_row ? model_row() : row_dims(wanted[0]);
  const bool is_ragged = wanted.size() > 1;
  return as_array(is_ragged ? as_ragged(array.state(), row) : array.state().as_shaped(row))
      .to_nest();
}

}  // namespace tideflow
