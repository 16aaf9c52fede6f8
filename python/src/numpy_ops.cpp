// The ops that `keras.ops` has under NumPy's names, and TensorFlow lacks.

#include <optional>

#include "bindings.h"
#include "tideflow/ops/formulas.h"
#include "tideflow/ops/matrices.h"

namespace tideflow::python {

void bind_numpy_ops(nb::module_ m) {
  def_op(m, "tril", tril, "`x` with zeros above diagonal `k`.", "x"_a, "k"_a);
  def_op(m, "triu", triu, "`x` with zeros below diagonal `k`.", "x"_a, "k"_a);
  def_op(m, "isclose", isclose, "|x - y| <= atol + rtol * |y|", "x"_a, "y"_a, "rtol"_a, "atol"_a);
  def_op(
      m, "nan_to_num",
      +[](const Tensor& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
        return nan_to_num(x, {nan, posinf, neginf});
      },
      "`x` with these numbers in place of NaN and the infinities.", "x"_a, "nan"_a,
      "posinf"_a = nb::none(), "neginf"_a = nb::none());
}

}  // namespace tideflow::python
