#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <new>
#include <utility>

#include "autograph.h"
#include "configs.h"
#include "modules.h"
#include "objective_classes.h"
#include "tideflow/nn/adaptive_optimizers.h"
#include "tideflow/nn/initializers.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/ops/variables.h"

namespace tideflow::python {
namespace {

/// An optimizer whose rule is the `update_step` of a Python subclass.
class PythonOptimizer final : public Tracking<Optimizer> {
 public:
  explicit PythonOptimizer(const OptimizerOptions& options) : Tracking(options) {}
  using Module::slot;

  /// Says that the next step comes through Python, where a subclass has had its say.
  void expect_python_step() { is_python_step_ = true; }

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override {
    const HeldGil gil;
    const nb::object update_step = converted(object().attr("update_step"));
    for (const Update& update : updates) {
      update_step(update.gradient, update.variable, learning_rate);
    }
  }

  std::vector<std::string> rule_slots() const override {
    const HeldGil gil;
    return nb::cast<std::vector<std::string>>(nb::getattr(object(), "slot_names", nb::tuple()));
  }

  /// As with a layer, values that are restored before a subclass's `build` wait for its variables.
  bool awaits_variables() const override {
    const HeldGil gil;
    const nb::object native_build = nb::type<Optimizer>().attr("build");
    return !is_prepared_ && !nb::getattr(object().type(), "build").type().is(native_build.type());
  }

  void prepare(const Variables& variables) override {
    if (!std::exchange(is_python_step_, false)) require_stock_steps();
    if (awaits_variables()) {
      create_variables([&] {
        const EagerScope eager;
        const HeldGil gil;
        if (!built()) object().attr("build")(variables);
      });
    }
    is_prepared_ = true;
    build(variables);
  }

 private:
  nb::handle object() const { return existing_object(*this); }

  void require_stock_steps() const {
    const HeldGil gil;
    for (const char* method : {"apply", "apply_gradients"}) {
      if (!override_of(*this, nb::type<Optimizer>(), method)) continue;
      throw StateError("the stock `train_step` does not call the `" + std::string(method) +
                       "` of " + class_name() +
                       ". Define `update_step` instead, or call it in a `train_step` of your own.");
    }
  }

  bool is_prepared_ = false;
  bool is_python_step_ = false;
};

Variable apply(Optimizer& self, const nb::iterable& grads,
               const std::optional<nb::iterable>& objects) {
  const auto gradients = from_python<Tensors>(nb::list(grads));
  const Variables variables = objects ? variables_from_python(*objects) : self.trained_variables();
  if (auto* subclass = dynamic_cast<PythonOptimizer*>(&self)) subclass->expect_python_step();
  without_gil([&] { self.apply_gradients(gradients, variables); });
  return self.iterations();
}

/// As in Keras, this goes through a subclass's `apply`.
Variable apply_gradients(Optimizer& self, const nb::iterable& pairs) {
  nb::list gradients;
  nb::list variables;
  for (const nb::handle pair : pairs) {
    if (nb::len(pair) != 2) throw_expected("a pair of a gradient and a variable", pair);
    gradients.append(pair[0]);
    variables.append(pair[1]);
  }
  module_to_python(self).attr("apply")(gradients, variables);
  return self.iterations();
}

Any learning_rate_of(const Optimizer& self) {
  if (self.has_learning_rate_variable()) return to_python(self.learning_rate());
  return nb::cast(without_gil([&] { return self.current_learning_rate(); }));
}

void set_learning_rate(Optimizer& self, nb::handle value) {
  if (is_tensor_or_variable(value)) {
    const auto rate = from_python<Tensor>(value);
    return without_gil([&] { self.learning_rate().assign(rate); });
  }
  LearningRate given = 0.0;
  Field("learning_rate", given).set(option_from_python(value, module_to_python(self)));
  without_gil([&] { self.set_learning_rate(given); });
}

void set_weights(Optimizer& self, const nb::iterable& weights) {
  const auto values = from_python<Tensors>(nb::list(weights));
  without_gil([&] { self.set_weights(values); });
}

std::size_t variable_index(const Optimizer& self, Like<Variable> object) {
  const Variable wanted = *object;
  const Variables& known = self.trained_variables();
  const auto found = std::find_if(known.begin(), known.end(),
                                  [&](const Variable& variable) { return variable.is(wanted); });
  if (found != known.end()) return static_cast<std::size_t>(found - known.begin());
  throw ValueError("the optimizer was not built for the variable \"" + wanted.name() + "\".");
}

Variable add_variable(Optimizer& self, const TensorSpec& spec, nb::handle initializer,
                      const std::string& name) {
  const auto initialize = read_argument<Initializer>("initializer", initializer);
  const Variable variable = without_gil([&] {
    return Variable([&] { return initialize(spec); }, {.name = name, .trainable = false});
  });
  // An attribute that holds the variable gives it a better key than this one.
  const std::vector<Member> members = added_members(self);
  const auto is_variable = [](const Member& m) {
    return std::holds_alternative<Variable>(m.value);
  };
  const auto number = std::count_if(members.begin(), members.end(), is_variable);
  return self.add("variable_" + std::to_string(number), variable);
}

Variable add_variable_like(Optimizer& self, Like<Variable> reference, const OptionalName& name,
                           nb::handle initializer) {
  const Variable model = *reference;
  return add_variable(self, model.spec(), initializer, model.name() + "/" + name.value_or("var"));
}

/// One list for one name, and a tuple of lists for several.
Any add_optimizer_variables(Optimizer& self, const nb::iterable& variables, nb::handle name,
                            nb::handle initializer) {
  const nb::list references(variables);
  const bool has_one_each = is_list_or_tuple(initializer);
  const bool is_single = nb::isinstance<nb::str>(name);
  nb::list groups;
  for (const nb::handle each : is_single ? nb::make_tuple(name) : nb::tuple(name)) {
    const nb::object own = has_one_each ? initializer[groups.size()] : nb::borrow(initializer);
    nb::list group;
    for (const nb::handle reference : references) {
      group.append(add_variable_like(self, {reference}, from_python<std::string>(each), own));
    }
    groups.append(group);
  }
  return is_single ? nb::object(groups[0]) : nb::object(nb::tuple(groups));
}

template <void (*kChange)(const Variable&, const Tensor&)>
void change_variable(const Optimizer& /*self*/, Like<Variable> variable, Like<Tensor> value) {
  const Variable target = *variable;
  const Tensor operand = *value;
  without_gil([&] { kChange(target, operand); });
}

void assign_whole(const Variable& variable, const Tensor& value) { variable.assign(value); }

/// Binds `Made(Options)`, with one parameter per field and then `name`.
template <class T, class Made, class Options, class Class>
void def_optimizer_constructor(Class&& type) {
  Options defaults;
  type.def(
      "__init__",
      [](Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
        Options options;
        read_arguments(self.h, options.fields(), positional, keywords);
        const auto name = from_python<OptionalName>(keywords.attr("pop")("name", nb::none()));
        refuse_keywords(self.h, keywords);
        Optimizer* made = new (self.p) Made(options);
        finish_construction(self.h);
        made->suggest_name(name.value_or(made->name()));
        show_options(self.h, config_of(options));
      },
      nb::sig(constructor_signature(defaults.fields(), ", *, name: str | None = None").c_str()));
}

/// They are final because their rules would pass over a subclass's `update_step`.
template <class T>
void def_optimizer(nb::module_& m, const char* name, const char* doc) {
  def_optimizer_constructor<T, T, typename T::Options>(
      nb::class_<T, Optimizer>(m, name, module_slots(), nb::is_final(), doc));
}

using BaseClass = nb::class_<Optimizer, Module, PythonOptimizer>;

void def_subclass_helpers(BaseClass& type) {
  type.def("_get_variable_index", variable_index, "variable"_a)
      .def(
          "add_variable",
          [](Optimizer& self, Like<Shape> shape, nb::handle initializer, Like<OptionalDType> dtype,
             const OptionalName& name) {
            const TensorSpec spec{*shape, (*dtype).value_or(float32)};
            return add_variable(self, spec, initializer, name.value_or("variable"));
          },
          "shape"_a, "initializer"_a = "zeros", "dtype"_a = nb::none(), nb::kw_only(),
          "name"_a = nb::none())
      .def("add_variable_from_reference", add_variable_like, "reference_variable"_a,
           "name"_a = nb::none(), "initializer"_a = "zeros")
      .def("add_optimizer_variables", add_optimizer_variables, "trainable_variables"_a, "name"_a,
           "initializer"_a = "zeros")
      .def("assign", change_variable<assign_whole>, "variable"_a, "value"_a)
      .def("assign_add", change_variable<assign_add>, "variable"_a, "value"_a)
      .def("assign_sub", change_variable<assign_sub>, "variable"_a, "value"_a)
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

void bind_base(nb::module_& m) {
  BaseClass type(
      m, "Optimizer", module_slots(),
      "Updates variables from their gradients. A subclass defines `update_step(gradient, "
      "variable, learning_rate)`, and creates its variables in `build`.");
  def_optimizer_constructor<Optimizer, PythonOptimizer, OptimizerOptions>(type);
  def_config(type);
  def_subclass_helpers(type);
  type.def_prop_ro("iterations", &Optimizer::iterations, "Counts the updates made.")
      .def_prop_ro("built", &Optimizer::built)
      .def_prop_rw("learning_rate", learning_rate_of, set_learning_rate,
                   "A variable, or with a schedule its present value. Assigning a number takes "
                   "effect in compiled steps too.")
      .def(
          "build",
          [](Optimizer& self, const nb::iterable& objects) {
            const Variables variables = variables_from_python(objects);
            without_gil([&] { self.build(variables); });
          },
          "variables"_a, "Creates the slots now, rather than at the first step.")
      .def("apply", apply, "grads"_a, "trainable_variables"_a = nb::none(),
           "Takes one step, by default for the variables that it was built for.")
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
          "scale_loss", [](const Optimizer& /*self*/, nb::object loss) -> Any { return loss; },
          "loss"_a, "The loss itself: float32 needs no scaling.")
      .def(
          "exclude_from_weight_decay",
          [](Optimizer& self, const std::optional<nb::iterable>& var_list,
             const std::optional<std::vector<std::string>>& var_names) {
            self.exclude_from_weight_decay(
                var_list ? variables_from_python(*var_list) : Variables(),
                var_names.value_or(std::vector<std::string>()));
          },
          "var_list"_a = nb::none(), "var_names"_a = nb::none(),
          "Spares these variables, and those whose names match these regular expressions.")
      .def(
          "finalize_variable_values",
          [](Optimizer& self, const nb::iterable& var_list) {
            const Variables variables = variables_from_python(var_list);
            without_gil([&] { self.finalize_variable_values(variables); });
          },
          "var_list"_a, "With `use_ema`, replaces the variables with their averages.")
      .def("set_weights", set_weights, "weights"_a, "Assigns to `variables`, in their order.");
}

}  // namespace

void bind_optimizers(nb::module_ m) {
  bind_base(m);
  def_optimizer<SGD>(m, "SGD", "Gradient descent, with or without momentum.");
  def_optimizer<Adam>(m, "Adam", "Adam, in Keras's form.");
  def_optimizer<AdamW>(m, "AdamW", "Adam whose weight decay is on by default.");
  def_optimizer<RMSprop>(m, "RMSprop", "Divides each gradient by its recent root mean square.");
  def_optimizer<Adagrad>(m, "Adagrad", "Divides each gradient by the norm of all so far.");
  def_optimizer<Adadelta>(m, "Adadelta", "Scales each gradient to the size of recent steps.");
  def_optimizer<Adamax>(m, "Adamax", "Adam that divides by a decaying maximum.");
  def_optimizer<Nadam>(m, "Nadam", "Adam with Nesterov's momentum.");
  m.def(
      "_class_name", [](const std::string& name) { return make_optimizer(name)->class_name(); },
      "name"_a);
}

}  // namespace tideflow::python
