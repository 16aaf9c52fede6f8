#include "stock_layers.h"

#include <nanobind/stl/string.h>

namespace tideflow::python {

Size2D From<Size2D>::python(nb::handle object) {
  const auto sizes = from_python<Ints>(object);
  if (sizes.empty() || sizes.size() > 2) throw_expected("a size or a pair of sizes", object);
  return {sizes.front(), sizes.back()};
}

ActivationFunction keep_activation(nb::handle self, nb::handle activation, const char* attribute) {
  if (activation.is_none() || PyUnicode_Check(activation.ptr())) {
    ActivationFunction stock;
    if (!activation.is_none()) stock = from_python<std::string>(activation);
    const nb::object get = nb::module_::import_("tideflow.keras.activations").attr("get");
    fix_keywords(self, nb::arg(attribute) = get(activation));
    return stock;
  }
  if (PyCallable_Check(activation.ptr()) == 0) throw_expected("a function or its name", activation);
  fix_keywords(self, nb::arg(attribute) = activation);
  return [self, attribute](const Tensor& x) {
    const nb::gil_scoped_acquire gil;
    return from_python<Tensor>(self.attr(attribute)(x));
  };
}

Initializer keep_initializer(nb::handle self, const char* attribute, nb::handle initializer) {
  const nb::object given =
      nb::module_::import_("tideflow._config").attr("as_argument")(attribute, initializer);
  auto result = read_from_python<Initializer>(given, self);
  show_options(self, Nest::dict({{attribute, to_option(result)}}));
  return result;
}

void keep_data_format(nb::handle self, Name data_format) {
  require_default((*data_format).value_or("channels_last") == "channels_last", "data_format");
  fix_keywords(self, "data_format"_a = "channels_last");
}

void keep_weight_options(nb::handle self, bool use_bias, const nb::kwargs& others) {
  fix_keywords(self, "use_bias"_a = use_bias);
  take_unset_options(
      self, others,
      {"kernel_regularizer", "bias_regularizer", "kernel_constraint", "bias_constraint"});
}

void name_call_parameters(nb::handle type, std::initializer_list<const char*> names) {
  nb::list parameters;
  for (const char* name : names) parameters.append(name);
  type.attr("_call_parameters") = nb::tuple(parameters);
}

}  // namespace tideflow::python
