// What the bindings of monitored sessions and of the estimator share.
#pragma once

#include "tideflow/compat/monitored_session.h"
#include "v1_calls.h"

namespace tideflow::python {

/// Stock hooks, and adapters with the methods of `SessionRunHook`.
TIDEFLOW_ARGUMENT(v1::train::Hooks, "typing.Any");
TIDEFLOW_ARGUMENT(v1::train::Listeners, "typing.Any");
/// A function that takes a line.
TIDEFLOW_ARGUMENT(v1::train::Log, "typing.Any");

}  // namespace tideflow::python
