// `Dense`, and the plainest layers without weights.

#include "spatial.h"
#include "stock_layers.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/weightless.h"

namespace tideflow::python {

void bind_layers(nb::module_ m) {
  nb::class_<AffineLayer, Layer>(m, "AffineLayer", module_slots(),
                                 "What `Dense` and the convolutions share.")
      .def_prop_ro("kernel", &AffineLayer::kernel, "None until the layer is built.")
      .def_prop_ro("bias", &AffineLayer::bias, "None until then too, and without `use_bias`.");
  def_stock_layer<Dense, AffineLayer>(m, "Dense",
                                      "Maps [batch, ..., features] to [batch, ..., units].");
  def_stock_layer<Flatten>(m, "Flatten",
                           "Maps [batch, ...] to [batch, the product of the other sizes].");
  def_stock_layer<Activation>(m, "Activation", "Applies a function, which may be given by name.");
  def_stock_layer<Dropout>(
      m, "Dropout", "In training, zeroes elements with probability `rate` and scales the others.");
  bind_spatial_layers(m);
  bind_sequence_layers(m);
}

}  // namespace tideflow::python
