// The factorisations and solvers of `tf.linalg`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.h"
#include "named_results.h"
#include "tideflow/ops/linalg.h"
#include "tideflow/ops/matrices.h"

namespace tideflow::python {
namespace {

Tensor adjoint_if(bool adjoint, const Tensor& matrix) {
  return adjoint ? matrix_transpose(matrix) : matrix;
}

Any svd_as_tensorflow(Like<Tensor> tensor, bool full_matrices, bool compute_uv,
                      Like<OptionalName> name) {
  const Tensor matrix = *tensor;
  const linalg::SVD parts = [&, scope = *name] {
    const OpCall call(scope);
    return compute_uv ? linalg::svd(matrix, full_matrices)
                      : linalg::SVD{linalg::singular_values(matrix)};
  }();
  return compute_uv ? nb::object(nb::make_tuple(parts.s, parts.u, parts.v)) : nb::cast(parts.s);
}

}  // namespace

void bind_factorizations(nb::module_ m) {
  def_op(m, "cholesky", linalg::cholesky, "The lower triangle l with l @ l^T = input.", "input"_a);
  def_op(m, "qr", linalg::qr, "(q, r): orthonormal columns, and an upper triangle.", "input"_a,
         "full_matrices"_a = false);
  m.def("svd", svd_as_tensorflow, "tensor"_a, "full_matrices"_a = false, "compute_uv"_a = true,
        "name"_a = nb::none(), "(s, u, v) with tensor = u @ diag(s) @ v^T, or s alone.");
  def_op(
      m, "solve",
      +[](const Tensor& matrix, const Tensor& rhs, bool adjoint) {
        return linalg::solve(adjoint_if(adjoint, matrix), rhs);
      },
      "The x with matrix @ x = rhs.", "matrix"_a, "rhs"_a, "adjoint"_a = false);
  def_op(
      m, "triangular_solve",
      +[](const Tensor& matrix, const Tensor& rhs, bool lower, bool adjoint) {
        return linalg::triangular_solve(adjoint_if(adjoint, matrix), rhs, lower != adjoint);
      },
      "`solve` for one triangle of the matrix.", "matrix"_a, "rhs"_a, "lower"_a = true,
      "adjoint"_a = false);
  def_op(m, "cholesky_solve", linalg::cholesky_solve, "`solve`, given the matrix's `cholesky`.",
         "chol"_a, "rhs"_a);
  def_op(
      m, "inv",
      +[](const Tensor& matrix, bool adjoint) { return linalg::inv(adjoint_if(adjoint, matrix)); },
      "The inverse.", "input"_a, "adjoint"_a = false);
  def_op(
      m, "pinv",
      +[](const Tensor& matrix, std::optional<double> rcond, bool /*validate_args*/) {
        return linalg::pinv(matrix, rcond);
      },
      "The Moore-Penrose inverse. The arguments are always validated.", "a"_a,
      "rcond"_a = nb::none(), "validate_args"_a = false);
  def_op(
      m, "lstsq",
      +[](const Tensor& matrix, const Tensor& rhs, double l2_regularizer, bool /*fast*/) {
        return linalg::lstsq(matrix, rhs, l2_regularizer);
      },
      "The shortest least-squares solution, for a matrix of any rank. `fast` is only a hint.",
      "matrix"_a, "rhs"_a, "l2_regularizer"_a = 0.0, "fast"_a = true);
  def_op(m, "det", linalg::det, "The determinant.", "input"_a);
  def_op(m, "logdet", linalg::logdet,
         "The logarithm of the determinant of positive definite matrices.", "matrix"_a);
  def_op(m, "slogdet", linalg::slogdet,
         "The sign of the determinant, and the logarithm of its size.", "input"_a);
}

}  // namespace tideflow::python
