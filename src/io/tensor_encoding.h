// TensorFlow's `TensorProto`, for the formats that hold one.
#pragma once

#include <cstdint>
#include <string>

#include "io/proto_message.h"
#include "tideflow/core/array.h"

namespace tideflow::io {

/// Its number in types.proto.
std::int32_t proto_dtype(DType dtype);
/// A `TensorShapeProto`. An unknown size is -1 there too.
std::string encode_shape_proto(const Shape& shape);
Ints decode_shape_proto(const ProtoMessage& shape);
std::string encode_tensor_proto(const Array& array);

}  // namespace tideflow::io
