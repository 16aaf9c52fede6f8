// Tapes and custom gradients on flat lists. `tideflow/_autodiff.py` adds the nests.

#include <nanobind/stl/vector.h>

#include <memory>
#include <thread>
#include <unordered_set>
#include <vector>

#include "bindings.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/autodiff/jacobian.h"

namespace tideflow::python {
namespace {

/// A tape that shows the collector the Python gradient rules that it has recorded.
class PythonTape {
 public:
  PythonTape(bool persistent, bool watch_accessed_variables)
      : tape_({.persistent = persistent, .watch_accessed_variables = watch_accessed_variables}) {
    living().insert(this);
  }
  ~PythonTape() { living().erase(this); }
  PythonTape(const PythonTape&) = delete;
  PythonTape& operator=(const PythonTape&) = delete;

  GradientTape& get() { return tape_; }

  void start() {
    tape_.start_recording();
    thread_ = std::this_thread::get_id();
  }

  /// Tells the tapes that are recording on this thread that they may come to hold `rule`.
  static void announce(const PythonValue::Pointer& rule) {
    const auto observed = std::make_shared<const Observed>(rule);
    for (PythonTape* tape : living()) {
      if (tape->thread_ != std::this_thread::get_id() || !tape->tape_.is_recording()) continue;
      tape->rules_.push_back(observed);
    }
  }

  int traverse(visitproc visit, void* arg) const {
    for (const auto& rule : rules_) {
      // Tapes share one count of a rule, so only the last of them may report it.
      if (rule.use_count() > 1) continue;
      if (const int stop = rule->traverse(visit, arg)) return stop;
    }
    return 0;
  }

  void clear() {
    rules_.clear();
    tape_.reset();
  }

 private:
  /// The interpreter lock guards it.
  static std::unordered_set<PythonTape*>& living() {
    static auto* const tapes = new std::unordered_set<PythonTape*>();
    return *tapes;
  }

  GradientTape tape_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::vector<std::shared_ptr<const Observed>> rules_;
};

Tensor source_from_python(nb::handle object) {
  if (const Variable* variable = as_variable(object)) return as_source(*variable);
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  throw_expected("a tf.Tensor or a tf.Variable to differentiate by", object);
}

void watch(PythonTape& self, nb::handle source) {
  if (const Variable* variable = as_variable(source)) {
    self.get().watch(*variable);
  } else {
    self.get().watch(source_from_python(source));
  }
}

Tensors gradient(PythonTape& self, Like<Tensors> targets, const nb::list& sources,
                 Like<Tensors> output_gradients, bool zeros) {
  const Tensors target_tensors = *targets;
  Tensors source_tensors;
  for (const nb::handle source : sources) source_tensors.push_back(source_from_python(source));
  const GradientOptions options{
      .output_gradients = *output_gradients,
      .unconnected_gradients = zeros ? Unconnected::zero : Unconnected::none};
  return without_gil([&] { return self.get().gradient(target_tensors, source_tensors, options); });
}

Tensor jacobian_of(PythonTape& self, Like<Tensor> target, nb::handle source, bool batched) {
  const Tensor y = *target;
  const Tensor x = source_from_python(source);
  return without_gil(
      [&] { return batched ? batch_jacobian(self.get(), y, x) : jacobian(self.get(), y, x); });
}

CustomGradient run_body(nb::handle body, const Tensors& inputs) {
  const HeldGil gil;
  const nb::object result = body(inputs);
  const PythonValue::Pointer rule = PythonValue::strong(result[1]);
  PythonTape::announce(rule);
  return {.outputs = from_python<Tensors>(result[0]),
          .gradient = [rule](const Tensors& upstream, const Variables& variables) {
            const HeldGil gil;
            return from_python<Tensors>(rule->object()(upstream, variables));
          }};
}

}  // namespace

void bind_autodiff(nb::module_& m) {
  nb::class_<PythonTape>(m, "Tape", collector_slots<PythonTape>())
      .def(nb::init<bool, bool>(), "persistent"_a, "watch_accessed_variables"_a)
      .def("start", &PythonTape::start)
      .def("stop", [](PythonTape& self) { self.get().stop_recording(); })
      .def("is_recording", [](PythonTape& self) { return self.get().is_recording(); })
      .def("reset", &PythonTape::clear)
      .def("watch", watch, "source"_a.none())
      .def("watched_variables", [](PythonTape& self) { return self.get().watched_variables(); })
      .def("gradient", gradient, "targets"_a, "sources"_a, "output_gradients"_a, "zeros"_a)
      .def("jacobian", jacobian_of, "target"_a, "source"_a, "batched"_a);

  m.def(
      "custom_gradient",
      [](Like<Tensors> inputs, const nb::callable& body) {
        const Tensors tensors = *inputs;
        return without_gil([&] {
          return custom_gradient(tensors, [&](const Tensors& xs) { return run_body(body, xs); });
        });
      },
      "inputs"_a, "body"_a,
      "`body(inputs)` gives the outputs and `rule(upstream, variables)`, all in flat lists.");
}

}  // namespace tideflow::python
