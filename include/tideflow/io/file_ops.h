// Files and raw bytes as ops, which also run in a compiled function and in a dataset's `map`.
#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/runtime/tensor.h"

namespace tideflow::io {

/// The contents of the file that a string scalar names, as a string scalar.
Tensor read_file(const Tensor& path);

/// Replaces the file atomically, and creates its folder if need be.
void write_file(const Tensor& path, const Tensor& contents);

struct DecodeRawOptions {
  bool little_endian = true;
  /// Cuts each string to this many bytes, or pads it with zeros.
  std::optional<std::int64_t> fixed_length;
};

/// string[...] as dtype[..., n]. Throws ValueError unless all strings hold n whole elements.
Tensor decode_raw(const Tensor& bytes, DType dtype, const DecodeRawOptions& options = {});

}  // namespace tideflow::io
