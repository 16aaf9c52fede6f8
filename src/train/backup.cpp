#include <atomic>
#include <csignal>
#include <utility>

#include "checkpoint/folder.h"
#include "core/chief.h"
#include "distribute/job.h"
#include "runtime/apply.h"
#include "summary/event_queue.h"
#include "tideflow/io/file.h"
#include "tideflow/train/saving_callbacks.h"
#include "train/run_state.h"

namespace tideflow {
namespace {

constexpr const char* kBackupPrefix = "backup";

}  // namespace

/// Keeps SIGTERM back while it lives.
class BackupAndRestore::HeldSignal {
 public:
  HeldSignal() {
    struct sigaction own{};
    own.sa_handler = [](int) { has_come_ = true; };
    own.sa_flags = SA_RESTART;
    ::sigaction(SIGTERM, &own, &outer_);
  }
  ~HeldSignal() {
    ::sigaction(SIGTERM, &outer_, nullptr);
    if (!has_come_.exchange(false)) return;
    summary::EventQueue::flush_all();
    std::raise(SIGTERM);
  }
  HeldSignal(const HeldSignal&) = delete;
  HeldSignal& operator=(const HeldSignal&) = delete;

  static bool has_come() { return has_come_; }

 private:
  static inline std::atomic<bool> has_come_ = false;
  struct sigaction outer_{};
};

Fields BackupAndRestoreOptions::fields() {
  return {required("backup_dir", backup_dir),
          {"save_freq", save_freq},
          Field::only("double_checkpoint", to_option(false)),
          {"delete_checkpoint", delete_checkpoint}};
}

BackupAndRestore::BackupAndRestore(Options options) : options_(std::move(options)) {
  if (options_.backup_dir.empty()) fail<ValueError>("BackupAndRestore", "backup_dir is empty.");
}

void BackupAndRestore::on_run_start(RunState& run) {
  if (is_chief_process()) {
    io::make_directories(options_.backup_dir);
    io::remove_abandoned_writes(options_.backup_dir);
  }
  // A file is named after the steps that the model had taken as its `fit` began. One with more is
  // that of a later `fit` of the same program, and must wait for it.
  const std::int64_t steps = model().steps_trained();
  path_ = io::Path(options_.backup_dir) / CheckpointName{kBackupPrefix, steps}.file_name();
  std::optional<std::int64_t> found;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(options_.backup_dir, error)) {
    const std::optional<CheckpointName> name = CheckpointName::of(entry.path());
    if (!name || name->prefix != kBackupPrefix || name->number > steps || name->number < found)
      continue;
    found = name->number;
    path_ = entry.path();
  }
  const bool speaks_for_job = run.job() == nullptr || run.job()->rank() == 0;
  if (distribute::holds_on_any_worker(run.job(), "looking for a backup", found && speaks_for_job))
    run.restore(path_);
  if (!termination_) termination_ = std::make_shared<HeldSignal>();
}

void BackupAndRestore::on_run_settled(RunState& run) {
  const bool must_end =
      distribute::holds_on_any_worker(run.job(), "considering a backup", HeldSignal::has_come());
  if (run.is_finished()) {
    if (options_.delete_checkpoint && !must_end && is_chief_process())
      io::remove_unless_pinned(path_);
    return;
  }
  // An epoch's logs come from its last step, so after that one the epoch's end is waited for.
  const bool is_due =
      run.is_between_epochs() || (!run.is_after_last_batch() &&
                                  (must_end || options_.save_freq.is_due(model().steps_trained())));
  if (!is_due) return;
  // The next launch logs from here on, so what came before must not be lost.
  summary::EventQueue::flush_all();
  run.save(path_);
  if (!must_end) return;
  // The launcher ends all workers with the first, so none may go before the chief has saved.
  if (run.job() != nullptr) run.job()->exchange("making a last backup", {});
  termination_.reset();
  termination_ = std::make_shared<HeldSignal>();  // The program's own handler has let it go on.
}

void BackupAndRestore::on_run_exit() noexcept { termination_.reset(); }

}  // namespace tideflow
