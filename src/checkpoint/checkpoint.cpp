#include "tideflow/checkpoint/checkpoint.h"

#include <future>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <utility>

#include "checkpoint/checkpoint_file.h"
#include "checkpoint/folder.h"
#include "checkpoint/tensorflow_state.h"
#include "core/chief.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/io/safetensors.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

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

CheckpointFile read_state_only(const io::Path& path) {
  CheckpointFile contents = read_checkpoint_file(with_implied_suffix(path));
  std::erase_if(contents.state, [&](const auto& entry) {
    return contents.is_model && entry.first.starts_with(kModelPrefix);
  });
  return contents;
}

}  // namespace

EagerWork::EagerWork(std::string_view op) {
  if (executing_eagerly()) return;
  fail<StateError>(op, "this would happen only once, while tracing. Call it outside the function.");
}

Checkpoint::Checkpoint(std::initializer_list<Member> members) {
  for (const Member& member : members) add(member);
}

/// The save that is under way in the background, if any.
class Checkpoint::Writing {
 public:
  Writing() = default;
  ~Writing() {
    try {
      finish();
    } catch (const std::exception& error) {
      warn(error.what());
    }
  }
  Writing(const Writing&) = delete;
  Writing& operator=(const Writing&) = delete;

  void start(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    const std::scoped_lock lock(mutex_);
    done_ = task.get_future();
    std::thread(std::move(task)).detach();
  }

  void finish() {
    const std::scoped_lock lock(mutex_);
    if (done_.valid()) done_.get();
  }

 private:
  std::mutex mutex_;
  std::future<void> done_;
};

std::shared_ptr<Checkpoint::Writing> Checkpoint::no_writing() {
  return std::make_shared<Writing>();
}

void Checkpoint::sync() const { writing_->finish(); }

void Checkpoint::write(const std::filesystem::path& path, const SaveOptions& options) const {
  write(path, save_counter_, options, [] {});
}

void Checkpoint::write(const std::filesystem::path& path, std::int64_t save_counter,
                       const SaveOptions& options, std::function<void()> then) const {
  const EagerWork now("Checkpoint.write");
  sync();
  warn_of_lost_slots(*this);
  CheckpointFile contents{state(), save_counter};
  // Giving a buffer back to its host may wait for a lock that is held by whoever waits for us.
  for (auto& [key, array] : contents.state) {
    if (options.in_background && array.is_borrowed()) array = array.clone();
  }
  auto work = [path, contents = std::move(contents), then = std::move(then)]() mutable {
    write_checkpoint_file(path, std::exchange(contents, {}));
    then();
  };
  options.in_background ? writing_->start(std::move(work)) : work();
}

std::filesystem::path Checkpoint::save(const std::filesystem::path& prefix,
                                       std::optional<std::int64_t> number,
                                       const SaveOptions& options) {
  return save(prefix, number, options, [] {});
}

std::filesystem::path Checkpoint::save(const std::filesystem::path& prefix,
                                       std::optional<std::int64_t> number,
                                       const SaveOptions& options,
                                       const std::function<void()>& then) {
  const CheckpointName name{prefix.filename().string(), number.value_or(save_counter_ + 1)};
  std::filesystem::path path = prefix.parent_path() / name.file_name();
  if (name.number < 0 || !CheckpointName::of(path) ||
      name.prefix.find_first_of("\r\n") != std::string::npos) {
    fail<ValueError>("Checkpoint.save", "cannot name a file after \"{}\" and the number {}.",
                     name.prefix, name.number);
  }
  if (is_chief_process()) {
    write(path, save_counter_ + 1, options, [path, then] {
      record_latest(path);
      then();
    });
  }
  ++save_counter_;
  return path;
}

StateDict Checkpoint::restore(const std::filesystem::path& path, const RestoreOptions& options) {
  const EagerWork now("Checkpoint.restore");
  sync();
  const std::optional<io::Path> prefix = tensorflow_prefix(path);
  CheckpointFile contents = prefix ? read_tensorflow_state(*this, *prefix) : read_state_only(path);
  try {
    set_state(contents.state, options);
  } catch (Error& error) {
    error.attribute_to(fmt::format("Restoring \"{}\"", path.string()), "");
    throw;
  }
  save_counter_ = contents.save_counter;
  for (const auto& [key, variable] : named_variables()) contents.state.erase(key);
  return std::move(contents.state);
}

StateDict load_checkpoint(const std::filesystem::path& path) {
  const std::optional<io::Path> prefix = tensorflow_prefix(path);
  return prefix ? read_tensorflow_values(*prefix) : read_state_only(path).state;
}

bool holds_model(const std::filesystem::path& path) {
  return !tensorflow_prefix(path) &&
         io::SafetensorsReader(with_implied_suffix(path)).specs().contains(std::string(kModelKey));
}

std::optional<std::filesystem::path> latest_checkpoint(const std::filesystem::path& directory) {
  const std::vector<io::Path> files = all_checkpoints(directory);
  if (files.empty()) return std::nullopt;
  return files.back();
}

}  // namespace tideflow
