#include "tideflow/io/onnx_contents.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/bytes.h"
#include "io/onnx_fields.h"
#include "io/proto_message.h"
#include "io/stored_numbers.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

std::string onnx_type_name(std::int64_t type) {
  const bool is_known = type >= 0 && type < std::ssize(onnx_fields::kTypeNames);
  return is_known ? std::string(onnx_fields::kTypeNames[type]) : fmt::format("type {}", type);
}

OnnxSummary::Value summarize_onnx_value(const ProtoMessage& message) {
  using namespace onnx_fields::value;
  const ProtoMessage type = message.message(kType).message(kTensorType);
  OnnxSummary::Value value{std::string(message.text(kName)),
                           onnx_type_name(type.number(kElementType))};
  for (const ProtoMessage& axis : type.message(kShape).messages(kAxes))
    value.sizes.push_back(axis.find_number(kSize).value_or(kUnknown));
  return value;
}

void count_onnx_ops(const ProtoMessage& outermost, std::map<std::string, std::int64_t>& counts) {
  using namespace onnx_fields;
  for (std::vector<ProtoMessage> graphs{outermost}; !graphs.empty();) {
    const std::vector<ProtoMessage> nodes = graphs.back().messages(onnx_fields::graph::kNodes);
    graphs.pop_back();
    for (const ProtoMessage& message : nodes) {
      ++counts[std::string(message.text(node::kType))];
      for (const ProtoMessage& setting : message.messages(node::kAttributes))
        graphs.push_back(setting.message(attribute::kGraph));
    }
  }
}

OnnxSummary summarize_onnx_model(const ProtoMessage& message) {
  using namespace onnx_fields;
  OnnxSummary summary{.producer = std::string(message.text(model::kProducer))};
  if (const std::string_view version = message.text(model::kProducerVersion); !version.empty())
    summary.producer += fmt::format(" {}", version);
  for (const ProtoMessage& imported : message.messages(model::kOpsets)) {
    const std::string_view domain = imported.text(opset::kDomain);
    if (domain.empty() || domain == "ai.onnx") summary.opset = imported.number(opset::kVersion);
  }
  const ProtoMessage body = message.message(model::kGraph);
  for (const ProtoMessage& weight : body.messages(onnx_fields::graph::kInitializers)) {
    summary.initializers.push_back({std::string(weight.text(tensor::kName)),
                                    onnx_type_name(weight.number(tensor::kType)),
                                    weight.numbers(tensor::kSizes)});
  }
  for (const ProtoMessage& input : body.messages(onnx_fields::graph::kInputs)) {
    // Older files list their weights among the inputs.
    OnnxSummary::Value found = summarize_onnx_value(input);
    if (std::ranges::count(summary.initializers, found.name, &OnnxSummary::Value::name) == 0)
      summary.inputs.push_back(std::move(found));
  }
  for (const ProtoMessage& output : body.messages(onnx_fields::graph::kOutputs))
    summary.outputs.push_back(summarize_onnx_value(output));
  count_onnx_ops(body, summary.ops);
  return summary;
}

/// Most files hold a tensor's bytes. The others have a list for each kind of number.
std::string onnx_tensor_bytes(const ProtoMessage& message, const StoredType& type) {
  using namespace onnx_fields::tensor;
  std::string bytes;
  for (const std::uint32_t field : {kBytes, kFloats, kDoubles}) {
    for (const ProtoMessage& run : message.messages(field)) bytes += run.bytes();
  }
  for (const std::uint32_t field : {kNarrowInts, kInts, kUnsignedInts}) {
    for (const std::int64_t number : message.numbers(field))
      bytes += bytes_of(number).substr(0, type.size);
  }
  return bytes;
}

Array decode_onnx_weight(const ProtoMessage& message) {
  using namespace onnx_fields::tensor;
  const std::string type_name = onnx_type_name(message.number(kType));
  const StoredType type = stored_type(type_name);
  try {
    if (message.number(kIsExternal) != 0) throw ValueError("it lies in another file");
    if (type.kind == 0) throw ValueError(fmt::format("it is of {}", type_name));
    return decode_stored_numbers(type, message.numbers(kSizes), onnx_tensor_bytes(message, type));
  } catch (const ValueError& error) {
    throw ValueError(
        fmt::format("\"{}\" cannot be read, as {}", message.text(kName), error.what()));
  }
}

template <class Read>
auto read_onnx_file(const Path& path, const Read& read) {
  using namespace onnx_fields::model;
  const std::string bytes = read_file(path);
  const ProtoMessage message(bytes);
  try {
    if (message.messages(kOpsets).empty() || message.text(kGraph).empty()) {
      throw ValueError("it is cut short, or of another format");
    }
    return read(message);
  } catch (const ValueError& error) {
    throw DataLossError(
        fmt::format("Cannot read \"{}\" as ONNX: {}.", path.string(), error.what()));
  }
}

}  // namespace

OnnxSummary summarize_onnx(const Path& path) { return read_onnx_file(path, summarize_onnx_model); }

std::map<std::string, Array> read_onnx_weights(const Path& path) {
  return read_onnx_file(path, [](const ProtoMessage& message) {
    const ProtoMessage body = message.message(onnx_fields::model::kGraph);
    std::map<std::string, Array> weights;
    for (const ProtoMessage& weight : body.messages(onnx_fields::graph::kInitializers))
      weights.emplace(weight.text(onnx_fields::tensor::kName), decode_onnx_weight(weight));
    return weights;
  });
}

}  // namespace tideflow::io
