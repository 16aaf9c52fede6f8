// Sends a model's hooks to a Python subclass.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <utility>
#include <vector>

#include "function.h"
#include "tideflow/train/model.h"

namespace tideflow::python {

namespace nb = nanobind;

// Each of these calls the override of the model's Python object, and gives nothing if it has none.
std::optional<Nest> overridden_step(const Model& model, const char* method, const Nest& data);
std::optional<Tensor> overridden_loss(const Model& model, const Batch& batch, const Nest& y_pred,
                                      bool training);
std::optional<Nest> overridden_metrics_update(const Model& model, const Batch& batch,
                                              const Nest& y_pred);
/// For a method without parameters.
std::optional<Nest> overridden_result(const Model& model, const char* method);
std::optional<std::vector<Ref<Metric>>> overridden_metrics(const Model& model);

bool call_takes_training(const Model& model);
bool overrides_loss(const Model& model);

/// From an optimizer, its name or its config. Null for None.
Ref<Optimizer> optimizer_from_python(nb::handle identifier);

/// `Overridable<ModelOverrides<T>>` is the trampoline of `Model` and of the classes derived from
/// it.
template <class Base>
class ModelOverrides : public Base {
 public:
  using Base::Base;

  Nest train_step(const Nest& data) override {
    std::optional<Nest> logs = overridden_step(*this, "train_step", data);
    return logs ? std::move(*logs) : Base::train_step(data);
  }
  Nest test_step(const Nest& data) override {
    std::optional<Nest> logs = overridden_step(*this, "test_step", data);
    return logs ? std::move(*logs) : Base::test_step(data);
  }
  Nest predict_step(const Nest& data) override {
    std::optional<Nest> outputs = overridden_step(*this, "predict_step", data);
    return outputs ? std::move(*outputs) : Base::predict_step(data);
  }
  Tensor compute_loss(const Batch& batch, const Nest& y_pred, bool training) override {
    const std::optional<Tensor> loss = overridden_loss(*this, batch, y_pred, training);
    return loss ? *loss : Base::compute_loss(batch, y_pred, training);
  }
  Nest compute_metrics(const Batch& batch, const Nest& y_pred) override {
    std::optional<Nest> logs = overridden_metrics_update(*this, batch, y_pred);
    return logs ? std::move(*logs) : Base::compute_metrics(batch, y_pred);
  }
  Nest get_metrics_result() const override {
    std::optional<Nest> logs = overridden_result(*this, "get_metrics_result");
    return logs ? std::move(*logs) : Base::get_metrics_result();
  }
  std::vector<Ref<Metric>> metrics() const override {
    std::optional<std::vector<Ref<Metric>>> listed = overridden_metrics(*this);
    return listed ? std::move(*listed) : Base::metrics();
  }
  void reset_metrics() override {
    if (!overridden_result(*this, "reset_metrics")) Base::reset_metrics();
  }
  bool run_eagerly() const override { return Base::run_eagerly() || functions_run_eagerly(); }
  bool may_have_own_loss() const override { return overrides_loss(*this); }
  bool takes_training() const override { return call_takes_training(*this); }
};

/// Adds `fit`, `evaluate`, `predict` and the calls on one batch.
void def_model_runs(nb::handle type);

}  // namespace tideflow::python
