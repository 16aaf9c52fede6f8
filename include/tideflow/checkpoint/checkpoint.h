#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/runtime/module.h"

namespace tideflow {

struct SaveOptions {
  /// Takes the values now, and writes them on another thread. Until that ends, a variable that is
  /// updated takes twice its memory. A failure is thrown by whichever call comes next.
  bool in_background = false;
};

/// Saves and restores all the state of some modules and variables, as one safetensors file whose
/// keys are their attribute paths. `docs/saving.md` describes the file.
///
///     tf::Checkpoint checkpoint({{"model", model}, {"optimizer", optimizer}, {"step", step}});
///
/// The modules must outlive the checkpoint. Using it while a function is traced throws StateError.
class Checkpoint : public Module {
 public:
  Checkpoint() = default;
  explicit Checkpoint(std::initializer_list<Member> members);

  /// Writes the file at exactly `path`, atomically, creating its folder if need be.
  void write(const std::filesystem::path& path, const SaveOptions& options = {}) const;
  /// Writes "<prefix>-<number>.safetensors" and makes it the latest of its folder. The number is
  /// by default the next `save_counter`. Returns the path. Of several workers only the chief
  /// writes.
  std::filesystem::path save(const std::filesystem::path& prefix,
                             std::optional<std::int64_t> number = {},
                             const SaveOptions& options = {});
  /// Waits for a save in the background, as do all the other calls and the destructor.
  void sync() const;
  /// Loads a file, as by `set_state`: on any failure nothing changes. Throws NotFoundError, or
  /// DataLossError if the file is cut, damaged, foreign or of a newer version.
  /// Returns the values that `allow_unused` passed over.
  StateDict restore(const std::filesystem::path& path, const RestoreOptions& options = {});

  /// How often `save` was called. It is restored with the rest.
  std::int64_t save_counter() const { return save_counter_; }

 protected:
  std::string default_name() const override { return "checkpoint"; }

 private:
  friend class CheckpointManager;
  class Writing;

  static std::shared_ptr<Writing> no_writing();
  /// `then` runs once the file is complete, and must not use this object.
  void write(const std::filesystem::path& path, std::int64_t save_counter,
             const SaveOptions& options, std::function<void()> then) const;
  std::filesystem::path save(const std::filesystem::path& prefix,
                             std::optional<std::int64_t> number, const SaveOptions& options,
                             const std::function<void()>& then);

  std::int64_t save_counter_ = 0;
  std::shared_ptr<Writing> writing_ = no_writing();
};

/// The values in a checkpoint or a saved model, verified. It throws as `Checkpoint::restore` does.
StateDict load_checkpoint(const std::filesystem::path& path);
/// Whether the file is a saved model, by its header.
bool holds_model(const std::filesystem::path& path);

/// The complete checkpoint that was saved last in `directory`, if there is one.
std::optional<std::filesystem::path> latest_checkpoint(const std::filesystem::path& directory);

struct CheckpointManagerOptions {
  /// At least 1. With no value, all are kept.
  std::optional<int> max_to_keep = 5;
  /// Leads the names of the files.
  std::string checkpoint_name = "ckpt";
};

/// Keeps the newest few checkpoints in a folder, which may be moved or copied. One process may
/// save while any number restore.
class CheckpointManager {
 public:
  CheckpointManager(Ref<Checkpoint> checkpoint, std::filesystem::path directory,
                    CheckpointManagerOptions options = {});

  /// Saves, and only then deletes the oldest, but none that a `CheckpointWatcher` has just found.
  /// By default the number is one that the folder has not seen. Returns the path.
  std::filesystem::path save(std::optional<std::int64_t> checkpoint_number = {},
                             const SaveOptions& options = {});
  /// Restores the latest checkpoint and returns its path, or does nothing if there is none.
  std::optional<std::filesystem::path> restore_or_initialize(const RestoreOptions& options = {});

  /// Oldest first.
  std::vector<std::filesystem::path> checkpoints() const;
  std::optional<std::filesystem::path> latest_checkpoint() const;
  const Ref<Checkpoint>& checkpoint() const { return checkpoint_; }
  const std::filesystem::path& directory() const { return directory_; }

 private:
  Ref<Checkpoint> checkpoint_;
  std::filesystem::path directory_;
  CheckpointManagerOptions options_;
};

}  // namespace tideflow
