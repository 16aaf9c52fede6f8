#include "console.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>
#include <set>

#include "bindings.h"
#include "numpy.h"
#include "tideflow/core/error.h"
#include "tideflow/summary/averaging_bar.h"

namespace tideflow::python {
namespace {

void write_to_stdout(std::string_view text) {
  const HeldGil gil;
  // A bar also draws as an exception unwinds through it, and as the interpreter ends.
  const nb::error_scope pending;
  const nb::handle stream = PySys_GetObject("stdout");
  if (!stream || stream.is_none()) return;
  call_python(stream.attr("write"), nb::str(text.data(), text.size()));
  if (nb::hasattr(stream, "flush")) call_python(stream.attr("flush"));
}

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

bool is_terminal(nb::handle stream) {
  return nb::hasattr(stream, "isatty") && from_python<bool>(call_python(stream.attr("isatty")));
}

/// Jupyter and Colab put a stream of this class in the place of `sys.stdout`.
bool is_notebook(nb::handle stream) {
  const nb::object modules = nb::module_::import_("sys").attr("modules");
  const nb::object streams = modules.attr("get")("ipykernel.iostream");
  return !streams.is_none() && nb::isinstance(stream, streams.attr("OutStream"));
}

std::set<std::string> names_in(nb::handle names) {
  std::set<std::string> result;
  if (names.is_none()) return result;
  for (const nb::handle name : names) result.insert(from_python<std::string>(name));
  return result;
}

/// An array stands for its mean.
ProgressBar::Values bar_values(nb::handle pairs) {
  ProgressBar::Values values;
  if (pairs.is_none()) return values;
  for (const nb::handle pair : pairs) {
    const nb::object array = call_python(numpy().attr("asarray"), nb::object(pair[1]));
    const nb::object number = call_python(numpy().attr("mean"), array);
    values.emplace_back(from_python<std::string>(pair[0]), from_python<double>(number));
  }
  return values;
}

void construct_progbar(AveragingBar* self, Like<OptionalInt> target, std::size_t width,
                       const Any& verbose, double interval, const Any& stateful_metrics,
                       const Any& stateless_metrics, const std::string& unit_name) {
  if (!stateful_metrics.is_none() && !stateless_metrics.is_none()) {
    throw ValueError("Progbar: give only one of `stateful_metrics` and `stateless_metrics`.");
  }
  ProgressBarOptions options = python_stdout();
  options.width = width;
  options.unit = unit_name;
  const std::int64_t level = verbose_from_python(verbose);
  if (level == 0) options.write = [](std::string_view /*text*/) {};
  if (level != 1) options.interactive = false;
  if (level != 1) options.interval = std::chrono::duration<double>::max();
  if (options.interactive == true) options.interval.emplace(interval);
  const bool lists_averaged = !stateless_metrics.is_none();
  const auto is_averaged =
      [lists_averaged, names = names_in(lists_averaged ? stateless_metrics : stateful_metrics)](
          const std::string& name) { return names.contains(name) == lists_averaged; };
  new (self) AveragingBar(*target, std::move(options), is_averaged);
}

}  // namespace

ProgressBarOptions python_stdout() {
  const HeldGil gil;
  const nb::object stream = nb::module_::import_("sys").attr("stdout");
  ProgressBarOptions options{.write = write_to_stdout, .interactive = is_notebook(stream)};
  if (options.interactive == false && is_terminal(stream)) {
    options.interactive = true;
    const nb::object size = nb::module_::import_("shutil").attr("get_terminal_size")();
    options.columns = nb::cast<std::size_t>(size.attr("columns"));
  }
  return options;
}

std::int64_t verbose_from_python(nb::handle verbose) {
  if (nb::isinstance<nb::str>(verbose)) {
    const auto text = from_python<std::string>(verbose);
    if (text == "auto") return 1;
    throw ValueError("verbose must be 0, 1, 2 or \"auto\", but is \"" + text + "\".");
  }
  if (verbose.is_none() || PyBool_Check(verbose.ptr())) return verbose.is(Py_True) ? 1 : 0;
  return from_python<std::int64_t>(verbose);
}

void bind_progbar(nb::module_& m) {
  nb::class_<AveragingBar>(
      m, "Progbar", nb::dynamic_attr(),
      "Shows on `sys.stdout` how far a loop has come, and the means of values.")
      .def("__init__", construct_progbar, "target"_a.none(), "width"_a = 20, "verbose"_a = 1,
           "interval"_a = 0.05, "stateful_metrics"_a = nb::none(),
           "stateless_metrics"_a = nb::none(), "unit_name"_a = "step")
      .def(
          "update",
          [](AveragingBar& self, Like<std::int64_t> current, const Any& values,
             std::optional<bool> finalize) { self.update(*current, bar_values(values), finalize); },
          "current"_a, "values"_a = nb::none(), "finalize"_a = nb::none(),
          "Says how many steps are done in all, and gives (name, number) pairs for the last ones.")
      .def(
          "add",
          [](AveragingBar& self, Like<std::int64_t> n, const Any& values) {
            self.add(*n, bar_values(values));
          },
          "n"_a, "values"_a = nb::none(), "The same for `n` more steps.");
}

void bind_progress_bar(nb::module_& m) {
  nb::class_<ProgressBar>(m, "ProgressBar", "Shows on `sys.stderr` how far a loop has come.")
      .def(
          "__init__",
          [](ProgressBar* self, std::int64_t total, const std::string& label, std::int64_t initial,
             std::optional<bool> interactive, std::optional<double> interval) {
            const nb::object stream = nb::module_::import_("sys").attr("stderr");
            ProgressBarOptions options{.label = label,
                                       .initial = initial,
                                       .write = write_to_stderr,
                                       .interactive = interactive.value_or(is_terminal(stream))};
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
