#include "train/run_state.h"

#include <map>
#include <set>
#include <utility>

#include "core/chief.h"
#include "distribute/mirroring.h"
#include "runtime/apply.h"

namespace tideflow {
namespace {

/// The elements of the variable "place".
enum PlaceField : std::uint8_t { kEpoch, kIsBetweenEpochs, kIsStopped, kStepsPerEpoch };

/// "callbacks/<class>/<turn>/" of a callback's key, and nothing of any other.
std::string callback_in(const std::string& key) {
  constexpr std::string_view kLead = "callbacks/";
  if (!key.starts_with(kLead)) return {};
  return key.substr(0, key.find('/', key.find('/', kLead.size()) + 1) + 1);
}

/// A callback that has been added since the backup starts afresh, and one may have been left out.
void match_callbacks(StateDict& saved, const StateDict& own, const Module& whole) {
  std::set<std::string> present = {""};
  for (const Member& member : whole.members()) present.insert(member.name + "/");
  std::erase_if(saved,
                [&](const auto& entry) { return !present.contains(callback_in(entry.first)); });
  std::set<std::string> known = {""};
  for (const auto& [key, value] : saved) known.insert(callback_in(key));
  for (const auto& entry : own) {
    if (!known.contains(callback_in(entry.first))) saved.insert(entry);
  }
}

}  // namespace

void RunState::note_epoch() {
  ++epoch_;
  is_between_epochs_ = true;
}

Ref<Checkpoint> RunState::checkpoint() const {
  Ref<Checkpoint> whole = make_ref<Checkpoint>();
  model_.suggest_name(model_.name());  // Or else its key would name it, and its summaries.
  whole->add(Member("model", Ref<Module>(model_)));
  const Ints place = {epoch_, is_between_epochs_ ? 1 : 0, model_.is_stopping(Phase::train) ? 1 : 0,
                      reader_.steps().value_or(-1)};
  whole->add("place", Variable(constant(place)));
  whole->add("training_data", Variable(constant(reader_.position())));
  whole->add("validation_data",
             Variable(constant(validation_ != nullptr ? validation_->position()
                                                      : Ints(EpochReader::kPositionSize))));
  std::map<std::string, int> counts;
  for (const Ref<Callback>& callback : callbacks_.callbacks()) {
    const std::string kind = callback->class_name();
    whole->add(Member(fmt::format("callbacks/{}/{}", kind, counts[kind]++), Ref<Module>(callback)));
  }
  return whole;
}

void RunState::save(const std::filesystem::path& path) const {
  if (is_chief_process()) checkpoint()->write(path);
}

void RunState::restore(const std::filesystem::path& path) {
  const auto read = [&] { return load_checkpoint(path); };
  StateDict state = job_ != nullptr ? distribute::state_from_chief(*job_, read) : read();
  const Ref<Checkpoint> whole = checkpoint();
  const StateDict own = whole->state();
  const auto numbers = [&](const char* key) {
    return Tensor(state.at(key)).to_vector<std::int64_t>();
  };
  match_callbacks(state, own, *whole);
  try {
    const bool has_place =
        state.contains("place") && state.at("place").spec() == own.at("place").spec();
    if (const std::int64_t steps = reader_.steps().value_or(-1);
        has_place && numbers("place")[kStepsPerEpoch] != steps) {
      throw ValueError(fmt::format("Its epochs had {} steps, but these have {}.",
                                   numbers("place")[kStepsPerEpoch], steps));
    }
    whole->set_state(state);
  } catch (const ValueError& error) {
    const std::string_view cause = error.what();
    throw ValueError(
        fmt::format("Cannot resume from \"{}\". {}\nDelete it to start afresh. A variable that a "
                    "callback or a step makes must exist as training begins.",
                    path.string(), cause.substr(0, cause.find("\nTo restore only"))));
  }
  const Ints place = numbers("place");
  epoch_ = place[kEpoch];
  is_between_epochs_ = place[kIsBetweenEpochs] != 0;
  was_stopped_ = place[kIsStopped] != 0;
  last_batch_ = reader_.resume(numbers("training_data"), !is_between_epochs_);
  if (validation_ != nullptr) validation_->resume(numbers("validation_data"), /*in_epoch=*/false);
  if (!is_between_epochs_) restored_ = std::move(state);
}

void RunState::undo_second_beginning() {
  if (const std::optional<StateDict> state = std::exchange(restored_, std::nullopt)) {
    checkpoint()->set_state(*state, {.allow_missing = true});
  }
}

}  // namespace tideflow
