// Sends a callback's hooks to a Python subclass, and `super()` calls back.
#pragma once

#include <nanobind/nanobind.h>

#include <bitset>
#include <cstdint>

#include "callbacks.h"

namespace tideflow::python {

enum class Hook : std::uint8_t {
  train_begin,
  train_end,
  test_begin,
  test_end,
  predict_begin,
  predict_end,
  epoch_begin,
  epoch_end,
  train_batch_begin,
  train_batch_end,
  test_batch_begin,
  test_batch_end,
  predict_batch_begin,
  predict_batch_end,
};
inline constexpr std::size_t kHookCount = 14;

class CallbackOverrides {
 public:
  virtual ~CallbackOverrides() = default;

  /// Has the next hook, `set_model` or `set_params` run the library's code.
  void inherit_next() { inherits_next_ = true; }

 protected:
  /// False if there is no override, and the library's code should run.
  bool dispatch(Callback& callback, Hook hook, std::int64_t index, Logs& logs);
  void dispatch_model(Callback& callback, Model* model);
  void dispatch_params(Callback& callback, const CallbackParams& params);
  bool overrides_batch_end(Phase phase) const;

 private:
  /// Found as a run begins, so that a hook with no override never takes the interpreter lock.
  std::bitset<kHookCount> overridden_;
  bool inherits_next_ = false;
};

template <class Base>
class PythonCallback final : public Tracking<Base>, public CallbackOverrides {
 public:
  using Tracking<Base>::Tracking;

  void set_model(Model* model) override {
    Base::set_model(model);
    dispatch_model(*this, model);
  }
  void set_params(const CallbackParams& params) override {
    Base::set_params(params);
    dispatch_params(*this, params);
  }
  bool wants_batch_logs(Phase phase) const override {
    // The base class wants them only because it cannot know what a C++ subclass overrides.
    return overrides_batch_end(phase) ||
           (!std::is_same_v<Base, Callback> && Base::wants_batch_logs(phase));
  }

  void on_train_begin(Logs& logs) override {
    if (!dispatch(*this, Hook::train_begin, 0, logs)) Base::on_train_begin(logs);
  }
  void on_train_end(Logs& logs) override {
    if (!dispatch(*this, Hook::train_end, 0, logs)) Base::on_train_end(logs);
  }
  void on_test_begin(Logs& logs) override {
    if (!dispatch(*this, Hook::test_begin, 0, logs)) Base::on_test_begin(logs);
  }
  void on_test_end(Logs& logs) override {
    if (!dispatch(*this, Hook::test_end, 0, logs)) Base::on_test_end(logs);
  }
  void on_predict_begin(Logs& logs) override {
    if (!dispatch(*this, Hook::predict_begin, 0, logs)) Base::on_predict_begin(logs);
  }
  void on_predict_end(Logs& logs) override {
    if (!dispatch(*this, Hook::predict_end, 0, logs)) Base::on_predict_end(logs);
  }
  void on_epoch_begin(std::int64_t epoch, Logs& logs) override {
    if (!dispatch(*this, Hook::epoch_begin, epoch, logs)) Base::on_epoch_begin(epoch, logs);
  }
  void on_epoch_end(std::int64_t epoch, Logs& logs) override {
    if (!dispatch(*this, Hook::epoch_end, epoch, logs)) Base::on_epoch_end(epoch, logs);
  }
  void on_train_batch_begin(std::int64_t batch, Logs& logs) override {
    if (!dispatch(*this, Hook::train_batch_begin, batch, logs))
      Base::on_train_batch_begin(batch, logs);
  }
  void on_train_batch_end(std::int64_t batch, Logs& logs) override {
    if (!dispatch(*this, Hook::train_batch_end, batch, logs)) Base::on_train_batch_end(batch, logs);
  }
  void on_test_batch_begin(std::int64_t batch, Logs& logs) override {
    if (!dispatch(*this, Hook::test_batch_begin, batch, logs))
      Base::on_test_batch_begin(batch, logs);
  }
  void on_test_batch_end(std::int64_t batch, Logs& logs) override {
    if (!dispatch(*this, Hook::test_batch_end, batch, logs)) Base::on_test_batch_end(batch, logs);
  }
  void on_predict_batch_begin(std::int64_t batch, Logs& logs) override {
    if (!dispatch(*this, Hook::predict_batch_begin, batch, logs))
      Base::on_predict_batch_begin(batch, logs);
  }
  void on_predict_batch_end(std::int64_t batch, Logs& logs) override {
    if (!dispatch(*this, Hook::predict_batch_end, batch, logs))
      Base::on_predict_batch_end(batch, logs);
  }

 protected:
  ProgressBarOptions console() const override { return python_stdout(); }
};

/// Binds the hooks, `set_model`, `set_params`, `model` and `params` on the base class.
void def_callback_hooks(nb::class_<Callback, Module, PythonCallback<Callback>>& type);

/// Null unless the object is a `Model`.
Model* model_from_python(nb::handle model);
CallbackParams params_from_python(const nb::dict& params);

}  // namespace tideflow::python
