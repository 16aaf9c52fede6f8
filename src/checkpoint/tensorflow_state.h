// The values of a TensorFlow checkpoint.
#pragma once

#include "checkpoint/checkpoint_file.h"

namespace tideflow {

/// By TensorFlow's keys. It warns of those whose dtype Tideflow lacks, and leaves them out.
StateDict read_tensorflow_values(const io::Path& prefix);

/// By the keys that they have in `root`, or will have once it is built. Values that have no place
/// there are included, and so is the present value of state that TensorFlow does not save.
CheckpointFile read_tensorflow_state(const Module& root, const io::Path& prefix);

}  // namespace tideflow
