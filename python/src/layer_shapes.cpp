#include "layer_shapes.h"

#include <nanobind/stl/string.h>

#include <vector>

#include "modules.h"
#include "nests.h"
#include "tideflow/nn/input_rule.h"

namespace tideflow::python {
namespace {

/// Keras code asks `hasattr(layer, "output")`.
template <Nest (Layer::*kEnd)() const>
Any end_of_layer(const Layer& self) {
  try {
    return nest_to_python(without_gil([&] { return (self.*kEnd)(); }));
  } catch (const StateError& error) {
    throw nb::attribute_error(error.what());
  }
}

InputRule rule_from_python(nb::handle spec) {
  if (spec.is_none()) return {.optional = true};
  if (!nb::isinstance(spec, nb::module_::import_("tideflow.keras._inputs").attr("InputSpec"))) {
    throw_expected("an InputSpec", spec);
  }
  InputRule rule{.dtype = from_python<OptionalDType>(spec.attr("dtype")),
                 .shape = from_python<std::optional<Shape>>(spec.attr("shape")),
                 .ndim = from_python<OptionalInt>(spec.attr("ndim")),
                 .max_ndim = from_python<OptionalInt>(spec.attr("max_ndim")),
                 .min_ndim = from_python<OptionalInt>(spec.attr("min_ndim")),
                 .allow_last_axis_squeeze = from_python<bool>(spec.attr("allow_last_axis_squeeze")),
                 .name = from_python<OptionalName>(spec.attr("name")).value_or(""),
                 .optional = from_python<bool>(spec.attr("optional"))};
  for (const auto [axis, size] : nb::dict(spec.attr("axes"))) {
    rule.axes[from_python<std::int64_t>(axis)] = from_python<OptionalInt>(size).value_or(kUnknown);
  }
  return rule;
}

void set_input_spec(nb::pointer_and_handle<Layer> self, nb::handle specs) {
  std::vector<InputRule> rules;
  if (!specs.is_none()) {
    const nb::object flatten = nb::module_::import_("tideflow.nest").attr("flatten");
    for (const nb::handle spec : flatten(specs)) rules.push_back(rule_from_python(spec));
  }
  self.p->set_input_rules(rules);
  nb::inst_dict(self.h)["_input_spec"] = specs;
}

std::string dtype_of_layer(const Layer& self) { return std::string(name_of(self.dtype())); }

}  // namespace

void def_shapes(nb::handle layer_type) {
  nb::borrow<nb::class_<Layer>>(layer_type)
      .def_prop_ro("input", end_of_layer<&Layer::input>,
                   "Of its first call on tensors that come from an `Input`.")
      .def_prop_ro("output", end_of_layer<&Layer::output>, "Of that call.")
      .def_prop_rw(
          "input_spec",
          [](nb::handle self) -> Any { return nb::inst_dict(self).attr("get")("_input_spec"); },
          set_input_spec, nb::for_setter("specs"_a.none()),
          "An `InputSpec` or a list of them, which each call checks.")
      .def_prop_ro("compute_dtype", dtype_of_layer, "The same as `dtype`.")
      .def_prop_ro("variable_dtype", dtype_of_layer, "The same as `dtype`.")
      .def_prop_ro("input_dtype", dtype_of_layer, "The same as `dtype`.")
      .def(
          "compute_output_shape",
          [](nb::handle self, const nb::args& shapes, const nb::kwargs& named) -> Any {
            return nb::module_::import_("tideflow._subclassing")
                .attr("output_shape")(self, shapes, named);
          },
          "The shapes that a call would return, found by tracing one. That builds the layer.");
}

}  // namespace tideflow::python
