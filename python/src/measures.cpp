// The measures of a tensor that `tf.math` has, and the top level lacks.

#include "bindings.h"
#include "tideflow/ops/formulas.h"
#include "tideflow/ops/sorting.h"

namespace tideflow::python {

void bind_measures(nb::module_ m) {
  def_op(m, "reduce_euclidean_norm", reduce_euclidean_norm,
         "The square root of the sum of the squares.", "input_tensor"_a, "axis"_a = nb::none(),
         "keepdims"_a.none() = false);
  def_op(m, "is_non_decreasing", is_non_decreasing,
         "Whether no element is below the one before it, in row-major order.", "x"_a);
  def_op(m, "is_strictly_increasing", is_strictly_increasing,
         "Whether each element is above the one before it, in row-major order.", "x"_a);
}

}  // namespace tideflow::python
