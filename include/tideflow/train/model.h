#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "tideflow/distribute/strategy.h"
#include "tideflow/nn/network.h"
#include "tideflow/train/model_options.h"

namespace tideflow {

/// A network that can train itself, as Keras's models do.
///
///     model.compile({.optimizer = tf::Adam(), .loss = "mse", .metrics = {"mae"}});
///     model.fit(x, y, {.epochs = 5, .validation_split = 0.1});
///     tf::Tensor predictions = model.predict(x);
///
/// Each kind of step is compiled once, and again after `compile` or a change to the layers or to
/// what is trainable. A compiled model's state has "optimizer" and "training/..." beside the
/// weights. Any number of threads may predict at once, but only one may train or evaluate.
class Model : public Network {
 public:
  using Network::Network;
  Model() = default;
  Model(Model&& other) noexcept = default;

  /// Replaces the optimizer, the losses and the metrics. They are matched with the outputs at the
  /// first step, which throws ValueError if they do not fit.
  void compile(const CompileOptions& options = {});
  bool compiled() const;
  /// Null if there is none.
  Optimizer* optimizer() const;
  void set_optimizer(OptimizerChoice optimizer);
  virtual bool run_eagerly() const;
  void set_run_eagerly(bool run_eagerly);
  /// What `fit` and its kin run under: the present strategy or, outside any scope, that in whose
  /// scope the model was made or compiled.
  distribute::Strategy distribute_strategy() const;

  // All but `predict` and `predict_on_batch` throw StateError before `compile`. Each throws it
  // inside a compiled function, and throws ValueError for data or options that do not fit.

  /// Returns the logs of each epoch. Those of the validation data start with "val_".
  Ref<History> fit(const Examples& examples, const FitOptions& options = {});
  Ref<History> fit(const Nest& x, const Nest& y, const FitOptions& options = {});
  /// The loss, and then the metrics. Called from a callback, it leaves that run's state alone.
  Logs evaluate(const Examples& examples, const EvaluateOptions& options = {});
  Logs evaluate(const Nest& x, const Nest& y, const EvaluateOptions& options = {});
  /// The outputs for all examples, joined along the first axis.
  Nest predict(const Examples& examples, const PredictOptions& options = {});

  /// These take one step. The logs are those of that batch alone.
  Logs train_on_batch(const Batch& batch, const ClassWeights& class_weight = {});
  Logs test_on_batch(const Batch& batch);
  Nest predict_on_batch(const Nest& x);

  /// How many steps `fit` has taken, in all its calls. It is part of the model's state.
  std::int64_t steps_trained() const;

  // A path that ends in ".keras" or ".h5" stands for Keras's formats: see `interop/keras_files.h`
  // and `interop/weights_files.h`.

  /// One file with the graphs, the weights and the state of training, for `load_model`. See
  /// `saved_model::save`.
  void save(const std::filesystem::path& path);
  /// A checkpoint of the model's state.
  void save_weights(const std::filesystem::path& path) const;
  /// From any file with weights. The state of training comes too if the model is compiled alike.
  /// It throws as `Checkpoint::restore` does, unless `skip_mismatch` has it warn of weights that do
  /// not fit.
  void load_weights(const std::filesystem::path& path, bool skip_mismatch = false);

  /// For callbacks: whether the present run of that phase ends after this batch.
  bool is_stopping(Phase phase) const;
  void set_stopping(Phase phase, bool stops);
  void set_stop_training(bool stops) { set_stopping(Phase::train, stops); }

  // What a subclass may override. `data` is in a form that `Batch::unpack` reads.

  /// Updates the weights and the metrics, and returns the logs as a dict.
  virtual Nest train_step(const Nest& data);
  virtual Nest test_step(const Nest& data);
  virtual Nest predict_step(const Nest& data);
  /// The weighted sum of the outputs' losses, plus `losses()`. Throws ValueError if there are none.
  virtual Tensor compute_loss(const Batch& batch, const Nest& y_pred, bool training);
  /// Updates the metrics that `compile` was given, and returns `get_metrics_result()`.
  virtual Nest compute_metrics(const Batch& batch, const Nest& y_pred);
  /// A dict of the results of `metrics()`.
  virtual Nest get_metrics_result() const;
  /// The mean of the loss, named "loss"; the `CompiledMetrics`; the mean of each output's loss, if
  /// there are several; and the metrics that the model and its layers hold.
  virtual std::vector<Ref<Metric>> metrics() const;
  /// Runs before each epoch and each evaluation.
  virtual void reset_metrics();

  /// Adds a batch's loss to the metric "loss". The batch has as many examples as `rows` has rows.
  void track_loss(const Tensor& loss, const Nest& rows);
  /// Has the steps traced again, after a change to something that they read while being traced.
  void forget_traces();

  /// See `clone_model`.
  Ref<Layer> clone() const override;
  std::vector<Member> members() const override;
  void visit_refs(const std::function<void(Module&)>& visit) const override;
  void clear_refs() override;

 protected:
  /// Whether `call` has a parameter `training`. A host's may not, and Keras then leaves it unset.
  virtual bool takes_training() const { return true; }
  /// Whether `compute_loss` may have been overridden. Replicas then gather their batch for it.
  virtual bool may_have_own_loss() const;
  /// False if the model consists of saved graphs, which know nothing of replicas.
  virtual bool can_split_steps() const { return true; }

 private:
  struct Training;
  class Run;
  class SplitStep;
  friend struct ModelAccess;

  static std::shared_ptr<Training> make_training();
  Tensor loss_of_step(const Batch& batch, const Nest& y_pred, bool training);

  std::shared_ptr<Training> training_ = make_training();
};

}  // namespace tideflow
