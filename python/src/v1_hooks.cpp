// Hooks, scaffolds and monitored sessions.

#include "v1_hooks.h"

namespace tideflow::python {
namespace {

namespace hooking = v1::train;
using hooking::MonitoredSession;
using hooking::Scaffold;
using hooking::Timer;
using OptionalTimer = std::optional<Timer>;

/// What the package's stock hooks hold.
struct NativeHook {
  hooking::Hook hook;
};

/// Calls `adapter(name of a method, arguments...)`.
class PythonRunHook final : public hooking::SessionRunHook {
 public:
  explicit PythonRunHook(Callee adapter) : adapter_(std::move(adapter)) {}

  void begin() override { adapter_.call(std::string("begin")); }
  void after_create_session(const v1::Session& session) override {
    adapter_.call(std::string("after_create_session"), session);
  }
  hooking::RunArguments before_run(hooking::RunContext& context) override {
    const auto convert = [&](const nb::object& asked) -> hooking::RunArguments {
      context.stop_requested |= from_python<bool>(asked[2]);
      return {fetches_from_python(asked[0]), from_python<v1::Feeds>(asked[1])};
    };
    std::vector<std::pair<Tensor, Tensor>> feeds;
    for (const v1::Feed& feed : context.original.feeds) feeds.emplace_back(feed.target, feed.value);
    return adapter_.with(convert, std::string("before_run"), context.session,
                         context.original.fetches, feeds);
  }
  void after_run(hooking::RunContext& context, const Nest& results) override {
    const HeldGil gil;
    context.stop_requested |=
        from_python<bool>(adapter_.function->object()("after_run", fetched_to_python(results)));
  }
  void end(const v1::Session& session) override { adapter_.call(std::string("end"), session); }

 private:
  Callee adapter_;
};

class PythonSaverListener final : public hooking::CheckpointSaverListener {
 public:
  explicit PythonSaverListener(Callee adapter) : adapter_(std::move(adapter)) {}

  void begin() override { adapter_.call(std::string("begin")); }
  void before_save(const v1::Session& session, std::int64_t step) override {
    adapter_.call(std::string("before_save"), session, step);
  }
  bool after_save(const v1::Session& session, std::int64_t step) override {
    return adapter_.call<bool>(std::string("after_save"), session, step);
  }
  void end(const v1::Session& session, std::int64_t step) override {
    adapter_.call(std::string("end"), session, step);
  }

 private:
  Callee adapter_;
};

void bind_stock_hooks(nb::module_& m) {
  def_opaque<NativeHook>(m, "Hook");
  nb::class_<Timer>(m, "Timer")
      .def(nb::init<OptionalInt, std::optional<double>>(), nb::arg().none(), nb::arg().none())
      .def("is_due", &Timer::is_due)
      .def("note", &Timer::note)
      .def("last_step", &Timer::last_step);
  def_call(
      m, "stop_at_step_hook", +[](OptionalInt steps, OptionalInt last) {
        return NativeHook{hooking::stop_at_step_hook(steps, last)};
      });
  def_call(
      m, "nan_tensor_hook", +[](const Tensor& loss, bool fails) {
        return NativeHook{hooking::nan_tensor_hook(loss, fails)};
      });
  m.def(
      "logging_tensor_hook",
      [](nb::handle tensors, const OptionalTimer& timer, bool at_end, Like<Callee> show) {
        const auto shown = [callee = *show](const Nest& values) {
          const HeldGil gil;
          callee.function->object()(fetched_to_python(values));
        };
        return NativeHook{
            hooking::logging_tensor_hook(fetches_from_python(tensors), timer, at_end, shown)};
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  def_call(
      m, "step_counter_hook",
      +[](const Timer& timer, const std::optional<v1::summary::FileWriter>& writer,
          const hooking::Log& log) {
        return NativeHook{hooking::step_counter_hook(timer, writer, log)};
      });
  def_call(
      m, "summary_saver_hook",
      +[](const Timer& timer, const v1::summary::FileWriter& writer, const Callee& find) {
        return NativeHook{
            hooking::summary_saver_hook(timer, writer, [find] { return find.call<Tensors>(); })};
      });
  def_call(
      m, "checkpoint_saver_hook",
      +[](const io::Path& prefix, const Timer& timer, const Callee& find,
          const hooking::Listeners& listeners) {
        const auto saver = [find] {
          return find.with([](const nb::object& x) { return nb::cast<hooking::Saver>(x); });
        };
        return NativeHook{
            std::make_shared<hooking::CheckpointSaverHook>(prefix, timer, saver, listeners)};
      });
}

void bind_monitored_session(nb::module_& m) {
  using Shared = std::shared_ptr<Scaffold>;
  nb::class_<Scaffold>(m, "Scaffold")
      .def("finalize", [](Scaffold& self) { without_gil([&] { self.finalize(); }); })
      .def_prop_ro("init_op", [](const Scaffold& self) { return self.init_op; })
      .def_prop_ro("local_init_op", [](const Scaffold& self) { return self.local_init_op; })
      .def_prop_ro("summary_op", [](const Scaffold& self) { return self.summary_op; })
      .def_prop_ro("saver", [](const Scaffold& self) { return self.saver; });
  def_call(
      m, "scaffold",
      +[](const OptionalTensor& init, const v1::Feeds& feeds, const Callee& init_fn,
          const OptionalTensor& local_init, const OptionalTensor& summary,
          const std::optional<hooking::Saver>& saver) {
        auto made = std::make_shared<Scaffold>(Scaffold{init.value_or(Tensor()),
                                                        feeds,
                                                        {},
                                                        local_init.value_or(Tensor()),
                                                        summary.value_or(Tensor()),
                                                        saver});
        made->init_fn = [init_fn](const Scaffold& own, const v1::Session& x) {
          init_fn.call(own, x);
        };
        return made;
      });

  nb::class_<MonitoredSession>(m, "MonitoredSession")
      .def("run", run_from_python<MonitoredSession>, nb::arg().none(), nb::arg())
      .def("should_stop", &MonitoredSession::should_stop)
      .def("close", &MonitoredSession::close, kReleaseGil)
      .def("raw_session", [](const MonitoredSession& self) { return self.raw_session(); });
  def_call(
      m, "monitored_session",
      +[](const Shared& scaffold, const hooking::Hooks& hooks,
          const std::optional<io::Path>& checkpoint) {
        return MonitoredSession(scaffold, hooks, checkpoint);
      });
  def_call(
      m, "monitored_training_session",
      +[](const std::optional<io::Path>& folder, const std::optional<io::Path>& summary_folder,
          const Shared& scaffold, const hooking::Hooks& hooks, const OptionalTimer& checkpoints,
          const OptionalTimer& summaries, const OptionalTimer& counts, const hooking::Log& log) {
        return hooking::monitored_training_session(
            {folder, summary_folder, scaffold, hooks, checkpoints, summaries, counts, {}, log});
      });
}

void translate_nan_loss(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const hooking::NanLossError& error) {
    const nb::object type =
        nb::module_::import_("tideflow.compat.v1.train").attr("NanLossDuringTrainingError");
    PyErr_SetString(type.ptr(), error.what());
  }
}

}  // namespace

v1::train::Hooks From<v1::train::Hooks>::python(nb::handle object) {
  v1::train::Hooks hooks;
  for (const nb::handle hook : object) {
    hooks.push_back(nb::isinstance<NativeHook>(hook)
                        ? nb::cast<NativeHook>(hook).hook
                        : std::make_shared<PythonRunHook>(from_python<Callee>(hook)));
  }
  return hooks;
}

v1::train::Listeners From<v1::train::Listeners>::python(nb::handle object) {
  v1::train::Listeners listeners;
  for (const nb::handle listener : object) {
    listeners.push_back(std::make_shared<PythonSaverListener>(from_python<Callee>(listener)));
  }
  return listeners;
}

v1::train::Log From<v1::train::Log>::python(nb::handle object) {
  return [callee = from_python<Callee>(object)](const std::string& line) { callee.call(line); };
}

void bind_v1_hooks(nb::module_& m) {
  nb::register_exception_translator(translate_nan_loss);
  bind_stock_hooks(m);
  bind_monitored_session(m);
}

}  // namespace tideflow::python
