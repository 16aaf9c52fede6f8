#include "io/onnx_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <protozero/pbf_writer.hpp>

#include "io/bytes.h"
#include "io/onnx_fields.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

/// That of the release which brought the opset, so that runtimes of its time open the file.
std::int64_t onnx_ir_version(std::int64_t opset) { return opset < 19 ? 8 : (opset < 21 ? 9 : 10); }

/// With `names_sizes`, an unknown size is called after its value and axis. Runtimes take sizes of
/// one name to be equal, so none is shared.
std::string encode_onnx_value(const OnnxValue& value, bool names_sizes) {
  using namespace onnx_fields::value;
  std::string shape;
  for (int axis = 0; axis < value.spec.shape.rank(); ++axis) {
    std::string size;
    if (value.spec.shape[axis] != kUnknown) {
      protozero::pbf_writer(size).add_int64(kSize, value.spec.shape[axis]);
    } else if (names_sizes) {
      protozero::pbf_writer(size).add_string(kSizeName, fmt::format("{}_dim{}", value.name, axis));
    }
    protozero::pbf_writer(shape).add_message(kAxes, size);
  }
  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_string(kName, value.name);
  {
    protozero::pbf_writer type(message, kType);
    protozero::pbf_writer tensor(type, kTensorType);
    tensor.add_int64(kElementType, onnx_type(value.spec.dtype));
    tensor.add_message(kShape, shape);
  }
  return bytes;
}

void add_onnx_tensor(protozero::pbf_writer message, const std::string& name, const Array& array) {
  using namespace onnx_fields::tensor;
  for (const std::int64_t size : array.shape()) message.add_int64(kSizes, size);
  message.add_int64(kType, onnx_type(array.dtype()));
  message.add_string(kName, name);
  if (array.size() > 0) message.add_bytes(kBytes, bytes_of(array).data(), bytes_of(array).size());
}

void add_onnx_graph(protozero::pbf_writer message, const OnnxGraph& graph, bool is_outermost);

void add_onnx_attribute(protozero::pbf_writer message, const std::string& name,
                        const OnnxAttribute& value) {
  using namespace onnx_fields::attribute;
  message.add_string(kName, name);
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    message.add_enum(kType, kIsInt);
    message.add_int64(kInt, *number);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    message.add_enum(kType, kIsString);
    message.add_string(kString, *text);
  } else if (const auto* numbers = std::get_if<Ints>(&value)) {
    message.add_enum(kType, kIsInts);
    for (const std::int64_t item : *numbers) message.add_int64(kInts, item);
  } else if (const auto* array = std::get_if<Array>(&value)) {
    message.add_enum(kType, kIsTensor);
    add_onnx_tensor({message, kTensor}, name, *array);
  } else {
    message.add_enum(kType, kIsGraph);
    add_onnx_graph({message, kGraph}, *std::get<std::shared_ptr<OnnxGraph>>(value), false);
  }
}

void add_onnx_node(protozero::pbf_writer message, const OnnxNode& node) {
  using namespace onnx_fields::node;
  for (const std::string& input : node.inputs) message.add_string(kInputs, input);
  for (const std::string& output : node.outputs) message.add_string(kOutputs, output);
  message.add_string(kName, node.outputs.at(0));
  message.add_string(kType, node.type);
  for (const auto& [name, value] : node.attributes)
    add_onnx_attribute({message, kAttributes}, name, value);
}

void add_onnx_graph(protozero::pbf_writer message, const OnnxGraph& graph, bool is_outermost) {
  using namespace onnx_fields::graph;
  for (const OnnxNode& node : graph.nodes) add_onnx_node({message, kNodes}, node);
  message.add_string(kName, graph.name);
  for (const auto& [name, array] : graph.initializers)
    add_onnx_tensor({message, kInitializers}, name, array);
  for (const OnnxValue& input : graph.inputs)
    message.add_message(kInputs, encode_onnx_value(input, is_outermost));
  for (const OnnxValue& output : graph.outputs)
    message.add_message(kOutputs, encode_onnx_value(output, false));
}

void require_onnx_size(const Path& path, std::size_t bytes) {
  if (bytes <= std::numeric_limits<std::int32_t>::max()) return;
  throw ValueError(fmt::format("Cannot write \"{}\": it needs {} MB, but an ONNX file holds 2 GB.",
                               path.string(), bytes >> 20U));
}

}  // namespace

std::int64_t onnx_type(DType dtype) {
  return std::ranges::find(onnx_fields::kTypeNames, name_of(dtype)) -
         onnx_fields::kTypeNames.begin();
}

void write_onnx(const Path& path, const OnnxGraph& graph, std::int64_t opset) {
  using namespace onnx_fields::model;
  std::size_t weights = 0;
  for (const auto& [name, array] : graph.initializers) weights += array.spec().bytes();
  require_onnx_size(path, weights);

  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_int64(kIrVersion, onnx_ir_version(opset));
  message.add_string(kProducer, "tideflow");
  message.add_string(kProducerVersion, TIDEFLOW_VERSION);
  add_onnx_graph({message, kGraph}, graph, true);
  protozero::pbf_writer(message, kOpsets).add_int64(onnx_fields::opset::kVersion, opset);
  require_onnx_size(path, bytes.size());
  write_atomically(path, [&](OutputFile& file) { file.write(bytes); });
}

}  // namespace tideflow::io
