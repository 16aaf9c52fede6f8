// `tf.summary`: writers, settings, and the summaries themselves.
#include "tideflow/summary/summary.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "configs.h"
#include "console.h"
#include "function.h"
#include "modules.h"
#include "tideflow/summary/helpers.h"
#include "tideflow/train/tensorboard.h"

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

Tensor step_from(Like<OptionalTensor> step) { return (*step).value_or(Tensor()); }

/// Converts the data and the step, and then calls `log` with them and without the lock.
template <class Log>
void log_summary(Like<Tensor> data, Like<OptionalTensor> step, const Log& log) {
  const Tensor value = *data;
  const Tensor at = step_from(step);
  without_gil([&] { log(value, at); });
}

Scope record_if(nb::handle condition) {
  if (!PyCallable_Check(condition.ptr())) {
    return Scope::of<summary::RecordIf>(from_python<Tensor>(condition));
  }
  return Scope::of<summary::RecordIf>(
      summary::RecordIf::Condition([function = PythonValue::strong(condition)] {
        const HeldGil gil;
        return from_python<Tensor>(function->object()());
      }));
}

void bind_writer(nb::module_& m) {
  nb::class_<Writer>(m, "SummaryWriter", "An open event file, which any thread may use.")
      .def(
          "as_default",
          [](Self<Writer> self, Like<Step> step) {
            return Scope{Scope::of<summary::WriterScope>(*self.p, *step).open,
                         PythonValue::strong(self.h)};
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
          "tag"_a, "value"_a, "step"_a, kReleaseGil, "Logs a point under exactly this tag.")
      .def("flush", &Writer::flush, kReleaseGil, "Lets TensorBoard see all summaries so far.")
      .def("close", &Writer::close, kReleaseGil)
      .def_prop_ro(
          "path", [](const Writer& self) { return self.path().string(); }, "Of the event file.");

  m.def(
      "create_file_writer",
      [](const std::filesystem::path& logdir, std::optional<int> max_queue,
         std::optional<int> flush_millis, const OptionalName& filename_suffix,
         const OptionalName& /*name*/, Like<OptionalInt> first_step) {
        summary::WriterOptions options{.first_step = *first_step,
                                       .filename_suffix = filename_suffix.value_or("")};
        options.max_queue = max_queue.value_or(options.max_queue);
        options.flush_millis = flush_millis.value_or(options.flush_millis);
        return summary::create_file_writer(logdir, options);
      },
      "logdir"_a, "max_queue"_a = nb::none(), "flush_millis"_a = nb::none(),
      "filename_suffix"_a = nb::none(), "name"_a = nb::none(), nb::kw_only(),
      "first_step"_a = nb::none(),
      "Starts an event file. TensorBoard drops what earlier runs logged from `first_step` on, "
      "which is by default the step of the first summary. `name` labels TensorFlow's op only.");
  m.def(
      "flush", [](const Writer* writer) { writer != nullptr ? writer->flush() : summary::flush(); },
      "writer"_a = nb::none(), kReleaseGil, "Flushes this writer, or the default one.");
}

void bind_settings(nb::module_& m) {
  m.def(
      "set_step", [](Like<Step> step) { summary::set_step(*step); }, "step"_a.none(),
      "Sets the step of summaries that give none. A variable is read for each.");
  m.def(
      "get_step",
      [] {
        Tensor step = summary::get_step();
        return step.defined() ? OptionalTensor(step) : std::nullopt;
      },
      "The default step, or None.");
  m.def("record_if", record_if, "condition"_a,
        "In a `with` block, summaries are computed and recorded only if this holds. It is a bool, "
        "a tensor or a function.");
  m.def("should_record_summaries", summary::should_record_summaries, kReleaseGil,
        "Whether there is a writer, and the condition holds.");

  using summary::Group;
  const auto scope_of = [](const Group& self) {
    return nb::cast(Scope::of<summary::GroupScope>(self));
  };
  nb::class_<Group>(
      m, "Group",
      "The summaries in its `with` blocks get its name before their tags. They are "
      "recorded at the steps that `every` divides, and go to `writer` if there is one.")
      .def(
          "__init__",
          [](Group* self, const std::string& name, std::int64_t every,
             std::optional<Writer> writer) { new (self) Group(name, {every, std::move(writer)}); },
          "name"_a, "every"_a = 1, "writer"_a = nb::none())
      .def_prop_ro("name", &Group::name)
      .def("__enter__", [=](const Group& self) { scope_of(self).attr("__enter__")(); })
      .def("__exit__",
           [=](const Group& self, const nb::args&) { scope_of(self).attr("__exit__")(); });
}

void bind_kinds(nb::module_& m) {
  using Name = const std::string&;
  using At = Like<OptionalTensor>;
  m.def(
      "scalar",
      [](Name name, Like<Tensor> data, At step, const OptionalName& description) {
        log_summary(data, step, [&](const Tensor& value, const Tensor& at) {
          summary::scalar(name, value, at, description.value_or(""));
        });
      },
      "name"_a, "data"_a, "step"_a = nb::none(), "description"_a = nb::none(),
      "Logs a number. Several for one step give their mean.");
  m.def(
      "histogram",
      [](Name name, Like<Tensor> data, At step, OptionalInt buckets,
         const OptionalName& description) {
        summary::HistogramOptions options{.description = description.value_or("")};
        options.buckets = buckets.value_or(options.buckets);
        log_summary(data, step, [&](const Tensor& values, const Tensor& at) {
          summary::histogram(name, values, at, options);
        });
      },
      "name"_a, "data"_a, "step"_a = nb::none(), "buckets"_a = nb::none(),
      "description"_a = nb::none(), "Logs how numbers are spread. Several for one step give one.");
  m.def(
      "image",
      [](Name name, Like<Tensor> data, At step, Like<std::int64_t> max_outputs,
         const OptionalName& description) {
        const summary::MediaOptions options{*max_outputs, description.value_or("")};
        log_summary(data, step, [&](const Tensor& images, const Tensor& at) {
          summary::image(name, images, at, options);
        });
      },
      "name"_a, "data"_a, "step"_a = nb::none(), "max_outputs"_a = 3, "description"_a = nb::none(),
      "Logs [count, height, width, channels], of uint8 or of floats in [0, 1].");
  m.def(
      "audio",
      [](Name name, Like<Tensor> data, Like<std::int64_t> sample_rate, At step,
         Like<std::int64_t> max_outputs, const OptionalName& encoding,
         const OptionalName& description) {
        require_default(encoding.value_or("wav") == "wav", "encoding");
        const summary::MediaOptions options{*max_outputs, description.value_or("")};
        log_summary(data, step, [&, rate = *sample_rate](const Tensor& clips, const Tensor& at) {
          summary::audio(name, clips, rate, at, options);
        });
      },
      "name"_a, "data"_a, "sample_rate"_a, "step"_a = nb::none(), "max_outputs"_a = 3,
      "encoding"_a = nb::none(), "description"_a = nb::none(),
      "Logs [count, frames, channels], of floats in [-1, 1].");
  m.def(
      "text",
      [](Name name, Like<Tensor> data, At step, const OptionalName& description) {
        log_summary(data, step, [&](const Tensor& strings, const Tensor& at) {
          summary::text(name, strings, at, description.value_or(""));
        });
      },
      "name"_a, "data"_a, "step"_a = nb::none(), "description"_a = nb::none(),
      "Logs Markdown. A vector or a matrix of strings is shown as a table.");
  m.def(
      "hparams",
      [](const nb::dict& values, const OptionalName& trial_id) {
        const Config config = option_from_python(values);
        without_gil([&] { summary::hparams(config, trial_id.value_or("")); });
      },
      "hparams"_a, "trial_id"_a = nb::none(),
      "Logs this run's settings, for TensorBoard to show beside its scalars.");
  m.def(
      "graph",
      [](nb::handle source, const nb::args& args, const nb::kwargs& kwargs) {
        if (nb::isinstance<Layer>(source)) {
          require_default(args.empty() && kwargs.empty(), "args");
          return without_gil([&layer = nb::cast<Layer&>(source)] { summary::graph(layer); });
        }
        const Function function = compiled_function_of(source);
        const Nest arguments = packed_arguments(source, args, kwargs);
        without_gil([&] { summary::graph(function, arguments); });
      },
      "graph_data"_a, "args"_a, "kwargs"_a,
      "Logs the graph of a model or a layer, or of a `tf.function` for these arguments.");
}

void bind_summary_helpers(nb::module_& m) {
  using At = Like<OptionalTensor>;
  const auto def_helper = [&](const char* name, decltype(&summary::statistics) helper,
                              const char* doc) {
    const auto bound = [helper](const std::string& tag, Like<Tensor> data, At step) {
      log_summary(data, step,
                  [&](const Tensor& values, const Tensor& at) { helper(tag, values, at); });
    };
    m.def(name, bound, "name"_a, "data"_a, "step"_a = nb::none(), doc);
  };
  def_helper("statistics", summary::statistics, "Logs the mean, deviation, range and histogram.");
  def_helper("activation", summary::activation,
             "Logs the histogram, the share of zeros and the RMS.");
  m.def(
      "gradient_norms",
      [](const nb::iterable& gradients, const Variables& variables, At step) {
        const auto given = from_python<Tensors>(nb::list(gradients));
        without_gil([&, at = step_from(step)] { summary::gradient_norms(given, variables, at); });
      },
      "gradients"_a, "variables"_a, "step"_a = nb::none(),
      "Logs the norm of each gradient, and of all together.");
  m.def(
      "learning_rate",
      [](const Optimizer& optimizer, At step) {
        without_gil([&, at = step_from(step)] { summary::learning_rate(optimizer, at); });
      },
      "optimizer"_a, "step"_a = nb::none(), "Logs the rate of the optimizer's next step.");

  using summary::AveragedLoss;
  nb::class_<AveragedLoss, Module>(m, "AveragedLoss", module_slots(),
                                   "Logs a loss and its moving average. Save it with the model.")
      .def(nb::init<std::string, double>(), "name"_a = "loss", "decay"_a = 0.99)
      .def(
          "__call__",
          [](const AveragedLoss& self, Like<Tensor> loss, At step) {
            return without_gil(
                [&, value = *loss, at = step_from(step)] { return self(value, at); });
          },
          "loss"_a, "step"_a = nb::none(), "Updates the average, and returns it.");
  nb::class_<summary::StepRate>(m, "StepRate", "Logs the steps per second since its last summary.")
      .def(nb::init<std::string>(), "name"_a = "steps_per_second")
      .def(
          "__call__",
          [](const summary::StepRate& self, At step) {
            without_gil([&, at = step_from(step)] { self(at); });
          },
          "step"_a = nb::none());
}

}  // namespace

void bind_summary(nb::module_ m) {
  bind_writer(m);
  bind_settings(m);
  bind_kinds(m);
  bind_summary_helpers(m);
  bind_progress_bar(m);
}

}  // namespace tideflow::python
