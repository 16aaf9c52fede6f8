// Tables of examples, [count, features].
#pragma once

#include <cstdint>
#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow::estimators {

/// Throws ShapeError unless it is a matrix with that many columns, which `kUnknown` leaves open.
void require_table(std::string_view owner, const TensorSpec& table, std::int64_t features);
/// Throws ValueError naming the first row that is not finite.
void require_finite(std::string_view owner, std::string_view role, const Tensor& table);
/// The same, and also if there are no rows.
void require_finite_rows(std::string_view owner, std::string_view role, const Tensor& table);

/// Consecutive parts of at most `rows` rows, which bound what is computed at once.
Tensors row_blocks(const Tensor& table, std::int64_t rows = 4096);

}  // namespace tideflow::estimators
