// `tf.keras.layers.Layer`. `tideflow/_subclassing.py` reads the signatures of overrides.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <new>

#include "configs.h"
#include "layer_shapes.h"
#include "modules.h"
#include "nests.h"
#include "options.h"
#include "tideflow/nn/input.h"

namespace tideflow::python {
namespace {

nb::object subclassing(const char* function) {
  return nb::module_::import_("tideflow._subclassing").attr(function);
}

bool overrides(nb::handle self, const char* method) {
  const nb::object native = nb::getattr(nb::type<Layer>(), method);
  return !nb::getattr(self.type(), method).type().is(native.type());
}

/// The structure with the next of `specs`, as a TensorShape, in place of each tensor.
Nest shapes_of(const Nest& structure, const TensorSpec*& specs) {
  if (structure.kind() == Nest::Kind::static_value) return structure;
  if (structure.kind() == Nest::Kind::tensor) {
    return Nest::of(PythonValue::strong(to_python((specs++)->shape)));
  }
  std::vector<Nest> items;
  for (const Nest& item : structure.items()) items.push_back(shapes_of(item, specs));
  if (structure.kind() == Nest::Kind::list) return Nest::list(std::move(items));
  std::vector<std::pair<std::string, Nest>> entries;
  entries.reserve(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    entries.emplace_back(structure.keys()[i], items[i]);
  }
  return Nest::dict(std::move(entries));
}

bool holds_deferred_tensor(nb::handle value) {
  if (const Tensor* tensor = as_tensor(value)) return comes_from_input(*tensor);
  if (!is_container(value)) return false;
  const bool is_dict = PyDict_Check(value.ptr());
  const RecursionGuard guard;
  for (const nb::handle item : is_dict ? value.attr("values")() : nb::borrow(value)) {
    if (holds_deferred_tensor(item)) return true;
  }
  return false;
}

struct Call {
  Nest inputs;
  CallArguments arguments;
};

/// `is_stock` says that the library's `call` will get it, rather than a subclass's.
Call call_from_python(nb::handle self, bool is_stock, const nb::args& args,
                      const nb::kwargs& kwargs) {
  const nb::object parts = subclassing("split_arguments")(self, is_stock, args, kwargs);
  Call call{.inputs = nest_from_python(parts[0], Leaves::values),
            .arguments = {.training = from_python<std::optional<bool>>(parts[1])}};
  for (const auto [key, value] : nb::borrow<nb::dict>(parts[2])) {
    const auto name = from_python<std::string>(key);
    // Other objects stay whole, because a subclass may fill a list or a dict that it is given.
    const bool is_nest =
        is_stock || name == "mask" || as_tensor(value) != nullptr || holds_deferred_tensor(value);
    call.arguments.named.emplace_back(name, is_nest ? nest_from_python(value, Leaves::values)
                                                    : Nest::of(PythonValue::strong(value)));
  }
  return call;
}

Any call_layer(Layer& self, const nb::args& args, const nb::kwargs& kwargs) {
  const nb::object object = module_to_python(self);
  if (may_build_graph()) {
    if (nb::object outputs = call_layer_in_graph(object, args, kwargs); outputs.is_valid())
      return outputs;
  }
  const Call call = call_from_python(object, !overrides(object, "call"), args, kwargs);
  return nest_to_python(without_gil([&] { return self(call.inputs, call.arguments); }));
}

Any inherited_call(Layer& self, const nb::args& args, const nb::kwargs& kwargs) {
  const Call call = call_from_python(module_to_python(self), true, args, kwargs);
  auto* overridable = dynamic_cast<LayerOverrides*>(&self);
  return nest_to_python(without_gil([&] {
    return overridable != nullptr ? overridable->inherited_call(call.inputs, call.arguments)
                                  : self(call.inputs, call.arguments);
  }));
}

Any inherited_mask(const Layer& self, nb::handle inputs, nb::handle mask) {
  const Nest x = nest_from_python(inputs, Leaves::values);
  const Nest given = nest_from_python(mask, Leaves::values);
  const auto* overridable = dynamic_cast<const LayerOverrides*>(&self);
  return nest_to_python(without_gil([&] {
    return overridable != nullptr ? overridable->inherited_mask(x, given)
                                  : self.compute_mask(x, given);
  }));
}

Any output_specs(Layer& self, const nb::args& args, const nb::kwargs& kwargs) {
  const nb::object object = module_to_python(self);
  const Call call = call_from_python(object, !overrides(object, "call"), args, kwargs);
  const OutputSpecs outputs = without_gil(
      [&] { return self.compute_output_spec(InputSpecs::of(call.inputs), call.arguments); });
  const TensorSpec* specs = outputs.specs().data();
  return nest_to_python(shapes_of(outputs.structure(), specs));
}

bool is_building(const Layer& self) {
  const auto* overridable = dynamic_cast<const LayerOverrides*>(&self);
  return overridable != nullptr && overridable->is_building();
}

void build_for_shapes(Layer& self, nb::handle input_shape) {
  if (input_shape.is_none() && self.built()) return;
  const InputSpecs inputs = input_specs(input_shape, self.dtype());
  const bool has_own_build = overrides(module_to_python(self), "build");
  const ReleasedGil release;
  if (is_building(self)) {
    dynamic_cast<LayerOverrides&>(self).inherited_build(inputs);
  } else if (has_own_build) {
    self.build_own_weights(inputs);
  } else {
    self.build(inputs);
  }
}

Variable add_weight(Layer& self, Like<std::optional<Shape>> shape, nb::handle initializer,
                    Like<OptionalDType> dtype, bool trainable, nb::handle regularizer,
                    nb::handle constraint, Like<OptionalName> name, nb::handle aggregation) {
  const nb::object owner = module_to_python(self);
  const WeightOptions options{read_argument<std::optional<Initializer>>("initializer", initializer),
                              read_argument<Regularizer>("regularizer", regularizer, owner),
                              read_argument<Constraint>("constraint", constraint, owner),
                              *dtype,
                              trainable,
                              aggregation_from_python(aggregation)};
  const Shape sizes = (*shape).value_or(Shape());
  const std::string unique_name = free_member_name(self, (*name).value_or("variable"));
  return without_gil([&] { return self.add_weight(unique_name, sizes, options); });
}

std::string describe_layer(nb::handle self) {
  const std::string type = class_name_of(self);
  if (!nb::inst_ready(self)) return "<" + type + ">";
  const Layer& layer = nb::cast<const Layer&>(self);
  return "<" + type + " name=" + layer.name() + ", built=" + (layer.built() ? "True>" : "False>");
}

nb::list get_weights(const Layer& self) {
  nb::list arrays;
  for (const Tensor& value : without_gil([&] { return self.get_weights(); })) {
    arrays.append(nb::cast(value).attr("numpy")());
  }
  return arrays;
}

}  // namespace

void LayerOverrides::dispatch_build(Layer& layer, const InputSpecs& inputs) {
  const HeldGil gil;
  const nb::object self = module_to_python(layer);
  if (!overrides(self, "build")) return without_gil([&] { inherited_build(inputs); });

  const TensorSpec* specs = inputs.specs().data();
  const nb::object shapes = nest_to_python(shapes_of(inputs.structure(), specs));
  is_building_ = true;
  try {
    self.attr("build")(shapes);
  } catch (...) {
    is_building_ = false;
    throw;
  }
  is_building_ = false;
}

Nest LayerOverrides::dispatch_call(Layer& layer, const Nest& inputs,
                                   const CallArguments& arguments) {
  const HeldGil gil;
  const nb::object self = module_to_python(layer);
  if (!overrides(self, "call"))
    return without_gil([&] { return inherited_call(inputs, arguments); });

  nb::dict named;
  for (const auto& [name, value] : arguments.named) named[name.c_str()] = nest_to_python(value);
  const nb::object training =
      arguments.training ? nb::object(nb::bool_(*arguments.training)) : nb::none();
  return nest_from_python(subclassing("invoke")(self, nest_to_python(inputs), training, named),
                          Leaves::values);
}

Nest LayerOverrides::dispatch_mask(const Layer& layer, const Nest& inputs, const Nest& mask) const {
  if (!computes_mask(layer)) return inherited_mask(inputs, mask);
  const HeldGil gil;
  const nb::object compute = existing_object(layer).attr("compute_mask");
  return nest_from_python(compute(nest_to_python(inputs), nest_to_python(mask)), Leaves::values);
}

std::optional<OutputSpecs> LayerOverrides::dispatch_outputs(const Layer& layer,
                                                            const InputSpecs& inputs) {
  const HeldGil gil;
  const nb::handle self = existing_object(layer);
  if (!overrides(self, "compute_output_shape")) return std::nullopt;
  const TensorSpec* specs = inputs.specs().data();
  const nb::object shapes = nest_to_python(shapes_of(inputs.structure(), specs));
  const nb::object declared = subclassing("declared_shapes")(self, shapes);
  if (declared.is_none()) return std::nullopt;
  return input_specs(declared, layer.dtype());
}

Ref<Layer> LayerOverrides::clone_by_config(const Layer& layer) {
  const HeldGil gil;
  const nb::handle self = existing_object(layer);
  const nb::object copy = self.type().attr("from_config")(self.attr("get_config")());
  return nb::cast<Layer&>(copy);
}

bool LayerOverrides::computes_mask(const Layer& layer) {
  const HeldGil gil;
  return overrides(existing_object(layer), "compute_mask");
}

std::optional<bool> LayerOverrides::call_takes_mask(const Layer& layer) {
  const HeldGil gil;
  if (!overrides(existing_object(layer), "call")) return std::nullopt;
  return from_python<bool>(subclassing("takes_mask")(existing_object(layer)));
}

LayerOptions layer_options(nb::handle self, Like<OptionalName> name, Like<OptionalDType> dtype,
                           bool trainable, const nb::kwargs& others) {
  if (!others.empty()) subclassing("keep_first_input")(self, others, dtype.object);
  const nb::object penalty = others.attr("pop")("activity_regularizer", nb::none());
  const auto regularizer = read_argument<Regularizer>("regularizer", penalty, self);
  require_default(from_python<bool>(others.attr("pop")("autocast", true)), "autocast");
  const auto drops_mask = from_python<bool>(others.attr("pop")("drops_mask", false));
  show_options(self, Nest::dict({{"activity_regularizer", to_option(regularizer)},
                                 {"drops_mask", to_option(drops_mask)}}));
  refuse_keywords(self, others);
  return {(*name).value_or(""), (*dtype).value_or(float32), trainable, regularizer, drops_mask};
}

LayerOptions layer_options(nb::handle self, const nb::kwargs& keywords) {
  const nb::object name = keywords.attr("pop")("name", nb::none());
  const nb::object dtype = keywords.attr("pop")("dtype", nb::none());
  const auto trainable = from_python<bool>(keywords.attr("pop")("trainable", true));
  return layer_options(self, {name}, {dtype}, trainable, keywords);
}

InputSpecs input_specs(nb::handle shapes, DType dtype) {
  nb::list found;
  const nb::object structure = subclassing("placeholders")(shapes, dtype, found, Tensor(0));
  std::vector<TensorSpec> specs;
  for (const nb::handle spec : found) specs.push_back(from_python<TensorSpec>(spec));
  return {nest_from_python(structure, Leaves::values), std::move(specs)};
}

void bind_layer(nb::module_& m) {
  nb::class_<Layer, Module, Overridable<Layer>> layer(
      m, "Layer", module_slots(),
      "A module that maps inputs to outputs. A subclass defines `call`, and may create its weights "
      "in `build`, which runs once, when the first inputs are seen.");
  layer
      .def(
          "__init__",
          [](nb::pointer_and_handle<Layer> self, Like<OptionalName> name, Like<OptionalDType> dtype,
             bool trainable, const nb::kwargs& others) {
            new (self.p) Overridable<Layer>(layer_options(self.h, name, dtype, trainable, others));
          },
          nb::kw_only(), "name"_a = nb::none(), "dtype"_a = nb::none(), "trainable"_a = true,
          "kwargs"_a)
      .def_prop_rw("trainable", &Layer::trainable, &Layer::set_trainable,
                   "Setting it freezes or thaws the whole tree.")
      .def("__call__", call_layer,
           "Builds the layer if need be, and runs `call` in its name scope.")
      .def("call", inherited_call, "The computation. Inner layers inherit `training`.")
      .def_prop_rw("supports_masking", &Layer::supports_masking, &Layer::set_supports_masking,
                   "Set it to give the output the input's mask.")
      .def("compute_mask", inherited_mask, "inputs"_a.none(), "mask"_a = nb::none(),
           "The output's mask, or None, given that of the inputs.")
      .def("build", build_for_shapes, "input_shape"_a = nb::none(),
           "Creates the weights, unless they exist.")
      .def("__repr__", describe_layer)
      .def_prop_ro("_is_building", is_building)
      .def("_output_shapes", output_specs)
      .def_prop_rw("built", &Layer::built,
                   // Keras code sets it at the end of `build`, after which it is true anyway.
                   [](const Layer& self, bool built) {
                     require_default(built == (self.built() || is_building(self)), "built");
                   })
      .def_prop_ro("dtype", [](const Layer& self) { return std::string(name_of(self.dtype())); })
      .def("add_weight", add_weight, "shape"_a = nb::none(), "initializer"_a = nb::none(),
           "dtype"_a = nb::none(), "trainable"_a = true, nb::kw_only(),
           "regularizer"_a = nb::none(), "constraint"_a = nb::none(), "name"_a = nb::none(),
           "aggregation"_a = nb::none(),
           "Creates a variable. Its key is the attribute that holds it, or else its name.")
      .def(
          "add_loss",
          [](Layer& self, nb::handle loss) {
            for (const Tensor& term : nest_from_python(loss, Leaves::tensors).flatten()) {
              self.add_loss(term);
            }
          },
          "loss"_a, "For `call`: adds a term to what `fit` minimises.")
      .def_prop_ro("losses", &Layer::losses, kReleaseGil,
                   "What the last call added, and then the penalties on the trainable weights.")
      .def_prop_ro("weights", &Layer::weights)
      .def_prop_ro("trainable_weights", &Layer::trainable_weights)
      .def_prop_ro("non_trainable_weights", &Layer::non_trainable_weights)
      .def("get_weights", get_weights, "Copies of the values of `weights`, as NumPy arrays.")
      .def(
          "set_weights",
          [](Layer& self, Like<Tensors> weights) {
            const Tensors values = *weights;
            without_gil([&] { self.set_weights(values); });
          },
          "weights"_a, "Takes values in the order of `weights`. Unless all fit, nothing changes.")
      .def("count_params", &Layer::count_params, "The number of elements in `weights`.");
  def_config(layer);
  def_shapes(layer);

  const nb::object prepare =
      nb::cpp_function([](nb::handle type) { subclassing("prepare")(type); });
  layer.attr("__init_subclass__") = nb::steal(PyClassMethod_New(prepare.ptr()));
}

}  // namespace tideflow::python
