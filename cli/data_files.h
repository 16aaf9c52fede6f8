#pragma once

#include "commands.h"
#include "tideflow/saved_model/loaded.h"

namespace tideflow::cli {

/// In lower case, with its dot.
std::string ending_of(const std::string& path);

/// The inputs in the structure that `wanted` has, and `with_labels` those too if there are any. A
/// row whose numbers fill an example gets that example's shape.
Batch read_examples(const DataOptions& options, const Model& model, const Nest& wanted,
                    bool with_labels);

}  // namespace tideflow::cli
