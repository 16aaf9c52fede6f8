// From the dicts that steps and metrics give to `Logs`.
#pragma once

#include "tideflow/train/model.h"

namespace tideflow {

/// Sorted by name, as callbacks get them in Keras. A dict inside gives its own entries. Throws
/// ValueError unless `results` is a dict or None.
Logs logs_of_step(const Nest& results);

/// Whether a step has returned just the results of the model's metrics.
bool reports_metrics(const Model& model, const Nest& results);

/// The logs at the end of an epoch: the metrics' results if the step reports just those, and
/// otherwise what the last step returned.
Logs logs_of_epoch(const Model& model, const Nest& last_results);

/// As `evaluate` lists them: in the order of the model's metrics, and then the rest.
Logs in_order_of_metrics(const Model& model, const Logs& logs);

}  // namespace tideflow
