#include "ops/definition.h"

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

}  // namespace tideflow
