#include "distribute/split_step_notes.h"

#include <algorithm>
#include <cstdint>
#include <unordered_set>
#include <utility>

#include "autodiff/compiled_call.h"
#include "runtime/recorder.h"

namespace tideflow::distribute {
namespace {

thread_local SplitStepNotes* present_notes = nullptr;

}  // namespace

/// Sees the ops on whole tensors as a tape would.
class SplitStepNotes::Follower final : public Recorder {
 public:
  void will_read(const Variable& /*variable*/) override {}
  bool watches(const Tensor& tensor) const override { return whole.contains(tensor.id()); }
  Tensors call(const Program& program, const Tensors& arguments) override {
    return record_compiled_call(program, arguments);
  }

  void record(const std::shared_ptr<const Record>& record) override {
    const auto is_own_term = [&](const Tensor& input) {
      return !watches(input) && is_watched(input);
    };
    const bool is_mixed = std::ranges::any_of(record->inputs, is_own_term);
    for (const Tensor& output : record->outputs) {
      if (!is_mixed) whole.insert(output.id());
      has_mixed = has_mixed || (is_mixed && output.rank() == 0);
    }
  }

  std::unordered_set<std::uint64_t> whole;
  bool has_mixed = false;
};

SplitStepNotes::SplitStepNotes(Dim own_rows, Dim all_rows)
    : own_rows(std::move(own_rows)),
      all_rows(std::move(all_rows)),
      follower_(std::make_shared<Follower>()),
      installed_(present_notes, this) {
  start_recorder(follower_);
}

SplitStepNotes::~SplitStepNotes() { stop_recorder(*follower_); }

SplitStepNotes* SplitStepNotes::present() {
  return thread_state().replication.has_whole_losses ? present_notes : nullptr;
}

Tensor SplitStepNotes::note_whole(Tensor loss) {
  follower_->whole.insert(loss.id());
  return loss;
}

bool SplitStepNotes::is_whole(const Tensor& loss) const { return follower_->watches(loss); }

bool SplitStepNotes::has_doubtful_loss() const {
  return follower_->whole.empty() || follower_->has_mixed;
}

void SplitStepNotes::forget_mixing() { follower_->has_mixed = false; }

}  // namespace tideflow::distribute
