#include "tideflow/checkpoint/checkpoint.h"

#include <algorithm>
#include <unordered_set>

#include "checkpoint/checkpoint_file.h"
#include "checkpoint/folder.h"
#include "runtime/apply.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

void require_eager(std::string_view op) {
  if (executing_eagerly()) return;
  fail<StateError>(op, "this would happen only once, while tracing. Call it outside the function.");
}

/// A slot is keyed by its variable's path, so without the variable it cannot be saved.
void warn_of_lost_slots(const Module& root) {
  std::unordered_set<const Variable::State*> saved;
  for (const auto& [key, variable] : root.named_variables()) saved.insert(variable.state().get());
  for (const Ref<Module>& module : root.submodules()) {
    for (const Member& member : module->members()) {
      const auto* slot = std::get_if<Slot>(&member.value);
      if (slot == nullptr || saved.contains(slot->value.state().get())) continue;
      warn_once(
          fmt::format("The checkpoint lacks \"{}\", so what \"{}\" keeps for it is not saved. "
                      "Add the variable or its model to the checkpoint.",
                      slot->owner.name(), module->name()));
      break;
    }
  }
}

}  // namespace

Checkpoint::Checkpoint(std::initializer_list<Member> members) {
  for (const Member& member : members) add(member);
}

void Checkpoint::write(const std::filesystem::path& path) const { write(path, save_counter_); }

void Checkpoint::write(const std::filesystem::path& path, std::int64_t save_counter) const {
  require_eager("Checkpoint.write");
  warn_of_lost_slots(*this);
  write_checkpoint_file(path, {state(), save_counter});
}

std::filesystem::path Checkpoint::save(const std::filesystem::path& prefix,
                                       std::optional<std::int64_t> number) {
  const CheckpointName name{prefix.filename().string(), number.value_or(save_counter_ + 1)};
  std::filesystem::path path = prefix.parent_path() / name.file_name();
  if (name.number < 0 || !CheckpointName::of(path) ||
      name.prefix.find_first_of("\r\n") != std::string::npos) {
    fail<ValueError>("Checkpoint.save", "cannot name a file after \"{}\" and the number {}.",
                     name.prefix, name.number);
  }
  write(path, save_counter_ + 1);
  record_latest(path);
  ++save_counter_;
  return path;
}

void Checkpoint::restore(const std::filesystem::path& path, const RestoreOptions& options) {
  require_eager("Checkpoint.restore");
  const CheckpointFile contents = read_checkpoint_file(with_implied_suffix(path));
  try {
    set_state(contents.state, options);
  } catch (Error& error) {
    error.attribute_to(fmt::format("Restoring \"{}\"", path.string()), "");
    throw;
  }
  save_counter_ = contents.save_counter;
}

StateDict load_checkpoint(const std::filesystem::path& path) {
  return read_checkpoint_file(with_implied_suffix(path)).state;
}

std::optional<std::filesystem::path> latest_checkpoint(const std::filesystem::path& directory) {
  const std::vector<io::Path> files = list_checkpoints(directory);
  if (files.empty()) return std::nullopt;
  return files.back();
}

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

std::filesystem::path CheckpointManager::save(std::optional<std::int64_t> checkpoint_number) {
  std::int64_t highest = checkpoint_->save_counter();
  for (const io::Path& file : checkpoints()) {
    if (const auto name = CheckpointName::of(file)) highest = std::max(highest, name->number);
  }
  io::remove_abandoned_writes(directory_);
  std::filesystem::path path = checkpoint_->save(directory_ / options_.checkpoint_name,
                                                 checkpoint_number.value_or(highest + 1));
  if (!options_.max_to_keep) return path;
  const std::vector<io::Path> files = checkpoints();
  for (std::size_t i = 0; i + static_cast<std::size_t>(*options_.max_to_keep) < files.size(); ++i) {
    std::error_code error;
    std::filesystem::remove(files[i], error);
    if (error) warn(fmt::format("Cannot delete \"{}\": {}.", files[i].string(), error.message()));
  }
  return path;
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
  std::vector<io::Path> files = list_checkpoints(directory_);
  std::erase_if(files, [&](const io::Path& file) {
    const auto name = CheckpointName::of(file);
    return !name || name->prefix != options_.checkpoint_name;
  });
  return files;
}

std::optional<std::filesystem::path> CheckpointManager::latest_checkpoint() const {
  const std::vector<io::Path> files = checkpoints();
  if (files.empty()) return std::nullopt;
  return files.back();
}

}  // namespace tideflow
