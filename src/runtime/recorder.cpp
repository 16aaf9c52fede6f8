#include "runtime/recorder.h"

#include <algorithm>

#include "runtime/thread_state.h"

namespace tideflow {
namespace {

std::vector<std::shared_ptr<Recorder>>& recorders() { return thread_state().destination.recorders; }

bool watches_any(const Recorder& recorder, std::span<const Tensor> tensors) {
  return std::any_of(tensors.begin(), tensors.end(),
                     [&](const Tensor& tensor) { return recorder.watches(tensor); });
}

}  // namespace

void start_recorder(const std::shared_ptr<Recorder>& recorder) {
  stop_recorder(*recorder);
  recorders().push_back(recorder);
}

void stop_recorder(const Recorder& recorder) {
  std::erase_if(recorders(), [&](const auto& active) { return active.get() == &recorder; });
}

Recorder* find_watcher(std::span<const Tensor> tensors) {
  for (const auto& recorder : recorders()) {
    if (watches_any(*recorder, tensors)) return recorder.get();
  }
  return nullptr;
}

void announce_read(const Variable& variable) {
  for (const auto& recorder : recorders()) recorder->will_read(variable);
}

void announce(Record record) {
  const auto shared = std::make_shared<const Record>(std::move(record));
  for (const auto& recorder : recorders()) {
    if (watches_any(*recorder, shared->inputs)) recorder->record(shared);
  }
}

}  // namespace tideflow
