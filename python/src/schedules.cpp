// Schedules and moving averages.

#include "tideflow/nn/schedules.h"

#include <nanobind/stl/string.h>

#include "autograph.h"
#include "configs.h"
#include "modules.h"
#include "plain_bases.h"
#include "tideflow/nn/moving_average.h"

namespace tideflow::python {
namespace {

/// Goes through Python's `__call__`, which a subclass may define.
template <class Base>
class PythonSchedule final : public Tracking<Base> {
 public:
  using Tracking<Base>::Tracking;

  Tensor operator()(const Tensor& step) const override {
    const HeldGil gil;
    return from_python<Tensor>(converted(existing_object(*this))(step));
  }
};

template <class T>
void def_schedule(nb::module_& m, const char* name, const char* doc) {
  def_options_constructor<T, PythonSchedule<T>>(
      nb::class_<T, LearningRateSchedule, PythonSchedule<T>>(m, name, module_slots(), doc))
      .def(
          "__call__",
          [](const T& self, Like<Tensor> step) {
            const Tensor position = *step;
            return without_gil([&] { return self.T::operator()(position); });
          },
          "step"_a);
}

ExponentialMovingAverageOptions::Number number_or_variable(nb::handle value) {
  if (const Variable* variable = as_variable(value)) return *variable;
  return from_python<double>(value);
}

void bind_average_of_variables(nb::module_& m) {
  using Average = ExponentialMovingAverage;
  nb::class_<Average, Module, Tracking<Average>>(
      m, "ExponentialMovingAverage", module_slots(),
      "Keeps moving averages of variables. A checkpoint of both this and a variable saves its "
      "average.")
      .def(
          "__init__",
          [](Average* self, Like<double> decay, Like<std::optional<double>> num_updates,
             bool zero_debias, const std::string& name) {
            ExponentialMovingAverageOptions options{.decay = number_or_variable(decay.object),
                                                    .zero_debias = zero_debias,
                                                    .name = name};
            if (!num_updates.object.is_none()) {
              options.num_updates = number_or_variable(num_updates.object);
            }
            without_gil([&] { new (self) Tracking<Average>(options); });
          },
          "decay"_a, "num_updates"_a = nb::none(), "zero_debias"_a = false,
          "name"_a = "ExponentialMovingAverage")
      .def(
          "apply",
          [](Average& self, const nb::iterable& var_list) {
            const Variables variables = variables_from_python(var_list);
            without_gil([&] { self.apply(variables); });
          },
          "var_list"_a, "Moves each average towards its variable. A new one starts as a copy.")
      .def(
          "average", [](const Average& self, Like<Variable> var) { return self.average(*var); },
          "var"_a, "None if `apply` was never given the variable.");
}

}  // namespace

void bind_schedules(nb::module_ m) {
  using Base = LearningRateSchedule;
  nb::class_<Base, Module, PythonSchedule<Base>> base(
      m, "LearningRateSchedule", module_slots(),
      "A subclass defines `__call__(step)` with tensor ops, since it is traced with the step.");
  def_plain_base<Base, PythonSchedule<Base>>(base);
  def_config(base);
  base.def(
      "__call__",
      [](const Base& self, Like<Tensor> /*step*/) -> Tensor {
        const std::string message = self.class_name() + " must define `__call__(step)`.";
        PyErr_SetString(PyExc_NotImplementedError, message.c_str());
        nb::raise_python_error();
      },
      "step"_a);

  def_schedule<ExponentialDecay>(m, "ExponentialDecay",
                                 "`initial_learning_rate * decay_rate ** (step / decay_steps)`");
  def_schedule<InverseTimeDecay>(m, "InverseTimeDecay",
                                 "`initial_learning_rate / (1 + decay_rate * step / decay_steps)`");
  def_schedule<PiecewiseConstantDecay>(m, "PiecewiseConstantDecay",
                                       "`values[i]` up to and including step `boundaries[i]`.");
  def_schedule<PolynomialDecay>(m, "PolynomialDecay",
                                "`(initial - end) * (1 - step / decay_steps) ** power + end`");
  def_schedule<CosineDecay>(m, "CosineDecay",
                            "Falls along half a period of a cosine, after any warm-up.");
  def_schedule<CosineDecayRestarts>(m, "CosineDecayRestarts",
                                    "Cosine decay that starts over each time that it ends.");
  bind_average_of_variables(m);
}

}  // namespace tideflow::python
