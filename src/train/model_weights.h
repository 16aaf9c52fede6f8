// A model's state in a checkpoint of its own: see `Model::save_weights` and `load_weights`.
#pragma once

#include <filesystem>

#include "tideflow/train/model.h"

namespace tideflow {

void save_native_weights(const Model& model, const std::filesystem::path& path);
void load_native_weights(Model& model, const std::filesystem::path& path, bool skip_mismatch);

}  // namespace tideflow
