#pragma once

#include <nanobind/nanobind.h>

#include "tideflow/runtime/function.h"

namespace tideflow::python {

/// Of a `tf.function`, or a method that is one. They throw DTypeError for anything else.
Function compiled_function_of(nanobind::handle object);
Nest packed_arguments(nanobind::handle object, const nanobind::args& args,
                      const nanobind::kwargs& kwargs);

/// What `tf.config.run_functions_eagerly` was last given. It needs no interpreter lock.
bool functions_run_eagerly();

}  // namespace tideflow::python
