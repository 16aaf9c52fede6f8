#include "tideflow/ops/norms.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/detach.h"
#include "ops/reduction_rules.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// The largest of some magnitudes, or zero if there are none.
Tensor largest(const Tensor& magnitudes, const Axes& axes) {
  return maximum(reduce_max(magnitudes, axes, true), 0);
}

Tensor vector_norm(const Tensor& x, double ord, const Ints& axes) {
  if (ord == 2) return euclidean_norm(x, axes);
  const Tensor magnitudes = abs(x);
  if (ord == 1) return reduce_sum(magnitudes, axes, true);
  if (std::isinf(ord)) return largest(magnitudes, axes);
  // Powers of numbers up to 1 cannot overflow. Zeros are kept from the powers, whose slope there
  // may be infinite.
  const auto power = [](const Tensor& base, double exponent) {
    return where(base == 0, 0, pow(base, exponent));
  };
  const Tensor peak = largest(detach(magnitudes), axes);
  const Tensor unit = where(is_finite(peak) & (peak > 0), peak, 1);
  return power(reduce_sum(power(magnitudes / unit, ord), axes, true), 1 / ord) * unit;
}

Tensor matrix_norm(const Tensor& x, double ord, std::int64_t rows, std::int64_t columns) {
  if (ord == 1) return largest(reduce_sum(abs(x), rows, true), columns);
  if (std::isinf(ord)) return largest(reduce_sum(abs(x), columns, true), rows);
  throw ValueError(fmt::format(
      "over two axes ord must be 1 or infinity, not {}. Leave it out for the Frobenius norm.",
      ord));
}

/// The elements that may differ from zero.
Tensor stored_values(const Tensor& x) {
  const std::optional<SparseRows> rows = x.sparse_rows();
  return rows ? rows->values : x;
}

void require_not_negative(const Tensor& clip_norm) {
  if (clip_norm.is_symbolic()) return;
  for (const double limit : clip_norm.to_vector<double>()) {
    if (limit < 0)
      throw ValueError(fmt::format("clip_norm must not be negative, but is {}.", limit));
  }
}

/// Multiplies by limit / norm where that is below 1. The ratio itself may be too small for a float,
/// so it is applied in two steps.
struct Shrinkage {
  Tensor divisor;
  Tensor factor;

  static Shrinkage of(const Tensor& norm, const Tensor& limit) {
    const Tensor exceeds = norm > limit;
    return {where(exceeds, norm, 1), where(exceeds, limit.adapted_to(norm.dtype()), 1)};
  }

  Tensor applied_densely(const Tensor& x) const { return x / divisor * factor; }

  /// For a scalar shrinkage.
  Tensor applied_to(const Tensor& x) const {
    const std::optional<SparseRows> rows = x.sparse_rows();
    if (!rows) return applied_densely(x);
    return make_sparse({rows->indices, applied_densely(rows->values)}, x.spec(),
                       [*this, x] { return applied_densely(x); });
  }
};

}  // namespace

Tensor norm(const Tensor& x, const NormOptions& options) {
  return composed("norm", [&] {
    require_floating(x.spec());
    const double ord = options.ord.value_or(2);
    if (std::isnan(ord) || ord <= 0) {
      throw ValueError(fmt::format("ord must be positive, but is {}.", ord));
    }
    const Ints axes = options.axis.resolve(x.rank());
    const Ints listed = options.axis.list().value_or(Ints());
    if (listed.size() > 2) {
      throw ValueError(fmt::format("takes one axis, two or all, but got {}.", to_string(listed)));
    }
    const Tensor kept = listed.size() == 2 && options.ord
                            ? matrix_norm(x, ord, listed[0], listed[1])
                            : vector_norm(x, ord, axes);
    return drop_axes(kept, axes, options.keepdims);
  });
}

Tensor l2_normalize(const Tensor& x, const Axes& axes, double epsilon) {
  return composed("l2_normalize", [&] {
    if (std::isnan(epsilon) || epsilon < 0) {
      throw ValueError(fmt::format("epsilon must not be negative, but is {}.", epsilon));
    }
    return x / maximum(euclidean_norm(x, axes.resolve(x.rank())), std::sqrt(epsilon));
  });
}

Tensor l2_loss(const Tensor& x) {
  return composed("l2_loss", [&] {
    require_floating(x.spec());
    return reduce_sum(square(x)) * 0.5;
  });
}

Tensor global_norm(const Tensors& tensors) {
  return composed("global_norm", [&] {
    Tensors norms;
    for (const Tensor& tensor : tensors) {
      if (tensor.defined()) norms.push_back(norm(stored_values(tensor)));
    }
    return norms.empty() ? scalar(0, float32) : norm(stack(norms));
  });
}

Tensor clip_by_norm(const Tensor& x, const Tensor& clip_norm, const Axes& axes) {
  return composed("clip_by_norm", [&] {
    require_not_negative(clip_norm);
    const Ints resolved = axes.resolve(x.rank());
    if (std::ssize(resolved) == x.rank() && clip_norm.rank() == 0) {
      return Shrinkage::of(norm(stored_values(x)), clip_norm).applied_to(x);
    }
    const Tensor clipped = Shrinkage::of(euclidean_norm(x, resolved), clip_norm).applied_densely(x);
    if (!clipped.shape().is_compatible_with(x.shape())) {
      throw ShapeError(
          fmt::format("clip_norm {} does not broadcast to {}.", clip_norm.spec(), x.spec()));
    }
    return clipped;
  });
}

ClippedTensors clip_by_global_norm(const Tensors& tensors, const Tensor& clip_norm,
                                   const Tensor& use_norm) {
  return composed("clip_by_global_norm", [&] {
    ClippedTensors clipped = {tensors, use_norm.defined() ? use_norm : global_norm(tensors)};
    if (clip_norm.rank() != 0 || clipped.global_norm.rank() != 0) {
      throw ShapeError(fmt::format("the norms must be scalars, but got {} and {}.",
                                   clip_norm.spec(), clipped.global_norm.spec()));
    }
    require_not_negative(clip_norm);
    const auto first = std::find_if(tensors.begin(), tensors.end(),
                                    [](const Tensor& tensor) { return tensor.defined(); });
    if (first == tensors.end()) return clipped;

    const Tensor total = clipped.global_norm = clipped.global_norm.adapted_to(first->dtype());
    Shrinkage shrinkage = Shrinkage::of(total, clip_norm);
    // Dividing by an infinite norm would hide the fault behind zeros.
    shrinkage.factor = where(is_finite(total), shrinkage.factor, std::nan(""));
    for (Tensor& tensor : clipped.tensors) {
      if (tensor.defined()) tensor = shrinkage.applied_to(tensor);
    }
    return clipped;
  });
}

}  // namespace tideflow
