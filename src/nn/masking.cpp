#include "nn/masking.h"

#include <algorithm>

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Tensor with_trailing_axes(Tensor x, int rank) {
  while (x.rank() < rank) x = expand_dims(x, -1);
  return x;
}

Tensor mask_over(const Tensor& mask, const Tensor& x, std::string_view layer) {
  const int shared = std::min(mask.rank(), x.rank());
  if (!mask.shape().is_compatible_with(Ints(x.shape().begin(), x.shape().begin() + shared))) {
    fail<ShapeError>(layer, "the mask {} must have the leading sizes of the input {}.", mask.spec(),
                     x.spec());
  }
  Dims sizes = dims(mask);
  sizes.resize(x.rank(), 1);
  return reshape(cast(mask, boolean), sizes);
}

Tensor both_masks(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  return cast(a, boolean) & cast(b, boolean);
}

Tensor zeroed_unless(const Tensor& kept, const Tensor& x) {
  return kept.defined() ? where(with_trailing_axes(kept, x.rank()), x, 0) : x;
}

}  // namespace tideflow
