#include "callbacks.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <new>

#include "callback_hooks.h"
#include "configs.h"
#include "nests.h"
#include "plain_bases.h"
#include "tideflow/train/callbacks.h"
#include "tideflow/train/csv_logger.h"
#include "tideflow/train/progress_logger.h"
#include "tideflow/train/saving_callbacks.h"
#include "tideflow/train/tensorboard.h"

namespace tideflow::python {
namespace {

template <class T, class Base = Callback>
auto callback_class(nb::module_& m, const char* name, const char* doc) {
  return nb::class_<T, Base, PythonCallback<T>>(m, name, module_slots(), doc);
}

template <class T, class Base = Callback>
auto def_callback(nb::module_& m, const char* name, const char* doc) {
  return def_options_constructor<T, PythonCallback<T>>(callback_class<T, Base>(m, name, doc));
}

/// Shows an int64 variable as a plain attribute.
template <class Class, class T>
void def_counter(Class& type, const char* name, const Variable& (T::*counter)() const) {
  type.def_prop_rw(
      name,
      [counter](const T& self) { return (self.*counter)().value().template item<std::int64_t>(); },
      [counter](const T& self, Like<std::int64_t> value) { (self.*counter)().assign(*value); });
}

/// Unlike a module's, it does not name the models that a callback is given to look at.
void set_callback_attribute(nb::handle self, const nb::str& name, nb::handle value) {
  if (restates_option(self, name, value)) return;
  if (PyObject_GenericSetAttr(self.ptr(), name.ptr(), value.ptr()) != 0) nb::raise_python_error();
}

/// Programs add to the dict and replace it, so it is kept, and only gains the newer epochs.
nb::dict history_dict(History& self) {
  const nb::dict attributes = nb::inst_dict(module_to_python(self));
  const auto columns = nb::borrow<nb::dict>(attributes.attr("setdefault")("_history", nb::dict()));
  const std::vector<Logs>& rows = self.logs();
  for (auto i = nb::cast<std::size_t>(attributes.attr("get")("_shown", 0)); i < rows.size(); ++i) {
    for (const auto [name, value] : logs_to_python(rows[i])) {
      columns.attr("setdefault")(name, nb::list()).attr("append")(value);
    }
  }
  attributes["_shown"] = rows.size();
  return columns;
}

/// A copy leaves the model behind.
nb::tuple history_state(History& self) {
  return nb::make_tuple(self.epochs(), history_dict(self), module_to_python(self).attr("params"));
}

void restore_history(Self<History> self, const nb::tuple& state) {
  new (self.p) PythonCallback<History>();
  finish_construction(self.h);
  for (const nb::handle epoch : state[0]) nb::type<History>().attr("on_epoch_end")(self.h, epoch);
  self.h.attr("history") = state[1];
  self.h.attr("params") = state[2];
}

void bind_history(nb::module_& m) {
  callback_class<History>(m, "History", "Keeps the logs of each epoch. `fit` returns one.")
      .def("__init__", [](History* self) { new (self) PythonCallback<History>(); })
      .def("__getstate__", history_state)
      .def("__setstate__", restore_history)
      .def_prop_ro("epoch", &History::epochs, "The numbers of the epochs.")
      .def_prop_rw(
          "history", history_dict,
          [](History& self, const nb::dict& columns) {
            history_dict(self);
            nb::inst_dict(module_to_python(self))["_history"] = columns;
          },
          "A list of values for each name in the logs.");
}

void bind_monitors(nb::module_& m) {
  nb::class_<MonitorCallback, Callback> monitor(m, "MonitorCallback", module_slots(),
                                                "Follows one value of the epochs' logs.");
  monitor.def_prop_rw(
      "best", &MonitorCallback::best,
      [](MonitorCallback& self, Like<std::optional<double>> value) { self.set_best(*value); },
      nb::for_setter("value"_a.none()));
  monitor.def(
      "get_monitor_value",
      [](nb::handle self, const Any& logs) -> Any {
        return logs.is_none() ? nb::none() : logs.attr("get")(self.attr("monitor"));
      },
      "logs"_a.none(), "For a subclass: the monitored value, or None.");
  def_counter(monitor, "wait", &MonitorCallback::wait);

  auto stopping = def_callback<EarlyStopping, MonitorCallback>(
      m, "EarlyStopping", "Stops training once a value has stopped improving.");
  def_counter(stopping, "stopped_epoch", &EarlyStopping::stopped_epoch);
  def_counter(stopping, "best_epoch", &EarlyStopping::best_epoch);
  stopping.def_prop_ro("best_weights", [](const EarlyStopping& self) -> Any {
    nb::list arrays;
    for (const Variable& copy : self.best_weights()) arrays.append(to_python(copy).attr("numpy")());
    return arrays.empty() ? nb::none() : nb::object(arrays);
  });

  auto plateau = def_callback<ReduceLROnPlateau, MonitorCallback>(
      m, "ReduceLROnPlateau", "Lowers the learning rate once a value has stopped improving.");
  def_counter(plateau, "cooldown_counter", &ReduceLROnPlateau::cooldown_counter);
}

/// `schedule` takes the epoch and the rate, or only the epoch.
double scheduled_rate(nb::handle callback, std::int64_t epoch, double rate) {
  const HeldGil gil;
  const nb::object schedule = callback.attr("schedule");
  nb::object result;
  try {
    result = schedule(epoch, rate);
  } catch (const nb::python_error& error) {
    // One from inside the function has a traceback, and is the user's to see.
    if (!error.matches(PyExc_TypeError) || error.traceback()) throw;
    result = schedule(epoch);
  }
  if (result.is_none()) throw ValueError("LearningRateScheduler: `schedule` returned None.");
  return from_python<double>(result);
}

void bind_scheduler(nb::module_& m) {
  callback_class<LearningRateScheduler>(m, "LearningRateScheduler",
                                        "Sets the rate to `schedule(epoch, rate)` for each epoch.")
      .def(
          "__init__",
          [](Self<LearningRateScheduler> self, const nb::callable& schedule, const Any& verbose) {
            const auto call = [object = self.h](std::int64_t epoch, double rate) {
              return scheduled_rate(object, epoch, rate);
            };
            new (self.p)
                PythonCallback<LearningRateScheduler>(call, verbose_from_python(verbose) > 0);
            nb::inst_dict(self.h)["schedule"] = schedule;
            fix_keywords(self.h, "verbose"_a = verbose);
          },
          "schedule"_a, "verbose"_a = 0);
}

void bind_list(nb::module_& m) {
  nb::class_<CallbackList, Callback, PythonCallback<CallbackList>>(
      m, "CallbackList", module_slots(/*with_refs=*/true),
      "Passes each hook on to some callbacks, for a training loop of your own.")
      .def(
          "__init__",
          [](Self<CallbackList> self, const Any& callbacks, bool add_history, bool add_progbar,
             const Any& model, const nb::kwargs& params) {
            CallbackListOptions options{.model = model_from_python(model),
                                        .params = params_from_python(params),
                                        .console = python_stdout};
            const CallbackParams given = options.params;
            options.params.verbose = add_progbar ? std::max<std::int64_t>(given.verbose, 1) : 0;
            Callbacks members = callbacks_from_python(callbacks);
            if (add_history) ensure_history(members);
            new (self.p) PythonCallback<CallbackList>(members, options);
            finish_construction(self.h);
            if (!add_progbar) self.p->set_params(given);
            keep_model(self.h, model);
            for (const Ref<Callback>& member : members)
              keep_model(module_to_python(*member), model);
          },
          "callbacks"_a = nb::none(), "add_history"_a = false, "add_progbar"_a = false,
          "model"_a = nb::none(), "params"_a)
      .def(
          "append", [](CallbackList& self, Callback& callback) { self.append(callback); },
          "callback"_a)
      .def_prop_ro("callbacks", [](const CallbackList& self) {
        nb::list objects;
        for (const Ref<Callback>& member : self.callbacks())
          objects.append(module_to_python(*member));
        return objects;
      });
}

}  // namespace

nb::object ensure_history(Callbacks& callbacks) {
  for (const Ref<Callback>& callback : callbacks) {
    if (dynamic_cast<History*>(callback.get()) != nullptr) return module_to_python(*callback);
  }
  nb::object history = nb::type<History>()();
  callbacks.emplace_back(nb::cast<History&>(history));
  return history;
}

void bind_callbacks(nb::module_ m) {
  nb::class_<Callback, Module, PythonCallback<Callback>> base(
      m, "Callback", module_slots(),
      "Watches and steers `fit`, `evaluate` and `predict`. A subclass overrides the hooks it "
      "needs.");
  def_plain_base<Callback, PythonCallback<Callback>>(base);
  base.def("__setattr__", set_callback_attribute, "name"_a, "value"_a.none());
  def_callback_hooks(base);

  bind_history(m);
  bind_monitors(m);
  bind_scheduler(m);
  bind_list(m);
  def_callback<TerminateOnNaN>(m, "TerminateOnNaN", "Stops training at a loss that is not finite.");
  def_callback<ModelCheckpoint, MonitorCallback>(
      m, "ModelCheckpoint", "Saves the model after each epoch, or only the best.");
  def_callback<BackupAndRestore>(
      m, "BackupAndRestore",
      "Lets a `fit` that was cut off go on, with the bits that it would have had.");
  def_callback<TensorBoard>(
      m, "TensorBoard", "Writes the logs, and all summaries inside the model, for TensorBoard.");
  callback_class<CSVLogger>(m, "CSVLogger", "Writes each epoch's logs as a row of a CSV file.")
      .def(
          "__init__",
          [](Self<CSVLogger> self, const std::filesystem::path& filename,
             const std::string& separator, bool append) {
            new (self.p)
                PythonCallback<CSVLogger>(CSVLoggerOptions{filename.string(), separator, append});
            show_options(self.h, self.p->config());
          },
          "filename"_a, "separator"_a = ",", "append"_a = false);
  callback_class<ProgbarLogger>(m, "ProgbarLogger", "Shows progress as `verbose` asks.")
      .def("__init__",
           [](ProgbarLogger* self) { new (self) PythonCallback<ProgbarLogger>(python_stdout); });
  bind_progbar(m);
}

}  // namespace tideflow::python
