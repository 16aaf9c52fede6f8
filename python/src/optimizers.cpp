#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "modules.h"
#include "options.h"
#include "tideflow/nn/optimizer.h"

namespace tideflow::python {
namespace {

using Limit = std::optional<double>;

/// An optimizer whose rule is the `update_step` of a Python subclass.
class PythonOptimizer final : public Tracking<Optimizer> {
 public:
  explicit PythonOptimizer(const OptimizerOptions& options) : Tracking(options) {}
  using Module::slot;

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override {
    const nb::gil_scoped_acquire gil;
    const nb::object update_step = module_to_python(*this).attr("update_step");
    for (const Update& update : updates)
      update_step(update.gradient, update.variable, learning_rate);
  }

  std::vector<std::string> slot_names() const override {
    const nb::gil_scoped_acquire gil;
    const nb::handle self = static_cast<PyObject*>(host_object());
    return nb::cast<std::vector<std::string>>(nb::getattr(self, "slot_names", nb::tuple()));
  }
};

/// The optimizer copies the rate, so a variable or a schedule would not keep its meaning.
double fixed_rate(Like<double> rate) {
  if (as_variable(rate.object) != nullptr || PyCallable_Check(rate.object.ptr()) != 0) {
    throw_expected("a number as `learning_rate`, which you may assign to later", rate.object);
  }
  return *rate;
}

Variables variables_from_python(nb::handle objects) {
  Variables variables;
  for (const nb::handle object : objects) variables.push_back(from_python<Variable>(object));
  return variables;
}

Variable apply(Optimizer& self, const nb::iterable& grads, const nb::iterable& objects) {
  const auto gradients = from_python<Tensors>(nb::list(grads));
  const Variables variables = variables_from_python(objects);
  without_gil([&] { self.apply_gradients(gradients, variables); });
  return self.iterations();
}

Variable apply_gradients(Optimizer& self, const nb::iterable& pairs) {
  nb::list gradients;
  nb::list variables;
  for (const nb::handle pair : pairs) {
    if (nb::len(pair) != 2) throw_expected("a pair of a gradient and a variable", pair);
    gradients.append(pair[0]);
    variables.append(pair[1]);
  }
  return apply(self, nb::borrow<nb::iterable>(gradients), nb::borrow<nb::iterable>(variables));
}

/// Adds the keywords that every optimizer's constructor ends in.
template <class Class, class Construct, class... Names>
void def_constructor(Class&& type, Construct construct, const Names&... parameters) {
  type.def("__init__", construct, parameters..., "weight_decay"_a = nb::none(),
           "clipnorm"_a = nb::none(), "clipvalue"_a = nb::none(), "global_clipnorm"_a = nb::none(),
           nb::kw_only(), "name"_a = nb::none(), "kwargs"_a);
}

template <class T, class Bound, class Options>
void construct_optimizer(nb::pointer_and_handle<Bound> self, const Options& options,
                         const OptionalName& name, const nb::kwargs& others) {
  refuse_keywords(self.h, others);
  fix_keywords(self.h, "weight_decay"_a = options.weight_decay, "clipnorm"_a = options.clipnorm,
               "clipvalue"_a = options.clipvalue, "global_clipnorm"_a = options.global_clipnorm);
  Module* module = new (self.p) T(options);
  if (name) module->suggest_name(*name);
}

void bind_base(nb::module_& m) {
  nb::class_<Optimizer, Module, PythonOptimizer> type(
      m, "Optimizer", module_slots(),
      "Updates variables from their gradients. A subclass defines `update_step(gradient, variable, "
      "learning_rate)`, and lists what it keeps per variable in `slot_names`.");
  def_constructor(
      type,
      [](nb::pointer_and_handle<Optimizer> self, Like<double> rate, Limit decay, Limit norm,
         Limit value, Limit global, const OptionalName& name, const nb::kwargs& others) {
        const OptimizerOptions options{fixed_rate(rate), decay, norm, value, global};
        construct_optimizer<PythonOptimizer>(self, options, name, others);
      },
      "learning_rate"_a);
  type.def_prop_ro("iterations", &Optimizer::iterations, "Counts the steps taken.")
      .def_prop_rw(
          "learning_rate", &Optimizer::learning_rate,
          [](const Optimizer& self, Like<Tensor> rate) {
            const Tensor value = *rate;
            without_gil([&] { self.learning_rate().assign(value); });
          },
          "A variable. Assigning to it takes effect in compiled steps too.")
      .def(
          "build",
          [](Optimizer& self, const nb::iterable& objects) {
            const Variables variables = variables_from_python(objects);
            without_gil([&] { self.build(variables); });
          },
          "variables"_a, "Creates the slots now, rather than at the first step.")
      .def("apply", apply, "grads"_a, "trainable_variables"_a, "Takes one step.")
      .def("apply_gradients", apply_gradients, "grads_and_vars"_a,
           "Takes one step. A variable whose gradient is None is left alone, with one warning.")
      .def(
          "minimize",
          [](Optimizer& self, nb::handle loss, const nb::iterable& var_list, nb::handle tape) {
            const auto variables = nb::borrow<nb::iterable>(nb::list(var_list));
            return apply(self, nb::borrow<nb::iterable>(tape.attr("gradient")(loss, variables)),
                         variables);
          },
          "loss"_a, "var_list"_a, "tape"_a, "Takes one step with the gradients that `tape` gives.")
      .def(
          "get_slot",
          [](Optimizer& self, Like<Variable> variable, const std::string& name) {
            auto* subclass = dynamic_cast<PythonOptimizer*>(&self);
            if (subclass == nullptr) throw StateError("only a Python subclass may ask for slots.");
            const Variable owner = *variable;
            return without_gil([&] { return subclass->slot(owner, name); });
          },
          "variable"_a, "name"_a, "For `update_step`: a variable's slot, which starts as zeros.");
}

}  // namespace

void bind_optimizers(nb::module_ m) {
  bind_base(m);
  // They are final because their rules would pass over a subclass's `update_step`.
  def_constructor(
      nb::class_<SGD, Optimizer>(m, "SGD", module_slots(), nb::is_final(),
                                 "Gradient descent, with or without momentum."),
      [](nb::pointer_and_handle<SGD> self, Like<double> rate, double momentum, bool nesterov,
         Limit decay, Limit norm, Limit value, Limit global, const OptionalName& name,
         const nb::kwargs& others) {
        const SGDOptions options{fixed_rate(rate), momentum, nesterov, decay, norm, value, global};
        fix_keywords(self.h, "momentum"_a = momentum, "nesterov"_a = nesterov);
        construct_optimizer<SGD>(self, options, name, others);
      },
      "learning_rate"_a = 0.01, "momentum"_a = 0.0, "nesterov"_a = false);
  def_constructor(
      nb::class_<Adam, Optimizer>(m, "Adam", module_slots(), nb::is_final(),
                                  "Adam, in Keras's form."),
      [](nb::pointer_and_handle<Adam> self, Like<double> rate, double beta_1, double beta_2,
         double epsilon, bool amsgrad, Limit decay, Limit norm, Limit value, Limit global,
         const OptionalName& name, const nb::kwargs& others) {
        const AdamOptions options{
            fixed_rate(rate), beta_1, beta_2, epsilon, amsgrad, decay, norm, value, global};
        fix_keywords(self.h, "beta_1"_a = beta_1, "beta_2"_a = beta_2, "epsilon"_a = epsilon,
                     "amsgrad"_a = amsgrad);
        construct_optimizer<Adam>(self, options, name, others);
      },
      "learning_rate"_a = 0.001, "beta_1"_a = 0.9, "beta_2"_a = 0.999, "epsilon"_a = 1e-7,
      "amsgrad"_a = false);
}

}  // namespace tideflow::python
