#include "tideflow/train/callback.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/chief.h"
#include "tideflow/core/error.h"
#include "tideflow/train/progress_logger.h"

namespace tideflow {
namespace {

template <class T>
T* first_callback_of(const Callbacks& callbacks) {
  for (const Ref<Callback>& callback : callbacks) {
    if (auto* found = dynamic_cast<T*>(callback.get())) return found;
  }
  return nullptr;
}

}  // namespace

Model& Callback::model() const {
  if (model_ != nullptr) return *model_;
  throw StateError(
      fmt::format("{} has no model. Pass it to `fit`, or call `set_model` first.", class_name()));
}

void Callback::say(const std::string& line) const {
  if (is_chief_process()) console().write(line + "\n");
}

void Callback::say_amid_epoch(const std::string& line) const {
  const bool is_drawing = params_.verbose == 1 && console().interactive == true;
  say(is_drawing ? "\n" + line : line);
}

void Callback::leave(const Callback& list) noexcept {
  const auto loan = std::find_if(loans_.begin(), loans_.end(),
                                 [&](const Loan& entry) { return entry.list == &list; });
  if (const auto later = std::next(loan); later != loans_.end()) {
    // A host's lists need not end in order, and this one's model may be gone before the next ends.
    *later = {later->list, loan->outer_model, loan->outer_params};
  } else {
    model_ = loan->outer_model;
    if (model_ != nullptr) params_ = loan->outer_params;
  }
  loans_.erase(loan);
  if (loans_.empty()) on_run_exit();
}

void History::on_epoch_end(std::int64_t epoch, Logs& logs) {
  epochs_.push_back(epoch);
  logs_.push_back(logs);
}

std::vector<double> History::values(std::string_view name) const {
  std::vector<double> values;
  for (const Logs& logs : logs_) {
    if (logs.contains(name)) values.push_back(logs.at(name));
  }
  if (!values.empty() || logs_.empty()) return values;
  throw ValueError(fmt::format("No epoch has logged \"{}\". The last one logged: {}.", name,
                               logs_.back().names()));
}

CallbackList::CallbackList(const Callbacks& callbacks, const CallbackListOptions& options) {
  const std::int64_t verbose = options.params.verbose;
  if (verbose < 0 || verbose > 2) {
    throw ValueError(fmt::format("verbose must be 0, 1 or 2, but is {}.", verbose));
  }
  model_ = options.model;
  params_ = options.params;
  try {
    for (const Ref<Callback>& callback : callbacks) append(callback);
    if (options.add_history && first_callback_of<History>(callbacks) == nullptr) append(History());
    if (verbose > 0 && first_callback_of<ProgbarLogger>(callbacks) == nullptr) {
      append(ProgbarLogger(options.console));
    }
  } catch (...) {
    end_run();
    throw;
  }
}

CallbackList::~CallbackList() { end_run(); }

void CallbackList::stop_step() noexcept {
  std::for_each(callbacks_.rbegin(), callbacks_.rend(),
                [](Callback* callback) { callback->on_step_stop(); });
}

void CallbackList::end_run() noexcept {
  stop_step();
  for (Callback* callback : std::exchange(callbacks_, {})) callback->leave(*this);
}

void CallbackList::clear_refs() {
  end_run();
  Callback::clear_refs();
}

void CallbackList::append(const Ref<Callback>& callback) {
  if (!callback) throw ValueError("A callback is undefined.");
  callback->suggest_name(callback->name());  // Or else its position would name it.
  add(std::to_string(callbacks_.size()), callback);
  callbacks_.push_back(callback.get());
  callback->loans_.push_back({this, callback->model_, callback->params_});
  if (model_ != nullptr) callback->set_model(model_);
  callback->set_params(params_);
}

Callbacks CallbackList::callbacks() const {
  Callbacks callbacks;
  callbacks.reserve(callbacks_.size());
  for (Callback* callback : callbacks_) callbacks.emplace_back(*callback);
  return callbacks;
}

Ref<History> CallbackList::history() const {
  auto* history = first_callback_of<History>(callbacks());
  return history != nullptr ? Ref<History>(*history) : Ref<History>();
}

void CallbackList::set_model(Model* model) {
  Callback::set_model(model);
  for (Callback* callback : callbacks_) callback->set_model(model);
}

void CallbackList::set_params(const CallbackParams& params) {
  Callback::set_params(params);
  for (Callback* callback : callbacks_) callback->set_params(params);
}

bool CallbackList::wants_batch_logs(Phase phase) const {
  return std::any_of(callbacks_.begin(), callbacks_.end(),
                     [&](const Callback* callback) { return callback->wants_batch_logs(phase); });
}

void CallbackList::on_run_start(RunState& run) {
  for (Callback* callback : callbacks_) callback->on_run_start(run);
}

void CallbackList::on_run_settled(RunState& run) {
  for (Callback* callback : callbacks_) callback->on_run_settled(run);
}

void CallbackList::on_epoch_begin(std::int64_t epoch, Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_epoch_begin(epoch, logs);
}

void CallbackList::on_epoch_end(std::int64_t epoch, Logs& logs) {
  Callbacks waiting = callbacks();
  for (const Turn turn : {Turn::as_listed, Turn::after_others, Turn::last}) {
    for (const Ref<Callback>& callback : std::exchange(waiting, {})) {
      if (callback->turn(logs) <= turn) {
        callback->on_epoch_end(epoch, logs);
      } else {
        waiting.push_back(callback);
      }
    }
  }
}

void CallbackList::on_train_begin(Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_train_begin(logs);
}

void CallbackList::on_train_end(Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_train_end(logs);
}

void CallbackList::on_test_begin(Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_test_begin(logs);
}

void CallbackList::on_test_end(Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_test_end(logs);
}

void CallbackList::on_predict_begin(Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_predict_begin(logs);
}

void CallbackList::on_predict_end(Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_predict_end(logs);
}

void CallbackList::on_train_batch_begin(std::int64_t batch, Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_train_batch_begin(batch, logs);
  for (Callback* callback : callbacks_) callback->on_step_start(Phase::train);
}

void CallbackList::on_train_batch_end(std::int64_t batch, Logs& logs) {
  stop_step();
  for (Callback* callback : callbacks_) callback->on_train_batch_end(batch, logs);
}

void CallbackList::on_test_batch_begin(std::int64_t batch, Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_test_batch_begin(batch, logs);
  for (Callback* callback : callbacks_) callback->on_step_start(Phase::test);
}

void CallbackList::on_test_batch_end(std::int64_t batch, Logs& logs) {
  stop_step();
  for (Callback* callback : callbacks_) callback->on_test_batch_end(batch, logs);
}

void CallbackList::on_predict_batch_begin(std::int64_t batch, Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_predict_batch_begin(batch, logs);
}

void CallbackList::on_predict_batch_end(std::int64_t batch, Logs& logs) {
  for (Callback* callback : callbacks_) callback->on_predict_batch_end(batch, logs);
}

}  // namespace tideflow
