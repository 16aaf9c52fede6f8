#pragma once

namespace tideflow::python {

/// What `tf.config.run_functions_eagerly` was last given. It needs no interpreter lock.
bool functions_run_eagerly();

}  // namespace tideflow::python
