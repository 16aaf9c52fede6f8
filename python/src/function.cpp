#include "tideflow/runtime/function.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "bindings.h"
#include "function.h"
#include "nests.h"
#include "tideflow/runtime/traces.h"

namespace tideflow::python {
namespace {

/// The base of the class that `tf.function` returns. That subclass has the Python function, and
/// supplies `_bind`, from a call's arguments to one flat tuple, and `_trace`, which takes the
/// tuple.
class PythonFunction {
 public:
  /// A call with `arity` positional arguments and no others skips `_bind`.
  PythonFunction(nb::handle self, std::optional<std::size_t> arity, FunctionOptions options)
      : self_(self),
        arity_(arity),
        function_(Function([this](const Nest& arguments) { return trace(arguments); },
                           std::move(options))) {}
  PythonFunction(const PythonFunction&) = delete;
  PythonFunction& operator=(const PythonFunction&) = delete;

  const Function& get() const { return function_.value(); }

  Nest pack(const nb::args& args, const nb::kwargs& kwargs) const {
    const bool is_flat = kwargs.empty() && arity_ == args.size();
    const nb::tuple flat =
        is_flat ? nb::borrow<nb::tuple>(args) : nb::tuple(self_.attr("_bind")(args, kwargs));
    std::vector<Nest> items;
    items.reserve(flat.size());
    for (const nb::handle item : flat) items.push_back(nest_from_python(item, Leaves::keys));
    return Nest::list(std::move(items));
  }

  /// Runs the Python body on the same arguments that a trace would bind.
  nb::object call_eagerly(const nb::args& args, const nb::kwargs& kwargs) const {
    return self_.attr("_trace")(self_.attr("_bind")(args, kwargs));
  }

  /// Runs the Python body on the tensors of a call, and converts its results as a trace does.
  Nest run_body(const Nest& arguments) const {
    return nest_from_python(self_.attr("_trace")(nest_to_python(arguments)), Leaves::tensors);
  }

  int traverse(visitproc visit, void* arg) const {
    for (const Observed& value : cached_) {
      if (const int stop = value.traverse(visit, arg)) return stop;
    }
    return 0;
  }

  void clear() {
    cached_.clear();
    function_.reset();
  }

 private:
  Nest trace(const Nest& arguments) {
    const HeldGil gil;
    Nest result = run_body(arguments);
    std::erase_if(cached_, [](const Observed& value) { return value.expired(); });
    observe(arguments);
    observe(result);
    return result;
  }

  void observe(const Nest& nest) {
    for (const Nest& item : nest.items()) observe(item);
    const auto* host = std::get_if<Nest::Host>(&nest.static_value());
    if (host == nullptr) return;
    const auto value = std::dynamic_pointer_cast<const PythonValue>(*host);
    const auto is_value = [&](const Observed& seen) { return seen.is(value); };
    // The body may run twice on one set of arguments, and a count must be reported only once.
    if (value && std::none_of(cached_.begin(), cached_.end(), is_value))
      cached_.emplace_back(value);
  }

  nb::handle self_;
  std::optional<std::size_t> arity_;
  std::optional<Function> function_;
  /// The Python objects in the keys and results of the traces.
  std::vector<Observed> cached_;
};

void construct_function(nb::pointer_and_handle<PythonFunction> self, const std::string& name,
                        std::optional<std::size_t> arity, const std::optional<nb::list>& specs,
                        bool reduce_retracing, std::vector<std::string> parameters) {
  FunctionOptions options{.name = name, .reduce_retracing = reduce_retracing};
  if (specs) {
    options.input_signature.emplace();
    for (const nb::handle spec : *specs) {
      options.input_signature->push_back(from_python<TensorSpec>(spec));
    }
  }
  new (self.p) PythonFunction(self.h, arity, std::move(options));
  name_parameters(self.p->get(), std::move(parameters));
}

constinit std::atomic<bool> runs_functions_eagerly = false;

/// Whether a trace may give up, because a call with data is there to run the body in its place.
thread_local bool call_has_data = false;

class CallWithData {
 public:
  CallWithData() : outer_(std::exchange(call_has_data, call_has_data || executing_eagerly())) {}
  ~CallWithData() { call_has_data = outer_; }
  CallWithData(const CallWithData&) = delete;
  CallWithData& operator=(const CallWithData&) = delete;

 private:
  bool outer_;
};

Any call_function(const PythonFunction& self, const nb::args& args, const nb::kwargs& kwargs) {
  if (runs_functions_eagerly) return self.call_eagerly(args, kwargs);
  const Nest arguments = self.pack(args, kwargs);
  try {
    const CallWithData call;
    return nest_to_python(without_gil([&] { return self.get()(arguments); }));
  } catch (const nb::python_error& error) {
    const nb::object needs_data = nb::module_::import_("tideflow._fallback").attr("NeedsData");
    if (!executing_eagerly() || !error.matches(needs_data)) throw;
  }
  return nest_to_python(self.run_body(arguments));
}

nb::tuple trace_to_python(const TraceDescription& trace) {
  return nb::make_tuple(nest_to_python(trace.parameters), nest_to_python(trace.results),
                        trace.graph, trace.ops);
}

Any describe_call(const PythonFunction& self, const nb::list& flat) {
  const Nest arguments = nest_from_python(flat, Leaves::keys);
  return trace_to_python(without_gil([&] { return describe_trace(self.get(), arguments); }));
}

void prepare_call(const PythonFunction& self, const nb::list& flat) {
  const Nest arguments = nest_from_python(flat, Leaves::keys);
  without_gil([&] { trace_ahead(self.get(), arguments); });
}

nb::list describe_all(const PythonFunction& self) {
  nb::list traces;
  for (const TraceDescription& trace : without_gil([&] { return describe_traces(self.get()); })) {
    traces.append(trace_to_python(trace));
  }
  return traces;
}

auto printer(std::string (Function::*print)(const Nest&) const) {
  return [print](const PythonFunction& self, const nb::args& args, const nb::kwargs& kwargs) {
    const Nest arguments = self.pack(args, kwargs);
    return without_gil([&] { return (self.get().*print)(arguments); });
  };
}

void bind_profile(nb::module_& m) {
  nb::class_<Profile> profile(m, "Profile",
                              "Where a compiled function spends its time, in seconds per call.");
  nb::class_<Profile::Step>(profile, "Step", "One kernel. A fused one lists its ops.")
      .def_ro("op", &Profile::Step::op)
      .def_ro("scope", &Profile::Step::scope)
      .def_ro("outputs", &Profile::Step::outputs)
      .def_ro("seconds", &Profile::Step::seconds);
  nb::class_<Profile::Total>(profile, "Total", "The steps of one op or one scope.")
      .def_ro("name", &Profile::Total::name)
      .def_ro("steps", &Profile::Total::steps)
      .def_ro("seconds", &Profile::Total::seconds);
  profile.def_ro("steps", &Profile::steps, "In the order in which they run.")
      .def_ro("arena_bytes", &Profile::arena_bytes, "The memory for intermediate values.")
      .def_prop_ro("seconds", &Profile::seconds)
      .def("by_op", &Profile::by_op, "Slowest first.")
      .def("by_scope", &Profile::by_scope, "Slowest first.")
      .def("__repr__", [](const Profile& self) { return to_string(self); });
}

const PythonFunction& python_function_of(nb::handle object) {
  return nb::cast<const PythonFunction&>(
      nb::module_::import_("tideflow._function").attr("unbound")(object));
}

}  // namespace

Function compiled_function_of(nb::handle object) { return python_function_of(object).get(); }

Nest packed_arguments(nb::handle object, const nb::args& args, const nb::kwargs& kwargs) {
  return python_function_of(object).pack(args, kwargs);
}

bool functions_run_eagerly() { return runs_functions_eagerly; }

void bind_function(nb::module_& m) {
  bind_profile(m);
  m.def(
      "run_functions_eagerly",
      [](Like<bool> run_eagerly) { runs_functions_eagerly = *run_eagerly; }, "run_eagerly"_a,
      "For debugging: every `tf.function` runs its Python body at each call, on all threads.");
  m.def("functions_run_eagerly", functions_run_eagerly,
        "What `run_functions_eagerly` was last given.");
  m.def("call_has_data", [] { return call_has_data; });
  nb::class_<PythonFunction>(m, "Function", collector_slots<PythonFunction>())
      .def("__init__", construct_function, "name"_a, "arity"_a, "specs"_a, "reduce_retracing"_a,
           "parameters"_a)
      .def("__call__", call_function)
      .def("_prepare", prepare_call, "flat"_a)
      .def("_describe", describe_call, "flat"_a)
      .def("_describe_all", describe_all)
      .def("graph", printer(&Function::graph), "The graph for these arguments as it was traced.")
      .def("optimized_graph", printer(&Function::optimized_graph),
           "The graph for these arguments after the passes, as it runs.")
      .def(
          "profile",
          [](const PythonFunction& self, const nb::args& args, int calls,
             const nb::kwargs& kwargs) {
            const Nest arguments = self.pack(args, kwargs);
            return without_gil([&] { return self.get().profile(arguments, calls); });
          },
          "args"_a, "calls"_a = 10, "kwargs"_a,
          "Calls the function `calls` times, with all its effects, and times each kernel.")
      .def(
          "experimental_get_tracing_count",
          [](const PythonFunction& self) {
            return without_gil([&] { return self.get().trace_count(); });
          },
          "How many graphs have been traced.");
}

}  // namespace tideflow::python
