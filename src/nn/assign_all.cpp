#include "nn/assign_all.h"

#include <utility>

#include "runtime/apply.h"
#include "tideflow/ops/math.h"

namespace tideflow {

void assign_all(const Variables& all, const Tensors& values) {
  Tensors fitted;
  for (std::size_t i = 0; i < all.size(); ++i) {
    Tensor value = values[i].adapted_to(all[i].dtype());
    if (is_floating(value.dtype()) && is_floating(all[i].dtype())) {
      value = cast(value, all[i].dtype());
    }
    if (value.spec() != all[i].spec()) {
      fail<ShapeError>("set_weights", "value {} is {}, but the weight \"{}\" is {}.", i,
                       values[i].spec(), all[i].name(), all[i].spec());
    }
    fitted.push_back(std::move(value));
  }
  for (std::size_t i = 0; i < all.size(); ++i) all[i].assign(fitted[i]);
}

}  // namespace tideflow
