// Finding the checkpoints that TensorFlow wrote. `tensorflow_prefix` is here too.
#pragma once

#include <string>
#include <vector>

#include "tideflow/io/file.h"

namespace tideflow {

/// Of all the checkpoints in a folder, listed or not, in no order.
std::vector<io::Path> tensorflow_prefixes_in(const io::Path& directory);

/// The prefixes in TensorFlow's list that exist, oldest first, even if the folder has moved.
std::vector<io::Path> list_tensorflow_checkpoints(const io::Path& directory,
                                                  const std::string& list_name = "checkpoint");

}  // namespace tideflow
