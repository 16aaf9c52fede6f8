#include "tideflow/ops/linalg.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/definition.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/matrices.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::linalg {
namespace {

struct Matrices {
  explicit Matrices(const TensorSpec& spec) : dtype(spec.dtype) {
    require_floating(spec);
    require_matrices(spec);
    batch = Ints(spec.shape.begin(), spec.shape.end() - 2);
    rows = spec.shape[-2];
    columns = spec.shape[-1];
  }

  std::int64_t fewer() const {
    return rows == kUnknown || columns == kUnknown ? kUnknown : std::min(rows, columns);
  }
  /// The same batch of tensors with these sizes.
  TensorSpec of(std::initializer_list<std::int64_t> sizes) const {
    Ints all = batch;
    all.insert(all.end(), sizes);
    return {all, dtype};
  }

  DType dtype;
  Ints batch;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

Matrices square_matrices(const TensorSpec& spec) {
  Matrices matrices(spec);
  require_square_matrices(spec);
  return matrices;
}

void require_right_side(const TensorSpec& matrix, const TensorSpec& rhs) {
  require_same_dtype(matrix, rhs);
  if (may_equal(Matrices(matrix).rows, Matrices(rhs).rows)) return;
  throw ShapeError(
      fmt::format("the matrix {} and the right side {} differ in their rows.", matrix, rhs));
}

Specs infer_solution(const Signature& s) {
  require_square_matrices(s.input(0));
  require_right_side(s.input(0), s.input(1));
  return {s.input(1)};
}

Tensor flipped(const Tensor& x) { return matrix_transpose(x); }
Tensor upstream_or_zeros(const Backward& b, std::size_t output) {
  return b.upstream(output).defined() ? b.upstream(output) : zeros_like(b.output(output));
}

void refuse_full_matrices(const Backward& b) {
  if (!b.attrs().flag("full_matrices")) return;
  throw ValueError("there is no gradient with `full_matrices`. Leave it off.");
}

const OpDef kCholesky = {
    .name = "cholesky",
    .effect = Effect::validates,
    .infer = [](const Signature& s) -> Specs {
      square_matrices(s.input(0));
      return {s.input(0)};
    },
    .gradient = [](const Backward& b) -> Gradients {
      const Tensor upper = flipped(b.output());
      const Tensor product = matmul(upper, b.upstream());
      const Tensor middle = band_part(product, -1, 0) - band_part(product, 0, 0) / 2;
      const Tensor half = triangular_solve(upper, middle, /*lower=*/false);
      const Tensor whole = triangular_solve(upper, flipped(half), /*lower=*/false);
      return {(whole + flipped(whole)) / 2};
    },
};

/// Only the full form takes matrices that are wider than tall.
const OpDef kQr = {
    .name = "qr",
    .infer = [](const Signature& s) -> Specs {
      const Matrices x(s.input(0));
      const std::int64_t inner = s.attrs.flag("full_matrices") ? x.rows : x.fewer();
      return {x.of({x.rows, inner}), x.of({inner, x.columns})};
    },
    .gradient = [](const Backward& b) -> Gradients {
      refuse_full_matrices(b);
      const Tensor& q = b.output(0);
      const Tensor& r = b.output(1);
      const Tensor dq = upstream_or_zeros(b, 0);
      const Tensor m = matmul(r, flipped(upstream_or_zeros(b, 1))) - matmul(flipped(dq), q);
      const Tensor lower = band_part(m, -1, 0);
      const Tensor mirrored = lower + flipped(lower) - band_part(m, 0, 0);
      return {flipped(triangular_solve(r, flipped(dq + matmul(q, mirrored)), /*lower=*/false))};
    },
};

const OpDef kSvd = {
    .name = "svd",
    .infer = [](const Signature& s) -> Specs {
      const Matrices x(s.input(0));
      const bool is_full = s.attrs.flag("full_matrices");
      return {x.of({x.fewer()}), x.of({x.rows, is_full ? x.rows : x.fewer()}),
              x.of({x.columns, is_full ? x.columns : x.fewer()})};
    },
    .gradient = [](const Backward& b) -> Gradients {
      refuse_full_matrices(b);
      const Tensor along = expand_dims(b.output(0), -2);
      const Tensor down = expand_dims(b.output(0), -1);
      const Tensor& u = b.output(1);
      const Tensor& v = b.output(2);
      const Tensor du = upstream_or_zeros(b, 1);
      const Tensor dv = upstream_or_zeros(b, 2);
      const Tensor u_du = matmul(flipped(u), du);
      const Tensor v_dv = matmul(flipped(v), dv);
      // How the vectors turn within their span, and then how they leave it.
      const Tensor turning = (u_du - flipped(u_du)) * along + down * (v_dv - flipped(v_dv));
      const Tensor inner =
          diag(upstream_or_zeros(b, 0)) + divide_no_nan(turning, square(along) - square(down));
      const Tensor u_leaves = divide_no_nan(du - matmul(u, u_du), along);
      const Tensor v_leaves = divide_no_nan(dv - matmul(v, v_dv), along);
      return {matmul(matmul(u, inner) + u_leaves, flipped(v)) + matmul(u, flipped(v_leaves))};
    },
};

const OpDef kSingularValues = {
    .name = "singular_values",
    .infer = [](const Signature& s) -> Specs {
      const Matrices x(s.input(0));
      return {x.of({x.fewer()})};
    },
    .gradient = [](const Backward& b) -> Gradients {
      const SVD parts = svd(b.input(0));
      return {matmul(parts.u * expand_dims(b.upstream(), -2), flipped(parts.v))};
    },
};

/// An op of its own, because the gradient of `svd` is undefined where singular values are equal.
/// With `ignores_units` the rank is that of the matrix with columns of length 1.
const OpDef kPinv = {
    .name = "pinv",
    .infer = [](const Signature& s) -> Specs {
      const Matrices x(s.input(0));
      return {x.of({x.columns, x.rows})};
    },
    .gradient = [](const Backward& b) -> Gradients {
      const Tensor& a = b.input(0);
      const Tensor& p = b.output();
      const Tensor g = flipped(b.upstream());
      const Tensor left = matmul(g, matmul(p, flipped(p)));
      const Tensor right = matmul(flipped(p), matmul(p, g));
      return {left - matmul(a, matmul(p, left)) + right - matmul(right, matmul(p, a)) -
              matmul(flipped(p), matmul(b.upstream(), flipped(p)))};
    },
};

const OpDef kSolve = {
    .name = "solve",
    .effect = Effect::validates,
    .infer = infer_solution,
    .gradient = [](const Backward& b) -> Gradients {
      const Tensor of_rhs = solve(flipped(b.input(0)), b.upstream());
      return {-matmul(of_rhs, flipped(b.output())), of_rhs};
    },
};

const OpDef kTriangularSolve = {
    .name = "triangular_solve",
    .effect = Effect::validates,
    .infer = infer_solution,
    .gradient = [](const Backward& b) -> Gradients {
      const bool lower = b.attrs().flag("lower");
      const Tensor of_rhs = triangular_solve(flipped(b.input(0)), b.upstream(), !lower);
      const Tensor of_matrix = -matmul(of_rhs, flipped(b.output()));
      return {band_part(of_matrix, lower ? -1 : 0, lower ? 0 : -1), of_rhs};
    },
};

const OpDef kSlogdet = {
    .name = "slogdet",
    .infer = [](const Signature& s) -> Specs {
      const TensorSpec scalars = square_matrices(s.input(0)).of({});
      return {scalars, scalars};
    },
    .gradient = [](const Backward& b) -> Gradients {
      if (!b.upstream(1).defined()) return {};
      return {expand_dims(expand_dims(b.upstream(1), -1), -1) * flipped(inv(b.input(0)))};
    },
};

/// The operands of a solver, with equal leading axes.
Tensors with_common_batch(const Tensor& matrix, const Tensor& rhs) {
  Tensors operands = adapt_literals({matrix, rhs});
  const Ints left = Matrices(operands[0].spec()).batch;
  if (left == Matrices(operands[1].spec()).batch && Shape(left).is_known()) return operands;
  const auto batch_of = [](const Tensor& x) {
    Dims sizes = dims(x);
    sizes.end()[-1] = sizes.end()[-2] = 1;
    return zeros(sizes, x.dtype());
  };
  return {operands[0] + batch_of(operands[1]), operands[1] + batch_of(operands[0])};
}

Tensor identity_like(const Tensor& matrix) {
  return eye(dim(matrix, -1), {.dtype = matrix.dtype()});
}

}  // namespace

Tensor cholesky(const Tensor& matrix) { return apply(kCholesky, {matrix}); }

QR qr(const Tensor& matrix, bool full_matrices) {
  return composed("qr", [&]() -> QR {
    const Matrices x(matrix.spec());
    const auto factor = [&](const Tensor& part) {
      const Tensors factors = apply_multi(kQr, {part}, {{"full_matrices", full_matrices}});
      return QR{factors[0], factors[1]};
    };
    if (full_matrices || (x.columns != kUnknown && x.fewer() == x.columns)) return factor(matrix);
    const Dim inner = min_dim(dim(matrix, -2), dim(matrix, -1));
    const Tensors parts = split(matrix, {inner, dim(matrix, -1) - inner}, -1);
    const QR first = factor(parts[0]);
    return {first.q, concat({first.r, matmul(flipped(first.q), parts[1])}, -1)};
  });
}

SVD svd(const Tensor& matrix, bool full_matrices) {
  const Tensors parts = apply_multi(kSvd, {matrix}, {{"full_matrices", full_matrices}});
  return {parts[0], parts[1], parts[2]};
}

Tensor singular_values(const Tensor& matrix) { return apply(kSingularValues, {matrix}); }

Tensor solve(const Tensor& matrix, const Tensor& rhs) {
  return composed("solve", [&] { return apply(kSolve, with_common_batch(matrix, rhs)); });
}

Tensor triangular_solve(const Tensor& matrix, const Tensor& rhs, bool lower) {
  return composed("triangular_solve", [&] {
    return apply(kTriangularSolve, with_common_batch(matrix, rhs), {{"lower", lower}});
  });
}

Tensor cholesky_solve(const Tensor& factor, const Tensor& rhs) {
  return composed("cholesky_solve", [&] {
    return triangular_solve(flipped(factor), triangular_solve(factor, rhs), /*lower=*/false);
  });
}

Tensor inv(const Tensor& matrix) {
  return composed("inv", [&] {
    square_matrices(matrix.spec());
    return solve(matrix, identity_like(matrix));
  });
}

Tensor pinv(const Tensor& matrix, std::optional<double> rcond) {
  if (rcond && !(*rcond >= 0)) fail<ValueError>("pinv", "rcond is {}, below zero.", *rcond);
  // The default depends on sizes that may be unknown yet, so the kernel works it out.
  return apply(kPinv, {matrix}, {{"rcond", rcond.value_or(-1)}, {"ignores_units", false}});
}

Tensor lstsq(const Tensor& matrix, const Tensor& rhs, double l2_regularizer) {
  return composed("lstsq", [&] {
    const Tensors operands = adapt_literals({matrix, rhs});
    const Matrices x(operands[0].spec());
    require_right_side(operands[0].spec(), operands[1].spec());
    if (!(l2_regularizer >= 0)) {
      throw ValueError(fmt::format("l2_regularizer is {}, below zero.", l2_regularizer));
    }
    const Tensor a = cast(operands[0], float64);
    const Tensor b = cast(operands[1], float64);
    if (l2_regularizer == 0) {
      // Rounding to float32 leaves singular values of about this size in place of zeros.
      constexpr double kRounding = 4 * std::numeric_limits<float>::epsilon();
      const double rcond = x.dtype == float32 ? kRounding : -1;
      const Tensor inverse = apply(kPinv, {a}, {{"rcond", rcond}, {"ignores_units", true}});
      return cast(matmul(inverse, b), x.dtype);
    }
    const bool is_wide = x.rows != kUnknown && x.rows < x.columns;
    const Tensor gram = is_wide ? matmul(a, flipped(a)) : matmul(flipped(a), a);
    const Tensor ridge = gram + l2_regularizer * identity_like(gram);
    return cast(is_wide ? matmul(flipped(a), solve(ridge, b)) : solve(ridge, matmul(flipped(a), b)),
                x.dtype);
  });
}

SignAndLog slogdet(const Tensor& matrix) {
  const Tensors parts = apply_multi(kSlogdet, {matrix});
  return {parts[0], parts[1]};
}

Tensor det(const Tensor& matrix) {
  return composed("det", [&] {
    square_matrices(matrix.spec());
    const SignAndLog parts = slogdet(cast(matrix, float64));
    return cast(parts.sign * exp(parts.log_abs_determinant), matrix.dtype());
  });
}

Tensor logdet(const Tensor& matrix) {
  return composed("logdet", [&] { return 2 * reduce_sum(log(diag_part(cholesky(matrix))), -1); });
}

}  // namespace tideflow::linalg

namespace tideflow {

graph::SavedOps linalg_ops() {
  return {{&linalg::kCholesky, 1},        {&linalg::kQr, 1},     {&linalg::kSvd, 1},
          {&linalg::kSingularValues, 1},  {&linalg::kPinv, 1},   {&linalg::kSolve, 2},
          {&linalg::kTriangularSolve, 2}, {&linalg::kSlogdet, 1}};
}

}  // namespace tideflow
