// One variant each of an activation, a determinant and a random draw.

#include "bindings.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/linalg.h"
#include "tideflow/ops/random.h"

namespace tideflow::python {

void bind_derived_ops(nb::module_& core) {
  nb::module_ networks = core.def_submodule("nn");
  def_op(networks, "crelu", crelu,
         "`relu` of the features and of their negatives, joined along `axis`.", "features"_a,
         "axis"_a = -1);
  nb::module_ matrices = core.def_submodule("factorizations");
  def_op(matrices, "logdet", linalg::logdet,
         "The logarithm of the determinant of positive definite matrices.", "matrix"_a);
  nb::module_ draws = core.def_submodule("random");
  def_op(draws, "split", random::split_key,
         "`num` seeds for stateless draws, as the rows of a matrix, from one.", "seed"_a,
         "num"_a = 2);
}

}  // namespace tideflow::python
