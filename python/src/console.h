// Progress on `sys.stdout` and `sys.stderr`, which is where notebooks and test runners look.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

#include "tideflow/summary/progress_bar.h"

namespace tideflow::python {

namespace nb = nanobind;

/// "auto" is 1.
std::int64_t verbose_from_python(nb::handle verbose);
/// A `Console` for `sys.stdout`. It takes the interpreter lock itself.
ProgressBarOptions python_stdout();

/// `keras.utils.Progbar`.
void bind_progbar(nb::module_& m);
/// `tf.summary.ProgressBar`.
void bind_progress_bar(nb::module_& m);

}  // namespace tideflow::python
