#include "tideflow/ops/spectra.h"

#include "ops/definition.h"
#include "ops/detach.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/linalg.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matrices.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::linalg {
namespace {

/// A symmetric matrix that a shift of its eigenvalues has made positive definite, so that they are
/// its singular values.
class ShiftedMatrix {
 public:
  explicit ShiftedMatrix(const Tensor& matrix) : dtype_(matrix.dtype()) {
    require_floating(matrix.spec());
    require_square_matrices(matrix.spec());
    const Tensor lower = band_part(cast(matrix, float64), -1, 0);
    const Tensor read = lower + matrix_transpose(lower) - band_part(lower, 0, 0);
    shift_ = expand_dims(norm(detach(read), {.axis = {-2, -1}}) * 2, -1);
    value_ = read + expand_dims(shift_, -1) * eye(dim(matrix, -1), {.dtype = float64});
  }

  const Tensor& value() const { return value_; }
  Tensor eigenvalues(const Tensor& singular) const {
    return cast(reverse(singular - shift_, {-1}), dtype_);
  }

 private:
  DType dtype_;
  Tensor shift_;
  Tensor value_;
};

}  // namespace

Eigensystem eigh(const Tensor& matrix) {
  return composed("eigh", [&] {
    const ShiftedMatrix shifted(matrix);
    const SVD parts = svd(shifted.value());
    return Eigensystem{shifted.eigenvalues(parts.s), cast(reverse(parts.u, {-1}), matrix.dtype())};
  });
}

Tensor eigvalsh(const Tensor& matrix) {
  return composed("eigvalsh", [&] {
    const ShiftedMatrix shifted(matrix);
    return shifted.eigenvalues(singular_values(shifted.value()));
  });
}

Tensor matrix_rank(const Tensor& matrix, const Tensor& tolerance) {
  return composed("matrix_rank", [&] {
    const Tensor values = singular_values(matrix);
    const double epsilon = machine_epsilon(matrix.dtype());
    const Tensor side = cast(max_dim(dim(matrix, -1), dim(matrix, -2)).tensor(), matrix.dtype());
    const Tensor least =
        tolerance.defined() ? tolerance : reduce_max(values, -1, true) * side * epsilon;
    return count_nonzero(values > least, -1, false, int32);
  });
}

}  // namespace tideflow::linalg
