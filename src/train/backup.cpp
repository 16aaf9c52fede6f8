#include <atomic>
#include <csignal>
#include <utility>

#include "runtime/apply.h"
#include "summary/event_queue.h"
#include "tideflow/io/file.h"
#include "tideflow/train/saving_callbacks.h"
#include "train/run_state.h"

namespace tideflow {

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

std::filesystem::path BackupAndRestore::path() const {
  return io::Path(options_.backup_dir) / "backup.safetensors";
}

void BackupAndRestore::on_run_start(RunState& run) {
  io::make_directories(options_.backup_dir);
  io::remove_abandoned_writes(options_.backup_dir);
  if (std::error_code error; std::filesystem::exists(path(), error)) run.restore(path());
  if (!termination_) termination_ = std::make_shared<HeldSignal>();
}

void BackupAndRestore::on_run_settled(RunState& run) {
  const bool must_end = HeldSignal::has_come();
  const bool is_due =
      run.is_between_epochs() ||
      (options_.save_freq.is_due(model().steps_trained()) && !run.is_after_last_batch());
  if (!must_end && !is_due) return;
  // The next launch logs from here on, so what came before must not be lost.
  summary::EventQueue::flush_all();
  run.save(path());
  if (!must_end) return;
  termination_.reset();
  termination_ = std::make_shared<HeldSignal>();  // The program's own handler has let it go on.
}

void BackupAndRestore::on_train_end(Logs& /*logs*/) {
  if (!options_.delete_checkpoint || HeldSignal::has_come()) return;
  std::error_code error;
  std::filesystem::remove(path(), error);
  if (error) {
    throw FileError(fmt::format("Cannot delete \"{}\": {}.", path().string(), error.message()));
  }
}

void BackupAndRestore::on_run_exit() noexcept { termination_.reset(); }

}  // namespace tideflow
