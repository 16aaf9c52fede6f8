#pragma once

#include "commands.h"
#include "tideflow/saved_model/loaded.h"

namespace tideflow::cli {

/// The inputs in the structure that `wanted` has, and the labels if there are any. A row whose
/// numbers fill an example gets that example's shape.
Batch read_examples(const DataOptions& options, const Nest& wanted);

}  // namespace tideflow::cli
