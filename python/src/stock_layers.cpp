#include "stock_layers.h"

namespace tideflow::python {

void name_call_parameters(nb::handle type, std::initializer_list<const char*> names) {
  nb::list parameters;
  for (const char* name : names) parameters.append(name);
  type.attr("_call_parameters") = nb::tuple(parameters);
}

void apply_common_options(Layer& layer, const LayerOptions& common) {
  if (!common.trainable) layer.set_trainable(false);
  if (common.activity_regularizer) layer.set_activity_regularizer(common.activity_regularizer);
  layer.set_drops_mask(common.drops_mask);
}

}  // namespace tideflow::python
