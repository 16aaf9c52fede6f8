// One checkpoint: a safetensors file whose metadata holds a version and checksums.
#pragma once

#include <cstdint>

#include "tideflow/io/file.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

struct CheckpointFile {
  StateDict state;
  std::int64_t save_counter = 0;
};

void write_checkpoint_file(const io::Path& path, const CheckpointFile& contents);
/// Verifies all of it.
CheckpointFile read_checkpoint_file(const io::Path& path);

}  // namespace tideflow
