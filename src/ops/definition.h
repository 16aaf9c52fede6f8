// What the definitions of ops share.
#pragma once

#include <cstdint>

#include "core/format.h"
#include "graph/op.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/backward.h"
#include "tideflow/core/error.h"

namespace tideflow {

using graph::Effect;
using graph::kDynamic;
using graph::OpDef;
using graph::OpKind;
using graph::Signature;
using graph::Specs;

/// Checks for shape rules. Each throws DTypeError.
void require_floating(const TensorSpec& spec);
void require_numeric(const TensorSpec& spec);
/// int32 or int64. `role` is what the user calls the tensor: "indices", "labels".
void require_index_dtype(const TensorSpec& spec, std::string_view role);
void require_same_dtype(const TensorSpec& a, const TensorSpec& b);

/// These throw ShapeError. Matrices lie in the last two axes.
void require_scalar(const TensorSpec& spec, std::string_view role);
void require_matrices(const TensorSpec& spec);
void require_square_matrices(const TensorSpec& spec);

/// Whether `x` is this plain number, so that an op may take a short cut. One that a tape watches is
/// not, because it needs its gradient.
bool is_literal_number(const Tensor& x, double number);

/// Of a floating dtype: the gap between 1 and the next number, and the highest below infinity.
double machine_epsilon(DType dtype);
double largest_finite(DType dtype);

/// For an op that only the library calls, and so only a damaged file can misuse. Throws ValueError.
void require_sound_use(bool is_sound);
/// The shape rule of such an op that takes one condition, and gives nothing.
Specs infer_check(const Signature& use);

/// Whether two sizes could be equal once both are known.
constexpr bool may_equal(std::int64_t a, std::int64_t b) {
  return a == b || a == kUnknown || b == kUnknown;
}
/// The better known of two sizes that may be equal.
constexpr std::int64_t merge_sizes(std::int64_t a, std::int64_t b) { return a == kUnknown ? b : a; }

}  // namespace tideflow
