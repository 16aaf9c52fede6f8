// The parts of onnx.proto that an exported graph needs. Values are referred to by name.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "tideflow/core/array.h"
#include "tideflow/io/file.h"

namespace tideflow::io {

struct OnnxGraph;

using OnnxAttribute =
    std::variant<std::int64_t, std::string, Ints, Array, std::shared_ptr<OnnxGraph>>;
using OnnxAttributes = std::map<std::string, OnnxAttribute>;

struct OnnxNode {
  std::string type;
  std::vector<std::string> inputs;
  /// The first also names the node.
  std::vector<std::string> outputs;
  OnnxAttributes attributes;
};

struct OnnxValue {
  std::string name;
  TensorSpec spec;
};

/// One inside a node also sees the values around that node.
struct OnnxGraph {
  std::string name;
  std::vector<OnnxValue> inputs;
  std::vector<OnnxNode> nodes;
  std::vector<OnnxValue> outputs;
  std::map<std::string, Array> initializers;
};

/// Its number among `TensorProto.DataType`.
std::int64_t onnx_type(DType dtype);

/// Replaces the file atomically. No value may be a string. Throws ValueError beyond the format's
/// limit of 2 GB.
void write_onnx(const Path& path, const OnnxGraph& graph, std::int64_t opset);

}  // namespace tideflow::io
