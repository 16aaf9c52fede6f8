// The text file, usually named "checkpoint", in which TensorFlow lists a folder's checkpoints.
#pragma once

#include <string>
#include <vector>

#include "tideflow/io/file.h"

namespace tideflow::io {

/// The prefixes as they were written, with the latest last. Throws DataLossError if the file is
/// anything else, or names none.
std::vector<std::string> read_checkpoint_state(const Path& file);

}  // namespace tideflow::io
