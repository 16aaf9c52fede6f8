#include "progress_bar.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "tideflow/summary/progress_bar.h"

namespace tideflow::python {
namespace {

/// Through `sys.stderr`, which is where notebooks and test runners look.
void write_to_stderr(std::string_view text) {
  const HeldGil gil;
  or_wait_for_exit([line = std::string(text)] { PySys_FormatStderr("%s", line.c_str()); });
  try {
    call_python(nb::module_::import_("sys").attr("stderr").attr("flush"));
  } catch (nb::python_error& error) {
    // A bar also draws as it is destroyed, when nothing can be raised.
    error.discard_as_unraisable("ProgressBar");
  }
}

}  // namespace

void bind_progress_bar(nb::module_& m) {
  nb::class_<ProgressBar>(m, "ProgressBar", "Shows on `sys.stderr` how far a loop has come.")
      .def(
          "__init__",
          [](ProgressBar* self, std::int64_t total, const std::string& label, std::int64_t initial,
             std::optional<bool> interactive, std::optional<double> interval) {
            const nb::object stream = nb::module_::import_("sys").attr("stderr");
            ProgressBarOptions options{
                .label = label,
                .initial = initial,
                .write = write_to_stderr,
                .interactive = interactive.value_or(nb::cast<bool>(stream.attr("isatty")()))};
            if (interval) options.interval.emplace(*interval);
            new (self) ProgressBar(total, std::move(options));
          },
          "total"_a, nb::kw_only(), "label"_a = "", "initial"_a = 0, "interactive"_a = nb::none(),
          "interval"_a = nb::none(), "`interval` is the least time between lines, in seconds.")
      .def("update", &ProgressBar::update, "current"_a, "values"_a = nb::tuple(),
           "Says how many steps are done in all, and which (name, number) pairs to show.")
      .def(
          "finish", [](ProgressBar& self) { self.finish(); },
          "Shows the last update and ends the line.");
}

}  // namespace tideflow::python
