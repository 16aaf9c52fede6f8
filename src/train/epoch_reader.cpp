#include "train/epoch_reader.h"

#include <fmt/core.h>

#include <utility>

#include "core/interrupt.h"
#include "tideflow/core/error.h"
#include "train/training_progress.h"

namespace tideflow {
namespace {

/// The elements of a position, in the order that backups keep.
enum PositionField : std::uint8_t {
  kTakenInEpoch,
  kTakenInPass,
  kTakenInAll,
  kEpochsEnded,
  kIsInPass
};

}  // namespace

EpochReader::EpochReader(const Examples& examples, const ReadingOptions& options,
                         const TrainingProgress* progress)
    : reader_(BatchReader::open(examples, options)),
      steps_(options.steps),
      progress_(progress),
      rows_vary_(reader_->rows_vary()) {}

void EpochReader::begin_epoch() {
  if (std::exchange(resumes_epoch_, false)) return;
  reader_->begin_epoch();
  taken_in_epoch_ = 0;
  if (!is_in_pass_ || !steps_ || progress_ == nullptr) restart();
}

std::optional<Nest> EpochReader::next() {
  if (taken_in_epoch_ == steps_) return std::nullopt;
  poll_interrupt();
  std::optional<Nest> batch = reader_->next();
  if (!batch && taken_in_epoch_ == 0 && taken_in_pass_ > 0) {
    // The last epoch ended exactly where the pass did.
    restart();
    batch = reader_->next();
  }
  if (batch) {
    ++taken_in_epoch_;
    ++taken_in_pass_;
    ++taken_in_all_;
    return batch;
  }
  is_in_pass_ = false;
  if (steps_ && taken_in_epoch_ > 0) {
    warn(
        fmt::format("Your input ran out of data after {} of {} steps. Ask for fewer steps, or "
                    "make it longer, as with `repeat()`.",
                    taken_in_epoch_, *steps_));
  }
  return std::nullopt;
}

void EpochReader::end_epoch() {
  reader_->end_epoch();
  ++epochs_ended_;
}

Ints EpochReader::position() const {
  return {taken_in_epoch_, taken_in_pass_, taken_in_all_, epochs_ended_, is_in_pass_ ? 1 : 0};
}

std::optional<Nest> EpochReader::resume(const Ints& position, bool in_epoch) {
  // What all this drew is in the restored stream already.
  const RandomScope spare(RandomStream(0));
  // A sequence may reorder itself between epochs.
  while (epochs_ended_ < position.at(kEpochsEnded)) {
    reader_->begin_epoch();
    end_epoch();
  }
  taken_in_all_ = position.at(kTakenInAll);
  is_in_pass_ = position.at(kIsInPass) != 0 && progress_ != nullptr && (in_epoch || steps_);
  if (!is_in_pass_) {
    if (reader_->reads_on()) reader_->skip(taken_in_all_);
    return std::nullopt;
  }
  resumes_epoch_ = in_epoch;
  taken_in_epoch_ = position.at(kTakenInEpoch);
  taken_in_pass_ = position.at(kTakenInPass);
  if (in_epoch) reader_->begin_epoch();
  reader_->restart(progress_->last_pass());
  reader_->skip((reader_->reads_on() ? taken_in_all_ : taken_in_pass_) - 1);
  return reader_->next();
}

void EpochReader::restart() {
  reader_->restart(progress_ != nullptr ? std::optional(progress_->next_pass()) : pass_);
  is_in_pass_ = true;
  taken_in_pass_ = 0;
}

}  // namespace tideflow
