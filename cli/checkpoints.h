#pragma once

#include <filesystem>
#include <string>

#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/core/error.h"

namespace tideflow::cli {

/// The file itself, or the latest checkpoint of a folder.
inline std::filesystem::path checkpoint_at(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_directory(path, error)) return path;
  if (auto latest = latest_checkpoint(path)) return *latest;
  throw NotFoundError("The folder \"" + path + "\" holds no checkpoint.");
}

}  // namespace tideflow::cli
