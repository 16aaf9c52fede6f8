// Python's environments for the library, and the library's for Python.

#include <nanobind/stl/optional.h>

#include <new>

#include "configs.h"
#include "modules.h"
#include "numpy.h"
#include "spaces.h"
#include "tideflow/agents/classic_control.h"

namespace tideflow::python {
namespace {

using agents::ClassicControl;
using agents::Environment;

/// Python would otherwise make and drop its state for a worker's thread at every step, and with it
/// whatever the environment keeps in a `threading.local`. The thread then needs the interpreter
/// lock in order to end.
void keep_thread_state() {
  struct KeptState {
    HeldGil state;
    ReleasedGil released;
  };
  if (PyGILState_GetThisThreadState() == nullptr) {
    thread_local const KeptState kept;
  }
}

/// Calls an `_environments.Adapter`, which is among its attributes so that the collector sees it.
class PythonEnvironment final : public Environment {
 public:
  explicit PythonEnvironment(nb::handle adapter)
      : Environment(space_from_python(adapter.attr("observation_space")),
                    space_from_python(adapter.attr("action_space"))) {}

  Nest reset(std::optional<std::int64_t> seed) override {
    keep_thread_state();
    const HeldGil gil;
    return value_from_python(observation_space(), call_python(adapter().attr("reset"), seed));
  }

  agents::Step step(const Nest& action) override {
    keep_thread_state();
    const HeldGil gil;
    const nb::object outcome =
        call_python(adapter().attr("step"), value_to_python(action_space(), action));
    return {value_from_python(observation_space(), outcome[0]), nb::cast<double>(outcome[1]),
            nb::cast<bool>(outcome[2]), nb::cast<bool>(outcome[3])};
  }

  Ref<Environment> clone() const override {
    const HeldGil gil;
    const nb::object other = adapter().attr("clone")();
    return other.is_none() ? Ref<Environment>() : of(other);
  }

  static Ref<Environment> of(nb::handle adapter) {
    const nb::object object = nb::type<PythonEnvironment>()(adapter);
    return nb::cast<Environment&>(object);
  }

 private:
  nb::object adapter() const { return existing_object(*this).attr("adapter"); }
};

void bind_classic_control(nb::module_& m) {
  nb::class_<ClassicControl, Environment>(m, "_ClassicControl", module_slots())
      .def_prop_ro(
          "observation_space",
          [](const ClassicControl& self) { return space_to_python(self.observation_space()); })
      .def_prop_ro("action_space",
                   [](const ClassicControl& self) { return space_to_python(self.action_space()); })
      .def(
          "reset",
          [](ClassicControl& self, Like<OptionalInt> seed, nb::handle options) -> Any {
            require_default(options.is_none(), "options");
            return nb::make_tuple(to_numpy(self.reset(*seed)), nb::dict());
          },
          nb::kw_only(), "seed"_a = nb::none(), "options"_a = nb::none(),
          "Begins an episode, and returns (observation, info).")
      .def(
          "step",
          [](ClassicControl& self, nb::handle action) -> Any {
            const auto [observation, reward, terminated, truncated] =
                self.step(value_from_python(self.action_space(), action));
            return nb::make_tuple(to_numpy(observation), reward, terminated, truncated, nb::dict());
          },
          "action"_a, "Returns (observation, reward, terminated, truncated, info).")
      .def_prop_rw(
          "state", [](const ClassicControl& self) -> Any { return to_numpy(self.physics()); },
          [](const ClassicControl& self, Like<Tensor> state) {
            self.physics().assign(convert_to_tensor(state.object, float64));
          },
          "As Gymnasium's. Assign to it after `reset` to start from elsewhere.")
      .def(
          "close", [](const ClassicControl& /*self*/) {}, "It holds nothing that needs closing.")
      .def_prop_ro("max_episode_steps", &ClassicControl::max_episode_steps)
      .def("__reduce__", [](nb::handle self) {
        return nb::module_::import_("tideflow._environments").attr("reduce_native")(self);
      });

  nb::class_<agents::CartPole, ClassicControl>(m, "CartPole", module_slots(),
                                               "Gymnasium's CartPole-v1, in C++.")
      .def(nb::init<std::int64_t>(), "max_episode_steps"_a = 500);
  nb::class_<agents::Pendulum, ClassicControl>(m, "Pendulum", module_slots(),
                                               "Gymnasium's Pendulum-v1, in C++.")
      .def(nb::init<std::int64_t>(), "max_episode_steps"_a = 200);
}

}  // namespace

Ref<Environment> environment_from_python(nb::handle environment, bool may_copy) {
  const nb::object adapted =
      nb::module_::import_("tideflow._environments").attr("adapt")(environment, may_copy);
  if (nb::isinstance<Environment>(adapted)) return nb::cast<Environment&>(adapted);
  return PythonEnvironment::of(adapted);
}

void bind_environments(nb::module_& m) {
  const nb::class_<Environment, Module> base(m, "_Environment", module_slots());
  nb::class_<PythonEnvironment, Environment>(m, "_PythonEnvironment", module_slots())
      .def("__init__", [](Self<PythonEnvironment> self, nb::handle adapter) {
        new (self.p) PythonEnvironment(adapter);
        nb::inst_dict(self.h)["adapter"] = adapter;
      });
  bind_classic_control(m);
}

}  // namespace tideflow::python
