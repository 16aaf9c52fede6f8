// The losses and metrics that `compile` is given.
#pragma once

#include <nanobind/nanobind.h>

#include "tideflow/nn/loss.h"
#include "tideflow/nn/metric.h"

namespace tideflow::python {

namespace nb = nanobind;

/// From a name, a function, a class, a config or an object. `owner` keeps a function alive, where
/// the collector sees it. None gives no loss.
LossChoice loss_from_python(nb::handle identifier, nb::handle owner);
MetricChoice metric_from_python(nb::handle identifier, nb::handle owner);

}  // namespace tideflow::python
