// The parts of Keras's files, whichever of its containers holds them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "checkpoint/checkpoint_file.h"
#include "io/hdf5.h"
#include "tideflow/interop/keras_files.h"

namespace tideflow::keras {

struct Archive {
  KerasFormat format = KerasFormat::archive;
  /// Of the Keras that wrote it, if that is known.
  std::string version{};
  bool is_from_tideflow = false;
  /// JSON. A legacy file keeps what `compile` was given apart, in `training_config`.
  std::string config{};
  std::string training_config{};
  io::Hdf5Tree tree{};
  /// By path below "assets/".
  std::map<std::string, std::string> assets{};
  /// The saved model that Tideflow adds for classes of the user's own.
  std::optional<CheckpointFile> graphs{};

  bool is_legacy() const {
    return format == KerasFormat::legacy_model || format == KerasFormat::legacy_weights;
  }
};

/// The version whose files Tideflow's are like.
inline constexpr const char* kWrittenVersion = "3.16.0";

/// Nothing if it is no file of Keras's. It throws DataLossError if the name promises one.
std::optional<Archive> read_archive(const io::Path& path);
void write_archive(const io::Path& path, Archive archive);

/// Adds what an HDF5 file holds, which may show that `archive` is of a legacy format. Throws a
/// ValueError that gives only the cause.
void add_tree(io::Hdf5Tree part, Archive& archive);

/// Empty if there is no such attribute.
std::string text_attribute(const io::Hdf5Tree& tree, const std::string& group,
                           const std::string& name);

}  // namespace tideflow::keras
