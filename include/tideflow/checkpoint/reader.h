// Looking into checkpoints: Tideflow's files, and TensorFlow's, which are named by their prefix.
// `docs/tensorflow_checkpoints.md` says how those are read.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/runtime/module.h"

namespace tideflow {

namespace io {
class TensorBundle;
}

/// The values in a checkpoint or a saved model, by key. Of TensorFlow's, it reads only those that
/// are asked for. It throws as `Checkpoint::restore` does.
class CheckpointReader {
 public:
  struct Entry {
    Shape shape;
    /// What `read` gives: float16 becomes float32, int8 becomes int32, and so on. Nothing for such
    /// as complex64.
    std::optional<DType> dtype;
    /// The name of the dtype in the file.
    std::string stored_as;
  };

  explicit CheckpointReader(std::filesystem::path path);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  /// Here and in `read`, a key of Tideflow's may end as TensorFlow's would, in
  /// "/.ATTRIBUTES/VARIABLE_VALUE".
  bool contains(const std::string& key) const { return entries_.contains(own_key(key)); }
  /// Throws NotFoundError if there is no such key, and DTypeError if its entry has no dtype.
  Array read(const std::string& key) const;

 private:
  std::string own_key(const std::string& key) const;

  std::filesystem::path path_;
  std::map<std::string, Entry> entries_;
  /// One of these two holds the values.
  StateDict values_;
  std::shared_ptr<const io::TensorBundle> bundle_;
};

/// The prefix, if `path` is that of a TensorFlow checkpoint or one of its files. Throws
/// DataLossError, with advice, for a SavedModel's folder and for a checkpoint in the V1 format.
std::optional<std::filesystem::path> tensorflow_prefix(const std::filesystem::path& path);

/// `path`, or the latest checkpoint in it if it is a folder. Throws NotFoundError if it has none.
std::filesystem::path checkpoint_at(const std::filesystem::path& path);

/// `load_checkpoint`, with the keys of a TensorFlow checkpoint changed to those of `root.state()`.
StateDict load_checkpoint_for(const Module& root, const std::filesystem::path& path);

/// The complete checkpoints of a folder, oldest first: those that TensorFlow lists in the file
/// `latest_filename`, and then Tideflow's.
std::vector<std::filesystem::path> all_checkpoints(
    const std::filesystem::path& directory, const std::string& latest_filename = "checkpoint");

}  // namespace tideflow
