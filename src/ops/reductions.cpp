#include "tideflow/ops/reductions.h"

#include <algorithm>
#include <numeric>

#include "ops/detach.h"
#include "ops/gradient_ops.h"
#include "ops/reduction_rules.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

Tensor sum_over(const Tensor& x, const Ints& axes) {
  require_numeric(x.spec());
  Dims shape = dims(x);
  for (const std::int64_t axis : axes) shape[normalize_axis(axis, x.rank())] = 1;
  return sum_to(x, shape);
}

Dim count_over(const Tensor& x, const Ints& axes) {
  Dims sizes;
  for (const std::int64_t axis : axes) sizes.push_back(dim(x, axis));
  return element_count(sizes);
}

Tensor as_float(const Dim& count, DType dtype) {
  return count.is_known() ? scalar(static_cast<double>(count.value()), dtype)
                          : cast(count.tensor(), dtype);
}

Tensor mean_over(const Tensor& x, const Ints& axes) {
  require_numeric(x.spec());
  const Dim count = count_over(x, axes);
  if (is_floating(x.dtype())) return sum_over(x, axes) / as_float(count, x.dtype());
  // The sum of narrow integers may overflow where their mean does not.
  const Tensor sum = sum_over(cast(x, int64), axes);
  const Tensor divisor = cast(max_dim(count, 1).tensor(), int64);
  const Tensor rounds_up = (sum < 0) & (sum % divisor != 0);
  return cast(floordiv(sum, divisor) + cast(rounds_up, int64), x.dtype());
}

/// Reduces one axis at a time, since the product of all the other elements is then the product of
/// those before and of those after. Dividing the total by each element would fail at zeros.
const OpDef kProd = {
    .name = "reduce_prod",
    .infer = [](const Signature& s) -> Specs {
      require_numeric(s.input(0));
      return {reduced_spec(s.input(0), {s.attrs.integer("axis")})};
    },
    .gradient = [](const Backward& b) -> Gradients {
      const std::int64_t axis = b.attrs().integer("axis");
      const Tensor before = cumprod(b.input(0), axis, {.exclusive = true});
      const Tensor after = cumprod(b.input(0), axis, {.exclusive = true, .reverse = true});
      return {multiply_no_nan(before * after, b.upstream())};
    },
};

/// Of bools, the maximum is `any` and the minimum is `all`.
Specs infer_extreme(const Signature& s) {
  if (s.dtype(0) != boolean) require_numeric(s.input(0));
  return {reduced_spec(s.input(0), s.attrs.ints("axes"))};
}

Gradients share_among_ties(const Backward& b) {
  const Tensor ties = cast(b.input(0) == b.output(), b.output().dtype());
  return {multiply_no_nan(ties / sum_over(ties, b.attrs().ints("axes")), b.upstream())};
}

const OpDef kMax = {.name = "reduce_max", .infer = infer_extreme, .gradient = share_among_ties};
const OpDef kMin = {.name = "reduce_min", .infer = infer_extreme, .gradient = share_among_ties};

template <const OpDef& kOp>
Tensor extreme_over(const Tensor& x, const Ints& axes) {
  require_numeric(x.spec());
  return apply(kOp, {x}, {{"axes", axes}});
}

template <const OpDef& kOp>
Tensor logical_over(const Tensor& x, const Ints& axes) {
  if (x.dtype() != boolean) {
    throw DTypeError(fmt::format("needs bools, but got {}. Compare or cast it first.", x.spec()));
  }
  return apply(kOp, {x}, {{"axes", axes}});
}

Tensor product_over(const Tensor& x, const Ints& axes) {
  require_numeric(x.spec());
  Tensor product = x;
  for (const std::int64_t axis : axes) product = apply(kProd, {product}, {{"axis", axis}});
  return product;
}

Tensor logsumexp_over(const Tensor& x, const Ints& axes) {
  require_floating(x.spec());
  const Tensor peak = extreme_over<kMax>(detach(x), axes);
  const Tensor shift = where(is_finite(peak), peak, 0);
  return log(sum_over(exp(x - shift), axes)) + shift;
}

Tensor variance_over(const Tensor& x, const Ints& axes) {
  require_floating(x.spec());
  return mean_over(square(x - mean_over(x, axes)), axes);
}

Tensor std_over(const Tensor& x, const Ints& axes) {
  require_floating(x.spec());
  return euclidean_norm(x - mean_over(x, axes), axes) /
         sqrt(as_float(count_over(x, axes), x.dtype()));
}

Tensor reduce(std::string_view name, Tensor (*over)(const Tensor&, const Ints&), const Tensor& x,
              const Axes& axes, bool keepdims) {
  return composed(name, [&] {
    const Ints resolved = axes.resolve(x.rank());
    return drop_axes(over(x, resolved), resolved, keepdims);
  });
}

Specs infer_position(const Signature& s) {
  if (s.dtype(0) != boolean) require_numeric(s.input(0));
  Ints sizes = s.shape(0).sizes();
  const int axis = normalize_axis(s.attrs.integer("axis"), s.shape(0).rank());
  if (sizes[axis] == 0) {
    throw ShapeError(
        fmt::format("axis {} of {} is empty, so it has no position to give.", axis, s.input(0)));
  }
  require_position_dtype(s.attrs.dtype("dtype"), sizes[axis]);
  sizes.erase(sizes.begin() + axis);
  return {{sizes, s.attrs.dtype("dtype")}};
}

const OpDef kArgmax = {.name = "argmax", .infer = infer_position};
const OpDef kArgmin = {.name = "argmin", .infer = infer_position};

}  // namespace

Ints Axes::resolve(int rank) const {
  Ints axes = list_.value_or(Ints(rank));
  if (!list_) std::iota(axes.begin(), axes.end(), 0);
  for (std::int64_t& axis : axes) axis = normalize_axis(axis, rank);
  std::sort(axes.begin(), axes.end());
  if (const auto twice = std::adjacent_find(axes.begin(), axes.end()); twice != axes.end()) {
    throw ShapeError(fmt::format("axis {} is listed twice.", *twice));
  }
  return axes;
}

Tensor reduce_sum(const Tensor& x, const Axes& axes, bool keepdims) {
  if (axes.is_all() && !keepdims && executing_eagerly()) {
    // One op instead of a sum and a reshape, which only a trace gets for free.
    return composed("reduce_sum", [&] {
      require_numeric(x.spec());
      return sum_to(x, {});
    });
  }
  return reduce("reduce_sum", sum_over, x, axes, keepdims);
}

Tensor reduce_mean(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_mean", mean_over, x, axes, keepdims);
}

Tensor reduce_prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_prod", product_over, x, axes, keepdims);
}

Tensor reduce_max(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_max", extreme_over<kMax>, x, axes, keepdims);
}

Tensor reduce_min(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_min", extreme_over<kMin>, x, axes, keepdims);
}

Tensor reduce_any(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_any", logical_over<kMax>, x, axes, keepdims);
}

Tensor reduce_all(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_all", logical_over<kMin>, x, axes, keepdims);
}

Tensor reduce_logsumexp(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_logsumexp", logsumexp_over, x, axes, keepdims);
}

Tensor reduce_variance(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_variance", variance_over, x, axes, keepdims);
}

Tensor reduce_std(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("reduce_std", std_over, x, axes, keepdims);
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, bool keepdims, DType dtype) {
  return composed("count_nonzero", [&] {
    const Tensor nonzero = cast(x != zeros({}, x.dtype()), int64);
    return cast(reduce_sum(nonzero, axes, keepdims), dtype);
  });
}

Tensor argmax(const Tensor& x, std::int64_t axis, DType output_type) {
  return apply(kArgmax, {x}, {{"axis", axis}, {"dtype", output_type}});
}

Tensor argmin(const Tensor& x, std::int64_t axis, DType output_type) {
  return apply(kArgmin, {x}, {{"axis", axis}, {"dtype", output_type}});
}

graph::SavedOps reductions_ops() {
  return {{&kProd, 1}, {&kMax, 1}, {&kMin, 1}, {&kArgmax, 1}, {&kArgmin, 1}};
}

}  // namespace tideflow
