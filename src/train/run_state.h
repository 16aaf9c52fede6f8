#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/train/model.h"
#include "train/epoch_reader.h"

namespace tideflow {

/// All that a call of `fit` needs in order to go on: the model's state, that of its callbacks, and
/// the place in the data.
class RunState {
 public:
  /// `validation` and `job` may be null.
  RunState(Model& model, const CallbackList& callbacks, EpochReader& reader,
           EpochReader* validation, std::int64_t epoch, distribute::Job* job)
      : model_(model),
        callbacks_(callbacks),
        reader_(reader),
        validation_(validation),
        epoch_(epoch),
        job_(job) {}

  /// Null unless there are several workers.
  distribute::Job* job() const { return job_; }

  /// The epoch that is under way, or else the next.
  std::int64_t epoch() const { return epoch_; }
  bool is_between_epochs() const { return is_between_epochs_; }
  /// Whether the epoch is known to have no further batch.
  bool is_after_last_batch() const { return reader_.taken_in_epoch() == reader_.steps(); }
  /// Whether it was restored from a run that a callback had stopped.
  bool was_stopped() const { return was_stopped_; }
  /// Whether all callbacks have seen the end of training.
  bool is_finished() const { return is_finished_; }
  /// If it was restored in the middle of a pass, the batch that came last.
  const std::optional<Nest>& last_batch() const { return last_batch_; }

  void note_end() { is_finished_ = true; }
  void note_batch() { is_between_epochs_ = false; }
  void note_epoch();

  /// Only the chief touches the file, so other workers need not see its folder.
  void save(const std::filesystem::path& path) const;
  /// Throws as `Checkpoint::restore` does, and ValueError if the epochs were of another length.
  void restore(const std::filesystem::path& path);
  /// For an epoch that is taken up in its middle: undoes what beginning it again has changed.
  void undo_second_beginning();

 private:
  /// With the place as it is now.
  Ref<Checkpoint> checkpoint() const;

  Model& model_;
  const CallbackList& callbacks_;
  EpochReader& reader_;
  EpochReader* validation_;
  std::int64_t epoch_;
  distribute::Job* job_;
  bool is_between_epochs_ = true;
  bool was_stopped_ = false;
  bool is_finished_ = false;
  std::optional<StateDict> restored_;
  std::optional<Nest> last_batch_;
};

}  // namespace tideflow
