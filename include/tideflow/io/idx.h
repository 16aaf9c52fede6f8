#pragma once

#include <filesystem>

#include "tideflow/runtime/tensor.h"

namespace tideflow::io {

/// Reads an IDX file, the format of MNIST, whether or not it is gzipped. Signed 8-bit and 16-bit
/// integers become int32, and the other types keep their dtype.
///
/// Throws NotFoundError if there is no such file, and DataLossError if it is of another format,
/// damaged, or shorter or longer than its header says.
Tensor read_idx(const std::filesystem::path& path);

}  // namespace tideflow::io
