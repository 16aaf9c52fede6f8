#include "tideflow/summary/summary.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "bindings.h"
#include "tideflow/summary/progress_bar.h"

namespace tideflow::python {

using summary::Step;
using summary::Writer;

TIDEFLOW_ARGUMENT(Step, "tideflow.types.TensorLike");

Step From<Step>::python(nb::handle object) {
  if (object.is_none()) return {};
  if (const Variable* variable = as_variable(object)) return *variable;
  return from_python<Tensor>(object);
}

namespace {

/// Through `sys.stderr`, which is where notebooks and test runners look.
void write_to_stderr(std::string_view text) {
  const nb::gil_scoped_acquire gil;
  PySys_FormatStderr("%s", std::string(text).c_str());
  try {
    nb::module_::import_("sys").attr("stderr").attr("flush")();
  } catch (nb::python_error& error) {
    // A bar also draws as it is destroyed, when nothing can be raised.
    error.discard_as_unraisable("ProgressBar");
  }
}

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

}  // namespace

void bind_summary(nb::module_ m) {
  nb::class_<Writer>(m, "SummaryWriter", "An open event file, which any thread may use.")
      .def(
          "as_default",
          [](const Writer& self, Like<Step> step) {
            return Scope::of<summary::WriterScope>(self, *step);
          },
          "step"_a = nb::none(), "Makes this the thread's writer for a `with` block.")
      .def(
          "set_as_default", [](const Writer& self, Like<Step> step) { self.set_as_default(*step); },
          "step"_a = nb::none(), "Makes this the thread's writer from now on.")
      .def(
          "write_scalar",
          [](const Writer& self, const std::string& tag, float value, std::int64_t step) {
            self.write_scalar(tag, value, step);
          },
          "tag"_a, "value"_a, "step"_a, kReleaseGil, "Writes a point now, under exactly this tag.")
      .def("flush", &Writer::flush, kReleaseGil, "Lets TensorBoard see all summaries so far.")
      .def("close", &Writer::close, kReleaseGil)
      .def_prop_ro(
          "path", [](const Writer& self) { return self.path().string(); }, "Of the event file.");

  m.def(
      "create_file_writer",
      [](const std::filesystem::path& logdir, std::optional<int> max_queue,
         std::optional<int> flush_millis, Like<OptionalInt> first_step) {
        summary::WriterOptions options{.first_step = *first_step};
        options.max_queue = max_queue.value_or(options.max_queue);
        options.flush_millis = flush_millis.value_or(options.flush_millis);
        return summary::create_file_writer(logdir, options);
      },
      "logdir"_a, "max_queue"_a = nb::none(), "flush_millis"_a = nb::none(), nb::kw_only(),
      "first_step"_a = nb::none(),
      "Starts an event file. TensorBoard drops what earlier runs logged from `first_step` on, "
      "which is by default the step of the first summary.");
  m.def(
      "scalar",
      [](const std::string& name, Like<Tensor> data, Like<OptionalTensor> step) {
        const Tensor value = *data;
        const Tensor at = (*step).value_or(Tensor());
        without_gil([&] { summary::scalar(name, value, at); });
      },
      "name"_a, "data"_a, "step"_a = nb::none(),
      "Logs a scalar to the default writer. A compiled function does so at each call.");
  m.def(
      "flush", [](const Writer* writer) { writer != nullptr ? writer->flush() : summary::flush(); },
      "writer"_a = nb::none(), kReleaseGil, "Flushes this writer, or the default one.");
  m.def(
      "set_step", [](Like<Step> step) { summary::set_step(*step); }, "step"_a.none(),
      "Sets the step of summaries that give none. A variable is read for each.");
  bind_progress_bar(m);
}

}  // namespace tideflow::python
