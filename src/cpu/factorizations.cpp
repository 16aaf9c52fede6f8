// Factorisations, by Eigen. They work on float64 copies, which halves what must be compiled and
// costs little beside a factorisation. So, unlike other kernels, they allocate.
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "cpu/kernels.h"
#include "tideflow/core/error.h"

namespace tideflow::cpu {
namespace {

using Eigen::MatrixXd;
using MatrixList = std::vector<MatrixXd>;
template <class T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
MatrixXd load_matrix(const void* data, std::int64_t index, const Shape& shape) {
  const T* first = static_cast<const T*>(data) + index * shape[-2] * shape[-1];
  return Eigen::Map<const RowMajorMatrix<T>>(first, shape[-2], shape[-1]).template cast<double>();
}

template <class T>
void store_matrix(const MatrixXd& matrix, void* data, std::int64_t index) {
  T* first = static_cast<T*>(data) + index * matrix.size();
  Eigen::Map<RowMajorMatrix<T>>(first, matrix.rows(), matrix.cols()) = matrix.cast<T>();
}

/// Runs `compute` on each entry of the batch. It gives a vector or a scalar as one column.
Kernel for_each_matrix(const KernelSpec& spec,
                       std::function<MatrixList(const MatrixList&)> compute) {
  std::vector<Shape> shapes;
  for (const TensorSpec* input : spec.inputs) shapes.push_back(input->shape);
  const std::int64_t count = Shape(Ints(shapes[0].begin(), shapes[0].end() - 2)).size();
  const bool is_wide = spec.dtype(0) == float64;
  const auto load = is_wide ? load_matrix<double> : load_matrix<float>;
  const auto store = is_wide ? store_matrix<double> : store_matrix<float>;
  return {[=, compute = std::move(compute)](const KernelArgs& args) {
    for (std::int64_t index = 0; index < count; ++index) {
      MatrixList operands;
      for (const Shape& shape : shapes) {
        operands.push_back(load(args.inputs[operands.size()], index, shape));
      }
      const MatrixList results = compute(operands);
      for (std::size_t i = 0; i < results.size(); ++i) store(results[i], args.outputs[i], index);
    }
  }};
}

void require_nonzero_pivots(const MatrixXd& triangle) {
  if ((triangle.diagonal().array() == 0).any()) throw ValueError("the matrix is not invertible.");
}

/// Rounding leaves a singular matrix with a pivot that is not zero, but lost among the products
/// that were subtracted to make it. The test does not depend on the scale of rows or columns.
void require_sound_pivots(const MatrixXd& lu) {
  constexpr double kRounding = 8 * std::numeric_limits<double>::epsilon();
  require_nonzero_pivots(lu);
  for (Eigen::Index i = 0; i < lu.rows(); ++i) {
    const double cancelled = lu.row(i).head(i).cwiseAbs().dot(lu.col(i).head(i).cwiseAbs());
    if (std::abs(lu(i, i)) < kRounding * cancelled) {
      throw ValueError("the matrix is not invertible: it is singular but for rounding.");
    }
  }
}

Kernel bind_cholesky(const KernelSpec& spec) {
  return for_each_matrix(spec, [](const MatrixList& in) -> MatrixList {
    const Eigen::LLT<MatrixXd> factored(in[0]);
    if (factored.info() == Eigen::Success) return {MatrixXd(factored.matrixL())};
    throw ValueError("the matrix is not positive definite. Try adding a little to its diagonal.");
  });
}

Kernel bind_qr(const KernelSpec& spec) {
  return for_each_matrix(spec, [inner = spec.outputs[0].shape[-1]](const MatrixList& in) {
    const Eigen::HouseholderQR<MatrixXd> factored(in[0]);
    MatrixXd q = MatrixXd::Identity(in[0].rows(), inner);
    factored.householderQ().applyThisOnTheLeft(q);
    return MatrixList{q,
                      MatrixXd(factored.matrixQR().topRows(inner).triangularView<Eigen::Upper>())};
  });
}

Kernel bind_solve(const KernelSpec& spec) {
  return for_each_matrix(spec, [](const MatrixList& in) -> MatrixList {
    if (in[0].size() == 0) return {};
    const Eigen::PartialPivLU<MatrixXd> factored(in[0]);
    require_sound_pivots(factored.matrixLU());
    return {MatrixXd(factored.solve(in[1]))};
  });
}

Kernel bind_triangular_solve(const KernelSpec& spec) {
  return for_each_matrix(spec, [lower = spec.attrs.flag("lower")](const MatrixList& in) {
    require_nonzero_pivots(in[0]);
    return MatrixList{lower ? MatrixXd(in[0].triangularView<Eigen::Lower>().solve(in[1]))
                            : MatrixXd(in[0].triangularView<Eigen::Upper>().solve(in[1]))};
  });
}

Kernel bind_slogdet(const KernelSpec& spec) {
  return for_each_matrix(spec, [](const MatrixList& in) -> MatrixList {
    double sign = 1;
    double logarithm = 0;
    if (in[0].size() > 0) {
      const Eigen::PartialPivLU<MatrixXd> factored(in[0]);
      const Eigen::ArrayXd pivots = factored.matrixLU().diagonal();
      sign = static_cast<double>(factored.permutationP().determinant()) * pivots.sign().prod();
      logarithm = pivots.abs().log().sum();
    }
    return {MatrixXd::Constant(1, 1, sign), MatrixXd::Constant(1, 1, logarithm)};
  });
}

enum class SingularVectors : std::uint8_t { none, thin, full };

/// s, and then u and v if they are wanted.
MatrixList singular_parts(const MatrixXd& x, SingularVectors vectors) {
  const Eigen::Index fewer = std::min(x.rows(), x.cols());
  const bool is_full = vectors == SingularVectors::full;
  if (x.size() == 0 || !x.allFinite()) {
    const double scale = x.size() == 0 ? 1 : std::numeric_limits<double>::quiet_NaN();
    MatrixList parts = {MatrixXd::Constant(fewer, 1, scale),
                        scale * MatrixXd::Identity(x.rows(), is_full ? x.rows() : fewer),
                        scale * MatrixXd::Identity(x.cols(), is_full ? x.cols() : fewer)};
    if (vectors == SingularVectors::none) parts.resize(1);
    return parts;
  }
  if (vectors == SingularVectors::none) return {Eigen::BDCSVD<MatrixXd>(x).singularValues()};
  const Eigen::BDCSVD<MatrixXd> factored(x, is_full ? Eigen::ComputeFullU | Eigen::ComputeFullV
                                                    : Eigen::ComputeThinU | Eigen::ComputeThinV);
  return {factored.singularValues(), factored.matrixU(), factored.matrixV()};
}

Kernel bind_svd(const KernelSpec& spec) {
  const auto vectors =
      spec.attrs.flag("full_matrices") ? SingularVectors::full : SingularVectors::thin;
  return for_each_matrix(spec,
                         [=](const MatrixList& in) { return singular_parts(in[0], vectors); });
}

Kernel bind_singular_values(const KernelSpec& spec) {
  return for_each_matrix(
      spec, [](const MatrixList& in) { return singular_parts(in[0], SingularVectors::none); });
}

/// How many singular values exceed `rcond` times the largest.
Eigen::Index rank_from(const MatrixXd& s, double rcond) {
  return s.size() == 0 ? 0 : s.size() - (s.array() <= rcond * s(0)).count();
}

MatrixXd with_unit_columns(const MatrixXd& x) {
  const Eigen::ArrayXd lengths = x.colwise().stableNorm().transpose();
  return x * (lengths > 0).select(lengths.inverse(), 0).matrix().asDiagonal();
}

Kernel bind_pinv(const KernelSpec& spec) {
  double rcond = spec.attrs.real("rcond");
  if (rcond < 0) {
    const double epsilon = spec.dtype(0) == float64 ? std::numeric_limits<double>::epsilon()
                                                    : std::numeric_limits<float>::epsilon();
    rcond = 10 * static_cast<double>(std::max(spec.shape(0)[-2], spec.shape(0)[-1])) * epsilon;
  }
  const bool ignores_units = spec.attrs.flag("ignores_units");
  return for_each_matrix(spec, [=](const MatrixList& in) -> MatrixList {
    MatrixList parts = singular_parts(in[0], SingularVectors::thin);
    const MatrixXd& s = parts[0];
    Eigen::Index rank = rank_from(s, rcond);
    if (ignores_units && rank < s.size()) {
      const MatrixXd scaled = singular_parts(with_unit_columns(in[0]), SingularVectors::none)[0];
      rank =
          std::min(rank_from(scaled, rcond), rank_from(s, std::numeric_limits<double>::epsilon()));
    }
    for (Eigen::Index i = 0; i < s.size(); ++i) parts[2].col(i) *= i < rank ? 1 / s(i) : 0;
    return {parts[2] * parts[1].transpose()};
  });
}

}  // namespace

KernelFamily factorization_kernels() {
  return {{"cholesky", bind_cholesky},
          {"qr", bind_qr},
          {"solve", bind_solve},
          {"triangular_solve", bind_triangular_solve},
          {"slogdet", bind_slogdet},
          {"svd", bind_svd},
          {"singular_values", bind_singular_values},
          {"pinv", bind_pinv}};
}

}  // namespace tideflow::cpu
