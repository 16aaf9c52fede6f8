// What `keras/_pickling.py` needs to take a module apart, and to put it together again.
#include "tideflow/nn/layer_copies.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "configs.h"
#include "keras_files.h"
#include "modules.h"
#include "nests.h"
#include "tideflow/nn/loss.h"
#include "tideflow/nn/metric.h"
#include "tideflow/nn/network.h"
#include "tideflow/nn/optimizer_base.h"
#include "tideflow/nn/seed_generator.h"

namespace tideflow::python {
namespace {

Any added_layers(const Layer& layer) {
  nb::dict layers;
  for (const Member& member : added_members(layer)) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    if (child == nullptr || dynamic_cast<Layer*>(child->get()) == nullptr) continue;
    layers[member.name.c_str()] = module_to_python(**child);
  }
  return layers;
}

Any added_variables(const Module& module) {
  nb::dict variables;
  for (const Member& member : added_members(module)) {
    const auto* variable = std::get_if<Variable>(&member.value);
    if (variable != nullptr) variables[member.name.c_str()] = to_python(*variable);
  }
  return variables;
}

void add_missing_variables(Module& module, const nb::dict& variables) {
  const auto present = nb::borrow<nb::dict>(added_variables(module));
  for (const auto [name, variable] : variables) {
    if (present.contains(name)) continue;
    module.add(from_python<std::string>(name), from_python<Variable>(variable));
  }
}

Any slots_with_owners(const Optimizer& optimizer) {
  nb::list slots;
  for (const Member& member : added_members(optimizer)) {
    const auto* slot = std::get_if<Slot>(&member.value);
    if (slot != nullptr) slots.append(nb::make_tuple(slot->owner, member.name, slot->value));
  }
  return slots;
}

Any weights_with_options(Layer& layer) {
  nb::list weights;
  for (const AddedWeight& weight : added_weights(layer)) {
    weights.append(nb::make_tuple(weight.name, weight.variable,
                                  option_to_python(to_option(weight.regularizer)),
                                  option_to_python(to_option(weight.constraint))));
  }
  return weights;
}

void adopt_listed_weights(const nb::list& listed, const nb::callable& build) {
  std::vector<AddedWeight> weights;
  for (const nb::handle entry : listed) {
    const nb::object layer = entry[0];
    weights.push_back({nb::cast<Layer&>(layer), from_python<std::string>(entry[1]),
                       from_python<Variable>(entry[2]),
                       read_from_python<Regularizer>(entry[3], layer),
                       read_from_python<Constraint>(entry[4], layer)});
  }
  adopt_weights(weights, [&] { build(); });
}

Any inputs_as_data(const Layer& layer) {
  const std::optional<InputSpecs> inputs = built_inputs(layer);
  if (!inputs) return nb::none();
  nb::list specs;
  for (const TensorSpec& spec : inputs->specs()) {
    specs.append(nb::make_tuple(option_to_python(to_option(spec.shape)), spec.dtype));
  }
  return nb::make_tuple(nest_to_python(inputs->structure()), specs);
}

void build_again(Layer& layer, nb::handle structure, const nb::list& specs) {
  std::vector<TensorSpec> all;
  for (const nb::handle spec : specs) {
    all.push_back({from_python<Shape>(spec[0]), from_python<DType>(spec[1])});
  }
  const InputSpecs inputs(nest_from_python(structure, Leaves::values), std::move(all));
  without_gil([&] { layer.build_own_weights(inputs); });
}

Any native_config(const Module& module) {
  const auto* model = dynamic_cast<const Network*>(&module);
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): a model's layers are given as objects.
  return option_to_python(model != nullptr ? model->Layer::config() : module.config());
}

void def_copying(nb::handle type) {
  const auto def = [&](const char* name, const char* helper) {
    const auto method = [helper](nb::handle self) -> Any {
      return nb::module_::import_("tideflow.keras._pickling").attr(helper)(self);
    };
    nb::cpp_function_def(method, nb::scope(type), nb::name(name), nb::is_method());
  };
  def("__reduce__", "reduce");
  def("__copy__", "shallow_copy");
}

}  // namespace

void bind_layer_copies(nb::module_ m) {
  for (const nb::handle type :
       {nb::type<Layer>(), nb::type<Optimizer>(), nb::type<LearningRateSchedule>(),
        nb::type<Loss>(), nb::type<Metric>(), nb::type<SeedGenerator>()}) {
    def_copying(type);
  }
  m.def("native_config", native_config, "module"_a,
        "The arguments of the class in C++, with layers and functions as objects.");
  m.def("added_layers", added_layers, "layer"_a, "By name, those that C++ added.");
  m.def("added_variables", added_variables, "module"_a, "By name, those that C++ added.");
  m.def("add_variables", add_missing_variables, "module"_a, "variables"_a, "Those that it lacks.");
  m.def("added_weights", weights_with_options, "layer"_a,
        "Each as (name, variable, regularizer, constraint).");
  m.def("adopt_weights", adopt_listed_weights, "weights"_a, "build"_a,
        "Runs `build`, in which `add_weight` takes these, and then adds the rest of them. "
        "Each starts with its layer.");
  m.def("built_inputs", inputs_as_data, "layer"_a, "What `build_again` takes, or None.");
  m.def("build_again", build_again, "layer"_a, "structure"_a.none(), "specs"_a);
  m.def(
      "was_made_trainable", [](Like<Variable> variable) { return was_made_trainable(*variable); },
      "variable"_a);
  m.def("slots", slots_with_owners, "optimizer"_a, "Each as (owner, name, variable).");
  m.def(
      "trained_variables", [](const Optimizer& optimizer) { return optimizer.trained_variables(); },
      "optimizer"_a);
  m.def(
      "undecayed",
      [](const Optimizer& optimizer) -> Any {
        return nb::make_tuple(optimizer.undecayed_variables(), optimizer.undecayed_patterns());
      },
      "optimizer"_a, "What `exclude_from_weight_decay` was given.");
}

}  // namespace tideflow::python
