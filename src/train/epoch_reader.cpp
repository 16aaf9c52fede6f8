#include "train/epoch_reader.h"

#include <fmt/core.h>

#include <utility>

#include "core/interrupt.h"
#include "tideflow/core/error.h"
#include "train/training_progress.h"

namespace tideflow {

EpochReader::EpochReader(const Examples& examples, const ReadingOptions& options,
                         const TrainingProgress* progress)
    : reader_(BatchReader::open(examples, options)),
      steps_(options.steps),
      progress_(progress),
      rows_vary_(reader_->rows_vary()) {}

void EpochReader::begin_epoch() {
  reader_->begin_epoch();
  if (std::exchange(resumes_epoch_, false)) return;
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

void EpochReader::resume(const Position& position, bool in_epoch) {
  resumes_epoch_ = in_epoch;
  is_in_pass_ = position.is_in_pass && (in_epoch || steps_);
  if (!is_in_pass_) return;
  // What these batches drew is in the restored stream already.
  const RandomScope spare(RandomStream(0));
  reader_->restart(progress_->last_pass());
  reader_->skip(position.taken_in_pass);
  taken_in_epoch_ = position.taken_in_epoch;
  taken_in_pass_ = position.taken_in_pass;
}

void EpochReader::restart() {
  reader_->restart(progress_ != nullptr ? std::optional(progress_->next_pass()) : std::nullopt);
  is_in_pass_ = true;
  taken_in_pass_ = 0;
}

}  // namespace tideflow
