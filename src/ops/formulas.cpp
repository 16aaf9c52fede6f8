#include "tideflow/ops/formulas.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/definition.h"
#include "ops/detach.h"
#include "ops/rows.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/matrices.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/statistics.h"

namespace tideflow {
namespace {

// Stirling's series is right to float64's precision from here up, and Γ(x + 1) = xΓ(x) gets there.
constexpr int kStirlingShift = 12;
/// The Bernoulli numbers B2, B4 and so on.
constexpr std::array kBernoulli = {1.0 / 6,   -1.0 / 30, 1.0 / 42,
                                   -1.0 / 30, 5.0 / 66,  -691.0 / 2730};

/// The sum over k from 1 of `B(2k) * weight(2k) / z^2k`.
Tensor bernoulli_series(const Tensor& z, double (*weight)(double)) {
  const Tensor step = reciprocal(square(z));
  Tensor sum = zeros_like(z);
  for (std::size_t k = kBernoulli.size(); k > 0; --k) {
    sum = (sum + kBernoulli[k - 1] * weight(2.0 * static_cast<double>(k))) * step;
  }
  return sum;
}

Tensor lgamma_of_positive(const Tensor& x) {
  const Tensor z = x + kStirlingShift;
  Tensor sum = (z - 0.5) * log(z) - z + std::log(2 * std::numbers::pi) / 2 +
               z * bernoulli_series(z, [](double n) { return 1 / (n * (n - 1)); });
  for (int i = 0; i < kStirlingShift; ++i) sum -= log(x + i);
  return sum;
}

Tensor digamma_of_positive(const Tensor& x) {
  const Tensor z = x + kStirlingShift;
  Tensor sum = log(z) - 0.5 / z - bernoulli_series(z, [](double n) { return 1 / n; });
  for (int i = 0; i < kStirlingShift; ++i) sum -= reciprocal(x + i);
  return sum;
}

/// Computes in float64. Below zero the result is `reflect(angle, at_positive(1 - x))`, where the
/// angle is π times x's distance from the nearest integer.
template <class Reflect>
Tensor on_both_sides(const Tensor& given, Tensor (*at_positive)(const Tensor&),
                     const Reflect& reflect) {
  require_floating(given.spec());
  const Tensor x = cast(given, float64);
  const Tensor direct = at_positive(where(x < 0, 1 - x, x));
  return cast(where(x < 0, reflect((x - round(x)) * std::numbers::pi, direct), direct),
              given.dtype());
}

}  // namespace

Tensor reciprocal_no_nan(const Tensor& x) {
  return composed("reciprocal_no_nan", [&] { return divide_no_nan(ones_like(x), x); });
}

Tensor xdivy(const Tensor& x, const Tensor& y) {
  return composed("xdivy", [&] { return where(x == 0, 0, x / y); });
}

Tensor xlog1py(const Tensor& x, const Tensor& y) {
  return composed("xlog1py", [&] {
    const Tensors operands = adapt_literals({x, y});
    return where(x == 0, 0, operands[0] * log1p(operands[1]));
  });
}

Tensor truncatediv(const Tensor& x, const Tensor& y) {
  return composed("truncatediv", [&] {
    const Tensor down = floordiv(x, y);
    return where((down < 0) & (x % y != 0), down + 1, down);
  });
}

Tensor truncatemod(const Tensor& x, const Tensor& y) {
  return composed("truncatemod", [&] {
    const Tensor rest = x % y;
    return where(((x < 0) != (y < 0)) & (rest != 0), rest - y, rest);
  });
}

Tensor saturate_cast(const Tensor& x, DType dtype) {
  return composed("saturate_cast", [&] {
    using Int32 = std::numeric_limits<std::int32_t>;
    // From floats, `cast` saturates by itself.
    if (!is_integer(x.dtype()) || (dtype != uint8 && dtype != int32)) return cast(x, dtype);
    const bool is_byte = dtype == uint8;
    return cast(
        clip_by_value(cast(x, int64), is_byte ? 0 : Int32::min(), is_byte ? 255 : Int32::max()),
        dtype);
  });
}

Tensor isclose(const Tensor& x, const Tensor& y, const Tensor& rtol, const Tensor& atol) {
  return composed("isclose", [&] {
    const Tensors operands = adapt_literals({x, y});
    const Tensor& a = operands[0];
    const Tensor& b = operands[1];
    return (is_finite(b) & (abs(a - b) <= atol + rtol * abs(b))) | (a == b);
  });
}

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options) {
  return composed("nan_to_num", [&] {
    require_numeric(x.spec());
    if (!is_floating(x.dtype())) return x;
    constexpr double kInfinite = std::numeric_limits<double>::infinity();
    const double limit = largest_finite(x.dtype());
    const Tensor below = where(x == kInfinite, options.posinf.value_or(limit), x);
    const Tensor between = where(below == -kInfinite, options.neginf.value_or(-limit), below);
    return where(is_nan(between), options.nan, between);
  });
}

Tensor reduce_euclidean_norm(const Tensor& x, const Axes& axes, bool keepdims) {
  return composed("reduce_euclidean_norm",
                  [&] { return sqrt(reduce_sum(square(x), axes, keepdims)); });
}

Tensor polyval(const Tensors& coefficients, const Tensor& x) {
  return composed("polyval", [&] {
    if (coefficients.empty()) return zeros_like(x);
    Tensor sum = coefficients[0];
    for (std::size_t i = 1; i < coefficients.size(); ++i) sum = sum * x + coefficients[i];
    return sum;
  });
}

Tensor lgamma(const Tensor& x) {
  return composed("lgamma", [&] {
    const Tensor finite =
        on_both_sides(x, lgamma_of_positive, [](const Tensor& angle, const Tensor& mirrored) {
          return std::log(std::numbers::pi) - log(abs(sin(angle))) - mirrored;
        });
    return where(is_inf(x), abs(x), where((x == 1) | (x == 2), finite - detach(finite), finite));
  });
}

Tensor digamma(const Tensor& x) {
  return composed("digamma", [&] {
    return on_both_sides(x, digamma_of_positive, [](const Tensor& angle, const Tensor& mirrored) {
      return mirrored - std::numbers::pi / tan(angle);
    });
  });
}

Tensor lbeta(const Tensor& x) {
  return composed("lbeta", [&] { return reduce_sum(lgamma(x), -1) - lgamma(reduce_sum(x, -1)); });
}

Tensor cross(const Tensor& a, const Tensor& b) {
  return composed("cross", [&] {
    const Tensors u = unstack(a, -1, 3);
    const Tensors v = unstack(b, -1, 3);
    return stack({u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]},
                 -1);
  });
}

Tensor zero_fraction(const Tensor& x) {
  return composed("zero_fraction", [&] { return reduce_mean(cast(!cast(x, boolean), float32)); });
}

Tensor histogram_fixed_width(const Tensor& values, const Tensor& bounds, const Dim& bins,
                             DType dtype) {
  return composed("histogram_fixed_width", [&] {
    const Tensors ends = unstack(cast(bounds.adapted_to(values.dtype()), float64), 0, 2);
    const Tensor count = cast(bins.tensor(), float64);
    check_true((ends[0] < ends[1]) & (count > 0), "it needs a rising range, and at least one bin.");
    const Tensor places = floor((cast(values, float64) - ends[0]) / ((ends[1] - ends[0]) / count));
    return bincount(cast(clip_by_value(places, 0, count - 1), int64),
                    {.minlength = bins, .maxlength = bins, .dtype = dtype});
  });
}

Tensor log_poisson_loss(const Tensor& targets, const Tensor& log_input, bool full) {
  return composed("log_poisson_loss", [&] {
    const Tensor counts = ensure_shape(targets.adapted_to(log_input.dtype()), dims(log_input));
    Tensor loss = exp(log_input) - counts * log_input;
    if (!full) return loss;
    const Tensor stirling =
        counts * log(counts) - counts + log(counts * (2 * std::numbers::pi)) / 2;
    return loss + where((counts >= 0) & (counts <= 1), 0, stirling);
  });
}

Tensor local_response_normalization(const Tensor& x, const ResponseNormalizationOptions& options) {
  return composed("local_response_normalization", [&] {
    const std::int64_t radius = options.depth_radius;
    if (radius < 0) throw ValueError(fmt::format("depth_radius is {}, below 0.", radius));
    const Dim depth = dim(x, -1);
    const Tensor near = band_part(ones({depth, depth}, x.dtype()), radius, radius);
    return x / pow(tensordot(square(x), near, 1) * options.alpha + options.bias, options.beta);
  });
}

}  // namespace tideflow
