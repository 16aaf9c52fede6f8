#include "tideflow/io/tensor_proto.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "io/bytes.h"
#include "io/host_op.h"
#include "io/tensor_encoding.h"

namespace tideflow::io {
namespace {

// The field numbers of tensor.proto and tensor_shape.proto.
constexpr protozero::pbf_tag_type kDTypeField = 1;
constexpr protozero::pbf_tag_type kShapeField = 2;
constexpr protozero::pbf_tag_type kContentField = 4;
constexpr protozero::pbf_tag_type kStringField = 8;
constexpr protozero::pbf_tag_type kDimField = 2;
constexpr protozero::pbf_tag_type kDimSizeField = 1;

struct TensorProto {
  std::int64_t dtype = 0;
  Ints sizes;
  std::string_view content;
  std::vector<ProtoMessage> strings;
};

Array parsed_tensor(const std::string& bytes, DType dtype) {
  TensorProto proto;
  try {
    const ProtoMessage message(bytes);
    proto = {message.number(kDTypeField), decode_shape_proto(message.message(kShapeField)),
             message.text(kContentField), message.messages(kStringField)};
  } catch (const ValueError&) {
    throw ValueError("the bytes are not a serialized tensor.");
  }
  if (proto.dtype != proto_dtype(dtype)) {
    throw DTypeError(fmt::format("the bytes do not hold a tensor of {}.", dtype));
  }
  const bool is_text = dtype == DType::string;
  const std::uint64_t present = is_text ? proto.strings.size() : proto.content.size();
  if (claimed_bytes(proto.sizes, is_text ? 1 : size_of(dtype)) != present) {
    throw ValueError(fmt::format("the data does not fill the shape {}.", to_string(proto.sizes)));
  }
  Array array({proto.sizes, dtype});
  const char* const content = proto.content.data();
  if (is_text) {
    std::transform(proto.strings.begin(), proto.strings.end(),
                   array.mutable_values<std::string>().begin(),
                   [](const ProtoMessage& text) { return text.bytes(); });
  } else if (dtype == boolean) {
    std::copy_n(content, present, array.mutable_values<bool>().begin());
  } else {
    std::copy_n(content, present, static_cast<char*>(array.mutable_data()));
  }
  return array;
}

}  // namespace

std::int32_t proto_dtype(DType dtype) {
  switch (dtype) {
    case float32: return 1;
    case float64: return 2;
    case int32: return 3;
    case uint8: return 4;
    case DType::string: return 7;
    case int64: return 9;
    case boolean: return 10;
  }
  return 0;
}

std::string encode_shape_proto(const Shape& shape) {
  std::string bytes;
  for (const std::int64_t size : shape) {
    std::string axis;
    if (size != 0) protozero::pbf_writer(axis).add_int64(kDimSizeField, size);
    protozero::pbf_writer(bytes).add_message(kDimField, axis);
  }
  return bytes;
}

Ints decode_shape_proto(const ProtoMessage& shape) {
  Ints sizes;
  for (const ProtoMessage& axis : shape.messages(kDimField))
    sizes.push_back(axis.number(kDimSizeField));
  return sizes;
}

std::string encode_tensor_proto(const Array& array) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_enum(kDTypeField, proto_dtype(array.dtype()));
  message.add_message(kShapeField, encode_shape_proto(array.shape()));
  if (array.dtype() == DType::string) {
    for (const std::string& text : array.values<std::string>())
      message.add_bytes(kStringField, text);
  } else if (array.size() > 0) {
    message.add_bytes(kContentField, bytes_of(array).data(), bytes_of(array).size());
  }
  return bytes;
}

Tensor serialize_tensor(const Tensor& tensor) {
  return host_op("serialize_tensor", {{{}, DType::string}}, {tensor}, [](const Arrays& arguments) {
    return Arrays{string_array(encode_tensor_proto(arguments[0]))};
  })[0];
}

Tensor parse_tensor(const Tensor& serialized, DType dtype, const std::optional<Shape>& shape) {
  constexpr std::string_view kOp = "parse_tensor";
  require_one_string(kOp, "serialized", serialized);
  if (!shape) {
    return composed(kOp,
                    [&] { return Tensor(parsed_tensor(only_string(serialized.array()), dtype)); });
  }
  return host_op(kOp, {{*shape, dtype}}, {serialized}, [dtype](const Arrays& arguments) {
    return Arrays{parsed_tensor(only_string(arguments[0]), dtype)};
  })[0];
}

}  // namespace tideflow::io
