#include <algorithm>
#include <utility>

#include "checkpoint/folder.h"
#include "checkpoint/tensorflow_files.h"
#include "core/chief.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/checkpoint.h"

namespace tideflow {
namespace {

std::vector<io::Path> checkpoints_named(const io::Path& directory, const std::string& prefix) {
  std::vector<io::Path> files = list_checkpoints(directory);
  std::erase_if(files, [&](const io::Path& file) {
    const auto name = CheckpointName::of(file);
    return !name || name->prefix != prefix;
  });
  return files;
}

void remove_oldest(const io::Path& directory, const CheckpointManagerOptions& options) {
  if (!options.max_to_keep) return;
  const std::vector<io::Path> files = checkpoints_named(directory, options.checkpoint_name);
  for (std::size_t i = 0; i + static_cast<std::size_t>(*options.max_to_keep) < files.size(); ++i) {
    io::remove_unless_pinned(files[i]);
  }
}

}  // namespace

CheckpointManager::CheckpointManager(Ref<Checkpoint> checkpoint, std::filesystem::path directory,
                                     CheckpointManagerOptions options)
    : checkpoint_(std::move(checkpoint)),
      directory_(std::move(directory)),
      options_(std::move(options)) {
  constexpr std::string_view kOp = "CheckpointManager";
  if (!checkpoint_) fail<ValueError>(kOp, "the checkpoint is null.");
  if (options_.max_to_keep.value_or(1) < 1) {
    fail<ValueError>(kOp, "max_to_keep must be at least 1, or left out to keep all.");
  }
  if (options_.checkpoint_name.find('/') != std::string::npos) {
    fail<ValueError>(kOp, "checkpoint_name cannot hold a slash, as \"{}\" does.",
                     options_.checkpoint_name);
  }
}

std::filesystem::path CheckpointManager::save(std::optional<std::int64_t> checkpoint_number,
                                              const SaveOptions& options) {
  std::int64_t highest = checkpoint_->save_counter();
  for (const io::Path& file : checkpoints()) {
    // TensorFlow's numbers count too, so that a prefix never means two checkpoints.
    for (const auto& name : {CheckpointName::of(file), CheckpointName::of_prefix(file)}) {
      if (name) highest = std::max(highest, name->number);
    }
  }
  if (is_chief_process()) io::remove_abandoned_writes(directory_);
  return checkpoint_->save(
      directory_ / options_.checkpoint_name, checkpoint_number.value_or(highest + 1), options,
      [directory = directory_, own = options_] { remove_oldest(directory, own); });
}

std::optional<std::filesystem::path> CheckpointManager::restore_or_initialize(
    const RestoreOptions& options) {
  while (std::optional<std::filesystem::path> latest = latest_checkpoint()) {
    try {
      checkpoint_->restore(*latest, options);
      return latest;
    } catch (const NotFoundError&) {
      // A writer deletes a file only once there is a newer one.
      if (latest_checkpoint() == latest) throw;
    } catch (const DataLossError& error) {
      if (checkpoints().size() < 2) throw;
      throw DataLossError(
          fmt::format("{} Delete it to resume from the checkpoint before it.", error.what()));
    }
  }
  return std::nullopt;
}

std::vector<std::filesystem::path> CheckpointManager::checkpoints() const {
  checkpoint_->sync();
  std::vector<io::Path> all = list_tensorflow_checkpoints(directory_);
  for (io::Path& file : checkpoints_named(directory_, options_.checkpoint_name))
    all.push_back(std::move(file));
  return all;
}

std::optional<std::filesystem::path> CheckpointManager::latest_checkpoint() const {
  const std::vector<io::Path> files = checkpoints();
  if (files.empty()) return std::nullopt;
  return files.back();
}

}  // namespace tideflow
