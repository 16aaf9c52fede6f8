// What `fit` needs of callbacks that were made in Python.
#pragma once

#include <nanobind/nanobind.h>

#include "console.h"
#include "modules.h"
#include "tideflow/train/callback.h"

namespace tideflow::python {

/// From None, one callback, or lists of them.
Callbacks callbacks_from_python(nb::handle callbacks);
nb::dict logs_to_python(const Logs& logs);
/// The `History` among the callbacks, which is appended if there is none.
nb::object ensure_history(Callbacks& callbacks);
/// The object, which from now on shows `model` as its `model`.
nb::object history_to_python(History& history, nb::handle model);

/// An empty deque. The collector sees what it holds, but a module's search for state does not.
nb::object stateless_list();
void keep_model(nb::handle callback, nb::handle model);
/// None if there is none.
nb::object kept_model(nb::handle callback);

}  // namespace tideflow::python
