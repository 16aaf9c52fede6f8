// Changing a variable, or a part of one. A partial update costs only what it writes, unless a
// tensor still holds the old value. A call that throws leaves the variable as it was.
#pragma once

#include <vector>

#include "tideflow/ops/indexing.h"
#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

/// `delta` has the variable's dtype, and its shape or none.
void assign_add(const Variable& variable, const Tensor& delta);
void assign_sub(const Variable& variable, const Tensor& delta);

/// Changes the rows that `gather(variable, indices)` reads. `updates` has the shape of that result,
/// or is a scalar. Repeated indices apply in order; one outside the rows throws IndexError.
void scatter_update(const Variable& variable, const Tensor& indices, const Tensor& updates);
void scatter_add(const Variable& variable, const Tensor& indices, const Tensor& updates);
void scatter_sub(const Variable& variable, const Tensor& indices, const Tensor& updates);

/// The same for the parts that `gather_nd(variable, indices)` reads.
void scatter_nd_update(const Variable& variable, const Tensor& indices, const Tensor& updates);
void scatter_nd_add(const Variable& variable, const Tensor& indices, const Tensor& updates);
void scatter_nd_sub(const Variable& variable, const Tensor& indices, const Tensor& updates);

/// NumPy's `variable[indices] = value`, where `value` broadcasts to the shape of that part:
/// `assign_at(v, {0, Slice{1, 3}}, 0)`.
void assign_at(const Variable& variable, const std::vector<Index>& indices, const Tensor& value);

}  // namespace tideflow
