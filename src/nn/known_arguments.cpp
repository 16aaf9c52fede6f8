#include "nn/known_arguments.h"

#include "nn/layer_state.h"
#include "runtime/concrete.h"
#include "tideflow/nn/network.h"

namespace tideflow {

Nest known_arguments(const Layer& layer) {
  Nest first = LayerAccess::first_arguments(layer);
  const auto* network = dynamic_cast<const Network*>(&layer);
  const bool has_inputs =
      network != nullptr && (network->is_functional() || (first.is_none() && network->wiring()));
  return has_inputs ? Nest::list({blanks_like(layer.input()), Nest::dict({})}) : first;
}

}  // namespace tideflow
