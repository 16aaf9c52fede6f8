#include "tideflow/io/file_ops.h"

#include <algorithm>

#include "io/host_op.h"
#include "tideflow/io/file.h"

namespace tideflow::io {
namespace {

Array raw_elements(const Array& input, DType dtype, const DecodeRawOptions& options) {
  const auto strings = input.values<std::string>();
  const auto element_size = static_cast<std::int64_t>(size_of(dtype));
  const std::int64_t length =
      options.fixed_length.value_or(strings.empty() ? 0 : strings[0].size());
  if (length % element_size != 0) {
    throw ValueError(fmt::format("{} bytes are not a whole number of {}, which takes {}.", length,
                                 dtype, element_size));
  }
  Array result({extended(input.shape(), {length / element_size}), dtype});
  char* row = static_cast<char*>(result.mutable_data());
  for (const std::string& bytes : strings) {
    if (!options.fixed_length && bytes.size() != length) {
      throw ValueError(fmt::format("the strings have {} and {} bytes. Pass `fixed_length`.", length,
                                   bytes.size()));
    }
    char* const end = row + length;
    std::fill(row + bytes.copy(row, length), end, '\0');
    if (dtype == boolean) std::transform(row, end, row, [](char byte) { return byte != 0; });
    for (; !options.little_endian && row < end; row += element_size) {
      std::reverse(row, row + element_size);
    }
    row = end;
  }
  return result;
}

}  // namespace

Tensor read_file(const Tensor& path) {
  require_one_string("read_file", "filename", path);
  return host_op("read_file", {{{}, DType::string}}, {path}, [](const Arrays& arguments) {
    return Arrays{string_array(read_file(Path(only_string(arguments[0]))))};
  })[0];
}

void write_file(const Tensor& path, const Tensor& contents) {
  require_one_string("write_file", "filename", path);
  require_one_string("write_file", "contents", contents);
  host_op("write_file", {}, {path, contents}, [](const Arrays& arguments) {
    write_atomically(only_string(arguments[0]),
                     [&](OutputFile& file) { file.write(only_string(arguments[1])); });
    return Arrays{};
  });
}

Tensor decode_raw(const Tensor& bytes, DType dtype, const DecodeRawOptions& options) {
  constexpr std::string_view kOp = "decode_raw";
  require_strings(kOp, "input_bytes", bytes);
  if (dtype == DType::string) fail<DTypeError>(kOp, "`out_type` cannot be string.");
  if (options.fixed_length.value_or(1) < 1) {
    fail<ValueError>(kOp, "`fixed_length` must be positive, but is {}.", *options.fixed_length);
  }
  const auto element_size = static_cast<std::int64_t>(size_of(dtype));
  const std::int64_t count = options.fixed_length ? *options.fixed_length / element_size : kUnknown;
  return host_op(kOp, {{extended(bytes.shape(), {count}), dtype}}, {bytes},
                 [=](const Arrays& in) { return Arrays{raw_elements(in[0], dtype, options)}; })[0];
}

}  // namespace tideflow::io
