#include "train/run_state.h"

#include <map>
#include <utility>

#include "runtime/apply.h"
#include "tideflow/ops/creation.h"

namespace tideflow {
namespace {

/// The elements of the variable "place".
enum PlaceField : std::uint8_t {
  kEpoch,
  kIsBetweenEpochs,
  kIsStopped,
  kStepsPerEpoch,
  kTakenInEpoch,
  kTakenInPass,
  kIsInPass,
  kPlaceFields,
};

}  // namespace

void RunState::note_epoch() {
  ++epoch_;
  is_between_epochs_ = true;
}

/// A callback's key is its class and its turn among those of that class, so that one without state
/// may come or go.
Ref<Checkpoint> RunState::checkpoint(const Variable& place) const {
  Ref<Checkpoint> whole = make_ref<Checkpoint>();
  whole->add(Member("model", Ref<Module>(model_)));
  whole->add("place", place);
  std::map<std::string, int> counts;
  for (const Ref<Callback>& callback : callbacks_.callbacks()) {
    const std::string kind = callback->class_name();
    whole->add(Member(fmt::format("callbacks/{}/{}", kind, counts[kind]++), Ref<Module>(callback)));
  }
  return whole;
}

void RunState::save(const std::filesystem::path& path) const {
  const EpochReader::Position position = reader_.position();
  Ints place(kPlaceFields);
  place[kEpoch] = epoch_;
  place[kIsBetweenEpochs] = is_between_epochs_ ? 1 : 0;
  place[kIsStopped] = model_.is_stopping(Phase::train) ? 1 : 0;
  place[kStepsPerEpoch] = reader_.steps().value_or(-1);
  place[kTakenInEpoch] = position.taken_in_epoch;
  place[kTakenInPass] = position.taken_in_pass;
  place[kIsInPass] = position.is_in_pass ? 1 : 0;
  checkpoint(Variable(constant(place)))->write(path);
}

void RunState::restore(const std::filesystem::path& path) {
  StateDict state = load_checkpoint(path);
  const Variable variable(zeros({std::int64_t{kPlaceFields}}, int64));
  composed(fmt::format("Resuming from \"{}\"", path.string()), [&] {
    const auto saved = state.find("place");
    if (saved != state.end() && saved->second.spec() == variable.spec()) {
      const std::int64_t steps = saved->second.values<std::int64_t>()[kStepsPerEpoch];
      if (steps != reader_.steps().value_or(-1)) {
        throw ValueError(
            fmt::format("its epochs had {} steps, but these have {}. Delete it to start afresh.",
                        steps, reader_.steps().value_or(-1)));
      }
    }
    checkpoint(variable)->set_state(state);
  });
  const Ints place = variable.value().to_vector<std::int64_t>();
  epoch_ = place[kEpoch];
  is_between_epochs_ = place[kIsBetweenEpochs] != 0;
  was_stopped_ = place[kIsStopped] != 0;
  reader_.resume({place[kTakenInEpoch], place[kTakenInPass], place[kIsInPass] != 0},
                 !is_between_epochs_);
  if (!is_between_epochs_) restored_ = std::move(state);
}

void RunState::undo_second_beginning() {
  if (const std::optional<StateDict> state = std::exchange(restored_, std::nullopt)) {
    checkpoint(Variable(Tensor(state->at("place"))))->set_state(*state);
  }
}

}  // namespace tideflow
