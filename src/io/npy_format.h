// The header and the elements of an .npy file. Readers throw a ValueError that gives only the
// cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/stream.h"
#include "tideflow/core/array.h"

namespace tideflow::io {

struct NpyHeader {
  /// What the elements become.
  TensorSpec spec;
  /// NumPy's letter for the kind of element that is stored, and the bytes of one.
  char kind = 'f';
  std::size_t element_size = 0;
  bool is_big_endian = false;
  bool is_fortran = false;
  /// The bytes before the data.
  std::uint64_t size = 0;
};

/// Checks that the data fills the rest of the `file_size` bytes exactly.
NpyHeader read_npy_header(ByteStream& stream, std::uint64_t file_size);

/// Decodes `bytes` into the elements `first`, `first + stride`, ... of `target`.
void decode_npy_elements(const NpyHeader& header, std::string bytes, Array& target,
                         std::int64_t first, std::int64_t stride);

/// A whole file.
std::string encode_npy(const Array& array);

}  // namespace tideflow::io
