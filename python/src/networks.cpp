// The structure of `tf.keras.Model`, and its inputs. `keras/_model_config.py` has its configs.

#include "networks.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "nests.h"
#include "stock_layers.h"
#include "tideflow/nn/network_config.h"

namespace tideflow::python {
namespace {

nb::object model_config_helper(const char* function) {
  return nb::module_::import_("tideflow.keras._model_config").attr(function);
}

nb::typed<nb::list, Layer> layers_of_network(const Network& self) {
  nb::list objects;
  for (const Ref<Layer>& layer : self.layers()) objects.append(module_to_python(*layer));
  return objects;
}

nb::typed<nb::object, Layer> find_layer(const Network& self, Name name, Like<OptionalInt> index) {
  if (name.object.is_none() == index.object.is_none()) {
    throw ValueError("get_layer: give either a `name` or an `index`.");
  }
  return module_to_python(*name ? self.get_layer(**name) : self.get_layer(**index));
}

void print_summary(const Network& self, Like<OptionalInt> line_length, nb::handle positions,
                   nb::handle print_fn, bool expand_nested, bool show_trainable,
                   nb::handle layer_range) {
  SummaryOptions options{.line_length = *line_length,
                         .expand_nested = expand_nested,
                         .show_trainable = show_trainable};
  if (!positions.is_none()) read_option(option_from_python(positions), options.positions);
  if (!layer_range.is_none()) read_option(option_from_python(layer_range), options.layer_range);
  std::string text = without_gil([&] { return self.summary(options); });
  text.pop_back();
  (print_fn.is_none() ? nb::handle(nb::builtins()["print"]) : print_fn)(text);
}

nb::object shapes_of_tensors(const Tensors& tensors) {
  nb::list shapes;
  for (const Tensor& x : tensors) shapes.append(nb::tuple(to_python(x.shape())));
  return tensors.size() == 1 ? nb::object(shapes[0]) : shapes;
}

/// In Keras only some models have these attributes, so any other may use their names for itself.
template <class Class>
void def_structure(Class& type, const char* name, nb::object (*get)(const Network&),
                   const char* doc) {
  type.def_prop_rw(
      name,
      [=](Self<Network> self) -> Any {
        const nb::dict own = nb::inst_dict(self.h);
        if (own.contains(name)) return nb::object(own[name]);
        if (without_gil([&] { return self.p->wiring() != nullptr; })) return get(*self.p);
        const std::string message = "\"" + self.p->name() + "\" has no `" + name +
                                    "`: only a functional model has, and a Sequential once it is "
                                    "built or begins with an `Input`.";
        throw nb::attribute_error(message.c_str());
      },
      [=](nb::handle self, nb::handle value) { nb::inst_dict(self)[name] = value; },
      nb::for_setter("value"_a.none()), doc);
}

/// Python calls the layer, so that its signature tells the positional arguments apart.
RepeatCall calling_through(nb::handle function) {
  return [function](Layer& layer, const std::vector<Nest>& positional, const Config& named) {
    const HeldGil gil;
    return nest_from_python(function(module_to_python(layer),
                                     nest_to_python(Nest::list(positional)), nest_to_python(named)),
                            Leaves::values);
  };
}

Ref<Layer> layer_from_python(nb::handle object) {
  if (!nb::isinstance<Layer>(object)) throw_expected("a layer", object);
  return nb::cast<Layer&>(object);
}

Any ends_to_python(const Ends& ends) {
  return nb::make_tuple(nest_to_python(ends.inputs), nest_to_python(ends.outputs));
}

void bind_calls_as_data(nb::module_& m) {
  m.def("describe_calls", [](const Network& model) -> Any {
    return nest_to_python(describe_calls(model, [](Layer& layer) {
      return Nest::dict({{"layer", Nest::of(PythonValue::strong(module_to_python(layer)))}});
    }));
  });
  m.def("read_calls", [](nb::handle config, nb::handle call) {
    const Config described = nest_from_python(config, Leaves::values);
    const auto make = [](const Config& entry) {
      const HeldGil gil;
      return layer_from_python(nest_to_python(entry.at("layer")));
    };
    return ends_to_python(
        without_gil([&] { return repeat_calls(described, make, calling_through(call)); }));
  });
  m.def(
      "repeat_calls",
      [](const Network& model, nb::handle inputs, nb::handle replace, nb::handle call) {
        const Nest given = nest_from_python(inputs, Leaves::values);
        const auto copy = [&](Layer& layer) {
          const HeldGil gil;
          return layer_from_python(replace(module_to_python(layer)));
        };
        return ends_to_python(
            without_gil([&] { return repeat_calls(model, given, copy, calling_through(call)); }));
      },
      "model"_a, "inputs"_a.none(), "replace"_a, "call"_a);
}

void construct_input_layer(InputLayer* self, nb::handle shape, Like<OptionalInt> batch_size,
                           LayerDType dtype, nb::handle sparse, nb::handle ragged,
                           nb::handle batch_shape, nb::handle input_tensor, bool optional,
                           Name name, nb::handle input_shape, nb::handle batch_input_shape) {
  require_default(!nb::bool_(sparse), "sparse");
  require_default(!nb::bool_(ragged), "ragged");
  require_default(input_tensor.is_none(), "input_tensor");
  require_default(!optional, "optional");
  std::vector<Ints> shapes;
  for (const nb::handle given : {shape, input_shape}) {
    if (given.is_none()) continue;
    shapes.push_back(from_python<Shape>(given).sizes());
    shapes.back().insert(shapes.back().begin(), (*batch_size).value_or(kUnknown));
  }
  for (const nb::handle given : {batch_shape, batch_input_shape}) {
    if (given.is_none()) continue;
    if (*batch_size) throw ValueError("An input takes `batch_size` or `batch_shape`, not both.");
    shapes.push_back(from_python<Shape>(given).sizes());
  }
  if (shapes.size() != 1) throw ValueError("An input takes either `shape` or `batch_shape`.");
  new (self) InputLayer(InputLayer::WithBatch(), {shapes[0], (*dtype).value_or(float32)},
                        (*name).value_or(""));
}

void bind_input_layer(nb::module_& m) {
  nb::class_<InputLayer, Layer>(m, "InputLayer", module_slots(),
                                "The layer behind an `Input`, which is its `output`.")
      .def("__init__", construct_input_layer, "shape"_a = nb::none(), "batch_size"_a = nb::none(),
           "dtype"_a = nb::none(), "sparse"_a = nb::none(), "ragged"_a = nb::none(),
           "batch_shape"_a = nb::none(), "input_tensor"_a = nb::none(), "optional"_a = false,
           "name"_a = nb::none(), nb::kw_only(), "input_shape"_a = nb::none(),
           "batch_input_shape"_a = nb::none())
      .def_prop_ro(
          "batch_shape",
          [](const InputLayer& self) -> Any { return nb::tuple(to_python(self.spec().shape)); })
      .def_prop_ro("dtype",
                   [](const InputLayer& self) { return std::string(name_of(self.spec().dtype)); });
}

}  // namespace

NetworkArguments network_arguments(nb::handle self, const nb::args& positional,
                                   const nb::kwargs& keywords) {
  constexpr std::array kPositional = {"inputs", "outputs", "name"};
  for (std::size_t i = 0; i < positional.size(); ++i) {
    if (i == kPositional.size() || keywords.contains(kPositional[i])) {
      throw DTypeError("A model takes `inputs`, `outputs` and `name`, each at most once.");
    }
    keywords[kPositional[i]] = positional[i];
  }
  NetworkArguments given;
  given.inputs = nest_from_python(keywords.attr("pop")("inputs", nb::none()), Leaves::values);
  given.outputs = nest_from_python(keywords.attr("pop")("outputs", nb::none()), Leaves::values);
  if (given.inputs.is_none() != given.outputs.is_none()) {
    throw DTypeError("A functional model needs both `inputs` and `outputs`.");
  }
  const bool has_dtype = !keywords.attr("get")("dtype").is_none();
  given.options = layer_options(self, keywords);
  // Its `Input`s have dtypes of their own.
  if (!has_dtype && !given.inputs.is_none()) given.options.dtype.reset();
  return given;
}

void finish_network(nb::handle self, const NetworkArguments& given) {
  finish_construction(self);
  // This computes nothing, and the collector must not run while the model gains its layers.
  if (!given.inputs.is_none()) nb::inst_ptr<Network>(self)->connect(given.inputs, given.outputs);
}

void bind_networks(nb::module_ m) {
  bind_input_layer(m);
  nb::class_<Network, Layer> network(m, "Network", module_slots(true),
                                     "The layers of a model, and how they are joined.");
  network.def_prop_ro("layers", layers_of_network, "Those that it holds itself.")
      .def("get_layer", find_layer, "name"_a = nb::none(), "index"_a = nb::none(),
           "The layer of this name, or at this position.")
      .def("summary", print_summary, "line_length"_a = nb::none(), "positions"_a = nb::none(),
           "print_fn"_a = nb::none(), "expand_nested"_a = false, "show_trainable"_a = false,
           "layer_range"_a = nb::none(), "Prints a table of the layers.")
      .def_prop_ro("_is_functional", &Network::is_functional)
      .def(
          "get_config", [](nb::handle self) { return model_config_helper("model_config")(self); },
          nb::sig("def get_config(self) -> dict[str, typing.Any]"),
          "Its layers and their calls, or the arguments of a subclass, as plain data.")
      .def(
          "to_json",
          [](nb::handle self, const nb::kwargs& options) {
            return from_python<std::string>(model_config_helper("to_json")(self, **options));
          },
          "The class and the config, without weights. Keywords go to `json.dumps`.");
  const nb::object make = nb::cpp_function(
      [](nb::handle cls, nb::handle config, nb::handle custom_objects) -> Any {
        return model_config_helper("from_config")(cls, config, custom_objects);
      },
      "cls"_a, "config"_a, "custom_objects"_a = nb::none(),
      nb::sig("def from_config(cls, config: dict[str, typing.Any], "
              "custom_objects: typing.Any = None) -> typing.Self"));
  network.attr("from_config") = nb::steal(PyClassMethod_New(make.ptr()));
  name_call_parameters(network, {"inputs", "training", "mask"});

  def_structure(
      network, "inputs", [](const Network& self) { return nb::cast(self.inputs()); },
      "A list of the tensors in `input`.");
  def_structure(
      network, "outputs", [](const Network& self) { return nb::cast(self.outputs()); },
      "A list of the tensors in `output`.");
  def_structure(
      network, "input_shape", [](const Network& self) { return shapes_of_tensors(self.inputs()); },
      "A tuple, or a list of them.");
  def_structure(
      network, "output_shape",
      [](const Network& self) { return shapes_of_tensors(self.outputs()); },
      "A tuple, or a list of them.");
  def_structure(
      network, "input_names", [](const Network& self) { return nb::cast(self.input_names()); },
      "Of a functional model, the name of the layer behind each of `inputs`.");
  def_structure(
      network, "output_names", [](const Network& self) { return nb::cast(self.output_names()); },
      "Of a functional model, the name of the layer behind each of `outputs`.");
  bind_calls_as_data(m);
}

}  // namespace tideflow::python
