#include "estimators/examples.h"

#include <algorithm>

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::estimators {

void require_table(std::string_view owner, const TensorSpec& table, std::int64_t features) {
  if (table.shape.rank() != 2) {
    fail<ShapeError>(owner, "it takes [count, features], but was given {}.", table);
  }
  if (features != kUnknown && table.shape[1] != features) {
    fail<ShapeError>(owner, "it has {} features, but was given {}.", features, table);
  }
}

void require_finite(std::string_view owner, std::string_view role, const Tensor& table) {
  const Tensor is_finite_row = reduce_all(is_finite(table), 1);
  if (reduce_all(is_finite_row).item<bool>()) return;
  fail<ValueError>(owner, "row {} of the {} holds a NaN or an infinity.",
                   argmin(cast(is_finite_row, int32)).item<std::int64_t>(), role);
}

void require_finite_rows(std::string_view owner, std::string_view role, const Tensor& table) {
  if (table.shape()[0] == 0) fail<ValueError>(owner, "there are no {}.", role);
  require_finite(owner, role, table);
}

Tensors row_blocks(const Tensor& table, std::int64_t rows) {
  Ints sizes;
  for (std::int64_t left = table.shape()[0]; left > 0; left -= rows) {
    sizes.push_back(std::min(left, rows));
  }
  return sizes.size() > 1 ? split(table, sizes) : Tensors{table};
}

}  // namespace tideflow::estimators
