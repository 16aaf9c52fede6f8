// `save` and `load` without the file, for the formats that carry a saved model inside.
#pragma once

#include "checkpoint/checkpoint_file.h"
#include "tideflow/saved_model/saved_model.h"

namespace tideflow::saved_model {

CheckpointFile contents_of(Module& root, const std::vector<NamedFunction>& functions = {});
/// `path` is for messages.
Ref<Module> from_contents(const CheckpointFile& file, const std::filesystem::path& path,
                          const LoadOptions& options);

}  // namespace tideflow::saved_model
