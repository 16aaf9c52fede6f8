// Factorisations of the float matrices in a tensor's last two axes, and what they solve. They are
// computed in float64 whatever the dtype. All throw ShapeError for matrices that do not fit.
#pragma once

#include <optional>

#include "tideflow/runtime/tensor.h"

namespace tideflow::linalg {

/// The lower triangle `l` with `l @ l^T = matrix`, of which only the lower triangle is read. Throws
/// ValueError unless the matrix is positive definite.
Tensor cholesky(const Tensor& matrix);

struct QR {
  /// [..., m, k] with orthonormal columns, where k = min(m, n).
  Tensor q;
  /// [..., k, n], upper triangular.
  Tensor r;
};
/// With `full_matrices` k is m, and there is no gradient.
QR qr(const Tensor& matrix, bool full_matrices = false);

/// `matrix = u @ diag(s) @ v^T`
struct SVD {
  /// [..., k], from the largest down, where k = min(m, n).
  Tensor s;
  /// [..., m, k] and [..., n, k], with orthonormal columns.
  Tensor u;
  Tensor v;
};
/// With `full_matrices` u and v are square, and there is no gradient. A matrix that is not finite
/// gives NaN.
SVD svd(const Tensor& matrix, bool full_matrices = false);
Tensor singular_values(const Tensor& matrix);

/// The x [..., n, k] with `matrix @ x = rhs`. The leading axes broadcast. Throws ValueError if the
/// matrix is singular.
Tensor solve(const Tensor& matrix, const Tensor& rhs);
/// The same for the lower or the upper triangle of `matrix`.
Tensor triangular_solve(const Tensor& matrix, const Tensor& rhs, bool lower = true);
/// The same, given `cholesky(matrix)`.
Tensor cholesky_solve(const Tensor& factor, const Tensor& rhs);
/// Throws ValueError if the matrix is singular.
Tensor inv(const Tensor& matrix);

/// The Moore-Penrose inverse, [..., n, m]. Singular values up to `rcond` times the largest count as
/// zero. It defaults to `10 * max(m, n)` times the dtype's epsilon.
Tensor pinv(const Tensor& matrix, std::optional<double> rcond = {});
/// The x that minimises `|matrix @ x - rhs|^2 + l2_regularizer * |x|^2`, and of several the
/// shortest. The matrix may have any rank.
Tensor lstsq(const Tensor& matrix, const Tensor& rhs, double l2_regularizer = 0);

/// `det = sign * exp(log_abs_determinant)`
struct SignAndLog {
  Tensor sign;
  Tensor log_abs_determinant;
};
SignAndLog slogdet(const Tensor& matrix);
/// The gradient of either throws ValueError for a singular matrix.
Tensor det(const Tensor& matrix);

/// log(det(matrix)) by `cholesky`, so it throws ValueError unless the matrix is positive definite.
Tensor logdet(const Tensor& matrix);

}  // namespace tideflow::linalg
