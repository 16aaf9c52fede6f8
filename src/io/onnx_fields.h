// The field numbers of onnx.proto.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tideflow::io::onnx_fields {

namespace model {
inline constexpr std::uint32_t kIrVersion = 1, kProducer = 2, kProducerVersion = 3, kGraph = 7,
                               kOpsets = 8;
}
namespace opset {
inline constexpr std::uint32_t kDomain = 1, kVersion = 2;
}
namespace graph {
inline constexpr std::uint32_t kNodes = 1, kName = 2, kInitializers = 5, kInputs = 11,
                               kOutputs = 12;
}
namespace node {
inline constexpr std::uint32_t kInputs = 1, kOutputs = 2, kName = 3, kType = 4, kAttributes = 5;
}
namespace attribute {
inline constexpr std::uint32_t kName = 1, kInt = 3, kString = 4, kTensor = 5, kGraph = 6, kInts = 8,
                               kType = 20;
inline constexpr std::int32_t kIsInt = 2, kIsString = 3, kIsTensor = 4, kIsGraph = 5, kIsInts = 7;
}  // namespace attribute
namespace tensor {
inline constexpr std::uint32_t kSizes = 1, kType = 2, kFloats = 4, kNarrowInts = 5, kInts = 7,
                               kName = 8, kBytes = 9, kDoubles = 10, kUnsignedInts = 11,
                               kIsExternal = 14;
}
/// `ValueInfoProto`, and the messages inside it.
namespace value {
inline constexpr std::uint32_t kName = 1, kType = 2, kTensorType = 1, kElementType = 1, kShape = 2,
                               kAxes = 1, kSize = 1, kSizeName = 2;
}

/// By their numbers.
inline constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
     "float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"});

}  // namespace tideflow::io::onnx_fields
