#pragma once

#include <nanobind/nanobind.h>

#include "tideflow/runtime/context.h"

namespace tideflow::python {

/// What to call in place of a user's function, so that its `if`, `for` and `while` can take the
/// tensors of a trace. It needs the interpreter lock.
inline nanobind::object converted(nanobind::handle function) {
  if (executing_eagerly()) return nanobind::borrow(function);
  return nanobind::module_::import_("tideflow.autograph._conversion").attr("converted")(function);
}

}  // namespace tideflow::python
