// A folder of numbered checkpoints, and its index: their names in the order they were saved.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/io/file.h"

namespace tideflow {

/// The parts of "<prefix>-<number>.safetensors".
struct CheckpointName {
  std::string prefix;
  std::int64_t number = 0;

  /// Nothing if the file is not named so.
  static std::optional<CheckpointName> of(const io::Path& file);
  static std::optional<CheckpointName> of_prefix(io::Path prefix);
  std::string file_name() const;
};

/// Those in the index that exist, oldest first. With no index, all that exist by their numbers.
std::vector<io::Path> list_checkpoints(const io::Path& directory);

/// Adds a file, which must be complete, at the end of its folder's index.
void record_latest(const io::Path& file);

/// Where a saved model goes: to `path`, or into it if it is a folder or ends in a slash.
io::Path saved_model_file(const io::Path& path);

/// The file that `path` means. TensorFlow names a checkpoint by a prefix, such as "runs/ckpt-1".
/// Throws, with advice, if the path means files that TensorFlow wrote.
io::Path with_implied_suffix(const io::Path& path);

}  // namespace tideflow
