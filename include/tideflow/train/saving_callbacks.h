// The stock callbacks that save, with Keras's names and defaults.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "tideflow/train/callbacks.h"

namespace tideflow {

struct ModelCheckpointOptions {
  /// May name "epoch", which counts from 1, "batch" and any log, as in
  /// "model-{epoch:02d}-{val_loss:.2f}.safetensors".
  std::string filepath{};
  std::string monitor = "val_loss";
  Verbose verbose = false;
  /// Saves only when the monitored value is the best so far, in this or an earlier `fit`.
  bool save_best_only = false;
  /// Uses `Model::save_weights` in place of `Model::save`.
  bool save_weights_only = false;
  MonitorMode mode = MonitorMode::automatic;
  Frequency save_freq{};
  /// The value to beat at first.
  std::optional<double> initial_value_threshold{};

  Fields fields();
};

/// Saves the model after each epoch, or every so many batches.
class ModelCheckpoint : public MonitorCallback {
 public:
  using Options = ModelCheckpointOptions;

  /// Throws ValueError for an empty path.
  explicit ModelCheckpoint(Options options);

  void on_train_begin(Logs& logs) override;
  void on_epoch_begin(std::int64_t epoch, Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_batch_end(std::int64_t batch, Logs& logs) override;
  bool wants_batch_logs(Phase phase) const override;
  Turn turn(const Logs& /*logs*/) const override { return Turn::after_others; }
  Config config() const override { return config_of(options_); }

 private:
  void save(std::optional<std::int64_t> batch, const Logs& logs);

  Options options_;
  std::int64_t epoch_ = 0;
};

struct BackupAndRestoreOptions {
  /// Give each training its own.
  std::string backup_dir{};
  /// With a number of batches, the end of each epoch is saved too.
  Frequency save_freq{};
  /// Once `fit` has come to its end.
  bool delete_checkpoint = true;

  Fields fields();
};

/// Lets a `fit` that was cut off go on from its last backup, even in the middle of an epoch, with
/// the bits that it would have had. The backup has the model's state and the variables of all
/// callbacks.
///
/// On SIGTERM it saves after the present step, and then lets the signal do what it would have done.
class BackupAndRestore : public Callback {
 public:
  using Options = BackupAndRestoreOptions;

  /// Throws ValueError for an empty folder name.
  explicit BackupAndRestore(Options options);

  bool wants_batch_logs(Phase /*phase*/) const override { return false; }
  Config config() const override { return config_of(options_); }

 private:
  class HeldSignal;

  void on_run_start(RunState& run) override;
  void on_run_settled(RunState& run) override;
  void on_run_exit() noexcept override;

  Options options_;
  std::filesystem::path path_;
  std::shared_ptr<HeldSignal> termination_;
};

}  // namespace tideflow
