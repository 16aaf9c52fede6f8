#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "train/batch_reader.h"

namespace tideflow {

class TrainingProgress;

/// Cuts passes over the examples into epochs.
class EpochReader {
 public:
  /// With `progress` it reads for training: that gives each pass its order, and an epoch of a fixed
  /// number of steps reads on where the last one stopped.
  EpochReader(const Examples& examples, const ReadingOptions& options,
              const TrainingProgress* progress = nullptr);

  /// In each epoch, if that is known.
  std::optional<std::int64_t> steps() const { return steps_ ? steps_ : reader_->count(); }
  bool rows_vary() const { return rows_vary_; }

  void begin_epoch();
  /// Nothing at the end of the epoch.
  std::optional<Nest> next();
  void end_epoch();
  /// For validation: what decides all that is random about the next passes.
  void set_pass(const data::Pass& pass) { pass_ = pass; }

  std::int64_t taken_in_epoch() const { return taken_in_epoch_; }

  /// How far it has come, as `kPositionSize` numbers.
  Ints position() const;
  static constexpr std::int64_t kPositionSize = 5;
  /// Goes there, in the progress's last pass, and returns the batch before if that had to be read.
  /// If the position is `in_epoch`, the next epoch to begin is the rest of that one.
  std::optional<Nest> resume(const Ints& position, bool in_epoch);

 private:
  void restart();

  std::unique_ptr<BatchReader> reader_;
  std::optional<std::int64_t> steps_;
  const TrainingProgress* progress_;
  bool rows_vary_;
  std::optional<data::Pass> pass_;
  bool is_in_pass_ = false;
  bool resumes_epoch_ = false;
  std::int64_t taken_in_epoch_ = 0;
  std::int64_t taken_in_pass_ = 0;
  std::int64_t taken_in_all_ = 0;
  std::int64_t epochs_ended_ = 0;
};

}  // namespace tideflow
