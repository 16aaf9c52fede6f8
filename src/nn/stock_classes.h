// The library's own classes, for those who read and write configs.
#pragma once

#include "tideflow/nn/layer.h"
#include "tideflow/nn/loss.h"
#include "tideflow/nn/metric.h"

namespace tideflow {

/// Whether `make_layer` knows its class. A user's class may have the name of one that it knows.
bool is_stock_layer(const Layer& layer);

/// These throw ValueError for any other class, and for an argument that the class does not take.
Ref<Loss> stock_loss(const ClassConfig& wanted);
Ref<Metric> stock_metric(const ClassConfig& wanted);

}  // namespace tideflow
