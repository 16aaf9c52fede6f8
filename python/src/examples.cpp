// The messages that TFRecord files hold.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "file_datasets.h"
#include "nests.h"
#include "tideflow/io/example.h"
#include "tideflow/io/tensor_proto.h"

namespace tideflow::python {
namespace {

/// In Python a feature is a pair: its kind, which is its index in `io::Feature`, and its values.
io::Feature feature_from_python(nb::handle pair) {
  switch (nb::cast<int>(pair[0])) {
    case 1: return strings_from_python(pair[1]);
    case 2: return nb::cast<std::vector<float>>(pair[1]);
    case 3: return nb::cast<Ints>(pair[1]);
    default: return {};
  }
}

nb::tuple feature_to_python(const io::Feature& feature) {
  nb::object values = nb::list();
  if (const auto* strings = std::get_if<1>(&feature)) {
    for (const std::string& bytes : *strings)
      values.attr("append")(nb::bytes(bytes.data(), bytes.size()));
  }
  if (const auto* floats = std::get_if<2>(&feature)) values = nb::cast(*floats);
  if (const auto* integers = std::get_if<3>(&feature)) values = nb::cast(*integers);
  return nb::make_tuple(feature.index(), values);
}

io::FeatureSpec feature_spec_from_python(nb::handle spec) {
  const nb::module_ types = nb::module_::import_("tideflow._parsing");
  if (nb::isinstance(spec, types.attr("VarLenFeature"))) {
    return io::VarLenFeature{from_python<DType>(spec.attr("dtype"))};
  }
  const bool is_sequence = nb::isinstance(spec, types.attr("FixedLenSequenceFeature"));
  if (!is_sequence && !nb::isinstance(spec, types.attr("FixedLenFeature"))) {
    throw_expected("a FixedLenFeature, FixedLenSequenceFeature or VarLenFeature", spec);
  }
  const auto shape = from_python<Shape>(spec.attr("shape"));
  const auto dtype = from_python<DType>(spec.attr("dtype"));
  const nb::object given = spec.attr("default_value");
  const Tensor value = given.is_none() ? Tensor() : convert_to_tensor(given, dtype);
  if (!is_sequence) return io::FixedLenFeature{shape, dtype, value};
  if (!from_python<bool>(spec.attr("allow_missing"))) {
    throw ValueError(
        "as in TensorFlow, a FixedLenSequenceFeature needs `allow_missing=True` here.");
  }
  return io::FixedLenSequenceFeature{shape, dtype, value};
}

}  // namespace

void bind_examples(nb::module_& m) {
  m.def(
      "_encode_example",
      [](const nb::dict& features) {
        io::Example example;
        for (const auto [name, pair] : features) {
          example.emplace(from_python<std::string>(name), feature_from_python(pair));
        }
        const std::string bytes = io::encode_example(example);
        return nb::bytes(bytes.data(), bytes.size());
      },
      "features"_a);
  m.def(
      "_decode_example",
      [](const nb::bytes& bytes) {
        nb::dict features;
        for (const auto& [name, feature] : io::decode_example({bytes.c_str(), bytes.size()})) {
          features[strings_to_python({name})[0]] = feature_to_python(feature);
        }
        return features;
      },
      "serialized"_a);
  m.def(
      "_parse_example",
      [](Like<Tensor> serialized, const nb::dict& features, const OptionalName& name) -> Any {
        const Tensor records = *serialized;
        std::map<std::string, io::FeatureSpec> specs;
        for (const auto [key, spec] : features) {
          specs.emplace(from_python<std::string>(key), feature_spec_from_python(spec));
        }
        return nest_to_python([&] {
          const OpCall call(name);
          return io::parse_example(records, specs);
        }());
      },
      "serialized"_a, "features"_a, "name"_a = nb::none());
  def_op(
      m, "_sparse_to_dense",
      +[](const Tensor& indices, const Tensor& values, const Tensor& shape,
          const OptionalTensor& fill) {
        return io::sparse_to_dense(indices, values, shape, fill.value_or(Tensor()));
      },
      "", "indices"_a, "values"_a, "dense_shape"_a, "default_value"_a = nb::none());
  def_op(m, "serialize_tensor", io::serialize_tensor, "A tensor as TensorFlow's `TensorProto`.",
         "tensor"_a);
  def_op(m, "parse_tensor", io::parse_tensor,
         "What `serialize_tensor` wrote. In a compiled function it needs `shape`, for the rank.",
         "serialized"_a, "out_type"_a, "shape"_a = nb::none());
}

}  // namespace tideflow::python
