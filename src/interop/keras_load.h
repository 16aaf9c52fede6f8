#pragma once

#include "interop/keras_archive.h"
#include "tideflow/interop/keras_files.h"

namespace tideflow::keras {

/// `load_model`, once a file of Keras's has been read. `path` is for errors.
Ref<Model> model_in(const Archive& archive, const io::Path& path, const LoadModelOptions& options);

}  // namespace tideflow::keras
