#include "ops/definition.h"

#include <limits>

namespace tideflow {

void require_floating(const TensorSpec& spec) {
  if (is_floating(spec.dtype)) return;
  throw DTypeError(fmt::format("needs float32 or float64, but got {}. Cast it first.", spec));
}

void require_numeric(const TensorSpec& spec) {
  if (is_numeric(spec.dtype)) return;
  throw DTypeError(fmt::format("needs numbers, but got {}.", spec));
}

void require_index_dtype(const TensorSpec& spec, std::string_view role) {
  if (spec.dtype == int32 || spec.dtype == int64) return;
  throw DTypeError(fmt::format("{} must be int32 or int64, but got {}.", role, spec));
}

void require_sound_use(bool is_sound) {
  if (!is_sound) throw ValueError("its inputs and its attributes do not fit each other.");
}

Specs infer_check(const Signature& use) {
  require_sound_use(use.dtype(0) == boolean && use.shape(0).size() != 0);
  return {};
}

void require_same_dtype(const TensorSpec& a, const TensorSpec& b) {
  if (a.dtype == b.dtype) return;
  throw DTypeError(fmt::format("{} and {} have different dtypes. Cast one of them.", a, b));
}

void require_scalar(const TensorSpec& spec, std::string_view role) {
  if (spec.shape.rank() == 0) return;
  throw ShapeError(fmt::format("{} must be a scalar, but got {}.", role, spec));
}

void require_matrices(const TensorSpec& spec) {
  if (spec.shape.rank() >= 2) return;
  throw ShapeError(fmt::format("needs a matrix or a batch of them, but got {}.", spec));
}

void require_square_matrices(const TensorSpec& spec) {
  require_matrices(spec);
  if (may_equal(spec.shape[-2], spec.shape[-1])) return;
  throw ShapeError(fmt::format("needs square matrices, but got {}.", spec));
}

bool is_literal_number(const Tensor& x, double number) {
  if (!x.is_literal() || x.rank() != 0 || !is_numeric(x.dtype())) return false;
  // A watched literal does not adapt.
  const Tensor exact = x.adapted_to(float64);
  return !exact.is_literal() && exact.item<double>() == number;
}

double machine_epsilon(DType dtype) {
  return dtype == float32 ? std::numeric_limits<float>::epsilon()
                          : std::numeric_limits<double>::epsilon();
}

double largest_finite(DType dtype) {
  return dtype == float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

}  // namespace tideflow
