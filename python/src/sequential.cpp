// `tf.keras.Sequential`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <new>

#include "stock_layers.h"
#include "tideflow/nn/sequential.h"

namespace tideflow::python {
namespace {

void add_layer(Sequential& self, nb::handle object, nb::handle item) {
  const nb::dict attributes = nb::inst_dict(object);
  if (Layer* layer = nullptr; nb::try_cast(item, layer) && layer != nullptr) {
    if (self.layers().empty() && nb::hasattr(item, "_input_spec")) {
      attributes.attr("setdefault")("_input_spec", item.attr("_input_spec"));
    }
    self.add(*layer);
  } else if (nb::isinstance(item, nb::module_::import_("tideflow._shapes").attr("TensorSpec")) &&
             self.layers().empty()) {
    attributes["_input_spec"] = item;
  } else {
    throw_expected("a layer, or a `keras.Input` in the first place", item);
  }
}

void build_for_input(Sequential& self, nb::handle object) {
  const nb::object spec = nb::inst_dict(object).attr("get")("_input_spec");
  if (spec.is_none() || self.layers().empty()) return;
  const InputSpecs inputs(from_python<TensorSpec>(spec));
  without_gil([&] { self.build(inputs); });
}

nb::typed<nb::object, Layer> find_layer(const Sequential& self, const OptionalName& name,
                                        OptionalInt index) {
  if (name.has_value() == index.has_value()) {
    throw ValueError("get_layer: give either a `name` or an `index`.");
  }
  const std::vector<Ref<Layer>> layers = self.layers();
  const auto count = static_cast<std::int64_t>(layers.size());
  std::string names;
  for (std::int64_t i = 0; i < count; ++i) {
    if (name == layers[i]->name() || index == i || index == i - count)
      return module_to_python(*layers[i]);
    names += (i > 0 ? ", " : "") + layers[i]->name();
  }
  throw ValueError("get_layer: there is no layer " + (name ? *name : std::to_string(*index)) +
                   " among [" + names + "].");
}

}  // namespace

void bind_sequential(nb::module_ m) {
  def_layer<Sequential, Layer, true>(
      m, "Sequential", "Calls its layers one after another.",
      [](Self<Sequential> self, const std::optional<nb::iterable>& layers, Name name,
         LayerDType dtype, bool trainable, const nb::kwargs& others) {
        // Without a dtype of its own, it leaves any cast to its layers.
        LayerOptions options = layer_options(self.h, name, dtype, trainable, others);
        options.dtype = *dtype;
        new (self.p) Overridable<Sequential>(std::vector<Ref<Layer>>(), options);
        finish_construction(self.h);
        if (!layers) return;
        for (const nb::handle item : *layers) add_layer(*self.p, self.h, item);
        build_for_input(*self.p, self.h);
      },
      "layers"_a = nb::none(), nb::kw_only())
      .def(
          "add",
          [](Self<Sequential> self, nb::handle layer) {
            add_layer(*self.p, self.h, layer);
            build_for_input(*self.p, self.h);
          },
          "layer"_a, "Appends a layer. After a `keras.Input`, each is built as it is added.")
      .def("get_layer", find_layer, "name"_a = nb::none(), "index"_a = nb::none(),
           "The layer of this name, or at this position.")
      .def_prop_ro("layers", [](const Sequential& self) -> nb::typed<nb::list, Layer> {
        nb::list objects;
        for (const Ref<Layer>& layer : self.layers()) objects.append(module_to_python(*layer));
        return objects;
      });
}

}  // namespace tideflow::python
