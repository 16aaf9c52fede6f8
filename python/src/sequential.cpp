// `tf.keras.Sequential`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <new>

#include "models.h"
#include "stock_layers.h"
#include "tideflow/train/sequential.h"

namespace tideflow::python {
namespace {

// The list of layers changes under the interpreter lock, because the collector reads it.

void append_layer(Sequential& self, nb::handle item) {
  if (const Tensor* tensor = as_tensor(item)) {
    if (auto* input = dynamic_cast<InputLayer*>(layer_behind(*tensor))) return self.append(*input);
  }
  if (!nb::isinstance<Layer>(item)) {
    throw_expected("a layer, or a `keras.Input` in the first place", item);
  }
  const nb::object input = nb::inst_dict(item).attr("get")("_first_input");
  if (!input.is_none() && self.layers().empty() && !self.input_layer()) {
    self.append(InputLayer::of(from_python<TensorSpec>(input)));
  }
  self.append(nb::cast<Layer&>(item));
}

nb::typed<nb::object, Layer> pop_layer(Sequential& self, bool rebuild) {
  const Ref<Layer> last = self.remove_last();
  if (rebuild) without_gil([&] { self.rebuild(); });
  return module_to_python(*last);
}

void add_layer(Sequential& self, nb::handle layer, bool rebuild) {
  append_layer(self, layer);
  try {
    if (rebuild) without_gil([&] { self.rebuild(); });
  } catch (...) {
    pop_layer(self, true);
    throw;
  }
}

void construct_sequential(Self<Sequential> self, const std::optional<nb::iterable>& layers,
                          bool trainable, Name name, LayerDType dtype, const nb::kwargs& others) {
  // Without a dtype of its own, it leaves any cast to its layers.
  LayerOptions options = layer_options(self.h, name, dtype, trainable, others);
  options.dtype = *dtype;
  new (self.p) Overridable<ModelOverrides<Sequential>>(std::vector<Ref<Layer>>(), options);
  finish_construction(self.h);
  if (!layers) return;
  for (const nb::handle item : *layers) append_layer(*self.p, item);
  without_gil([&] { self.p->rebuild(); });
}

}  // namespace

void bind_sequential(const nb::module_& m) {
  nb::class_<Sequential, Model, Overridable<ModelOverrides<Sequential>>>(
      m, "Sequential", module_slots(true), "Calls its layers one after another.")
      .def("__init__", construct_sequential, "layers"_a = nb::none(), "trainable"_a = true,
           "name"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(), "kwargs"_a)
      .def("add", add_layer, "layer"_a, "rebuild"_a = true,
           "Appends a layer. After a `keras.Input`, each is built as it is added.")
      .def("pop", pop_layer, "rebuild"_a = true, "Removes the last layer, and returns it.")
      .def_prop_ro("_input_layer", [](const Sequential& self) -> Any {
        const Ref<InputLayer> layer = self.input_layer();
        return layer ? module_to_python(*layer) : nb::none();
      });
}

}  // namespace tideflow::python
