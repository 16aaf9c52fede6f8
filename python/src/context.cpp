#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "bindings.h"
#include "debugging.h"
#include "tideflow/core/error.h"
#include "tideflow/cpu/isa.h"
#include "tideflow/ops/debugging.h"

namespace tideflow::python {
namespace {

/// Each scope restores the one before it, so they must end in reverse order and on their own
/// thread, however Python's generators interleave the blocks.
class OpenScopes {
 public:
  static OpenScopes& of_thread() {
    thread_local OpenScopes scopes;
    return scopes;
  }
  ~OpenScopes() {
    while (!scopes_.empty()) scopes_.pop_back();
  }

  void enter(const Scope& scope) { scopes_.push_back(scope.open()); }
  void exit() {
    if (scopes_.empty()) throw StateError("a scope must end on the thread that entered it.");
    scopes_.pop_back();
  }

 private:
  std::vector<std::shared_ptr<void>> scopes_;
};

}  // namespace

void bind_context(nb::module_& m) {
  nb::class_<Scope>(m, "Scope", "A setting that holds for a `with` block on this thread.")
      .def(
          "__enter__",
          [](const Scope& self) -> Any {
            without_gil([&] { OpenScopes::of_thread().enter(self); });
            return self.result ? self.result->object() : nb::cast(scoped_name(""));
          },
          "Gives the path of the name scope, or a writer's scope that writer.")
      .def("__exit__", [](const Scope& /*self*/, const nb::args& /*exception*/) {
        without_gil([] { OpenScopes::of_thread().exit(); });
      });

  m.def(
      "name_scope", [](const std::string& name) { return Scope::of<NameScope>(name); }, "name"_a,
      "Labels ops in errors, graphs and profiles, and leads the names of variables and summaries.");
  m.def(
      "init_scope", [] { return Scope::of<EagerScope>(); },
      "Runs ops at once and unrecorded, even inside a traced function or under a tape.");
  m.def(
      "device", [](const std::string& name) { return Scope::of<DeviceScope>(name); },
      "device_name"_a, "Asks for a device. Any but the CPU warns once, and runs on the CPU.");
  m.def(
      "scoped_name", [](const std::string& name) { return scoped_name(name); }, "name"_a,
      "`name` after the path of the present name scope.");
  m.def("executing_eagerly", executing_eagerly, "False while a function is being traced.");

  def_op(
      m, "check_numerics",
      +[](const Tensor& x, const std::string& message) { return check_numerics(x, message); },
      "`tensor`, unless it or its gradient has a NaN or an infinity, which raises NumericsError.",
      "tensor"_a, "message"_a);
  m.def(
      "enable_check_numerics", [] { enable_check_numerics(true); },
      "Makes the first op on this thread that gives a NaN or an infinity raise NumericsError.");
  m.def(
      "disable_check_numerics", [] { enable_check_numerics(false); },
      "Undoes `enable_check_numerics`.");
  bind_debugging(m.def_submodule("debugging"));

  m.def("get_intra_op_parallelism_threads", num_threads, "How many threads large work uses.");
  m.def("set_intra_op_parallelism_threads", set_num_threads, "num_threads"_a,
        "Set it before calling compiled functions, whose plans keep their split.");
  m.def("instruction_set", instruction_set,
        "The vector instructions in use. The environment variable TIDEFLOW_ISA chooses them.");
  m.def("available_instruction_sets", available_instruction_sets, "Fastest first.");
}

}  // namespace tideflow::python
