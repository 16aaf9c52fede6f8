#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tideflow/nn/layer.h"
#include "tideflow/nn/optimizer_base.h"
#include "tideflow/summary/summary.h"
#include "tideflow/train/callbacks.h"

namespace tideflow {

namespace summary {

/// Logs the rate of the optimizer's next step as "learning_rate".
void learning_rate(const Optimizer& optimizer, const Tensor& step = {});
/// Logs the graph of a layer's call. Throws StateError unless it has been called or built.
void graph(Layer& layer);

}  // namespace summary

struct TensorBoardOptions {
  /// It gets the runs "train" and "validation".
  std::string log_dir = "logs";
  /// Logs each weight's histogram after every so many epochs. 0 is never.
  std::int64_t histogram_freq = 0;
  bool write_graph = true;
  /// With each histogram, the weight as an image.
  bool write_images = false;
  bool write_steps_per_second = false;
  /// With a number of batches, the logs are also written that often, as "batch_loss" and so on, and
  /// the model's own summaries only that often.
  Frequency update_freq{};

  Fields fields();
};

/// Writes each epoch's logs as "epoch_loss" and so on, and the learning rate.
///
/// It is also the writer of all summaries inside the model's steps, at the step `steps_trained()`.
/// Those of a validation share a step, and so give one point each.
class TensorBoard : public Callback {
 public:
  using Options = TensorBoardOptions;

  /// Throws ValueError for a negative `histogram_freq`.
  explicit TensorBoard(Options options = {});

  void on_epoch_begin(std::int64_t epoch, Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_batch_end(std::int64_t batch, Logs& logs) override;
  void on_test_end(Logs& logs) override;
  void on_train_end(Logs& logs) override;
  bool wants_batch_logs(Phase phase) const override;
  Turn turn(const Logs& /*logs*/) const override { return Turn::last; }
  Config config() const override { return config_of(options_); }

 private:
  struct Open;

  void on_run_exit() noexcept override;
  void on_step_start(Phase phase) override;
  void on_step_stop() noexcept override;
  /// For `fit`, with its first epoch.
  Open& open(std::optional<std::int64_t> epoch = {});
  const summary::Writer& writer(Phase phase);
  void log_weights(std::int64_t epoch);

  Options options_;
  /// Null outside a run.
  std::shared_ptr<Open> open_;
};

}  // namespace tideflow
