// A model as a function that builds a graph. Each call of an `Estimator` builds a new one, and all
// that lasts between calls is in the checkpoints of its folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/compat/metrics.h"
#include "tideflow/compat/monitored_session.h"

namespace tideflow::estimator {

enum class Mode : std::uint8_t { train, eval, predict };

/// Training needs `loss` and `train_op`, evaluation `loss`, and prediction `predictions`.
struct EstimatorSpec {
  /// A tensor, or a dict of them.
  Nest predictions{};
  Tensor loss{};
  v1::Operation train_op{};
  std::map<std::string, v1::metrics::Streaming> eval_metric_ops{};
  std::shared_ptr<v1::train::Scaffold> scaffold = std::make_shared<v1::train::Scaffold>();
  /// For the mode that it was made for.
  v1::train::Hooks hooks{};
};

/// `labels` is None in prediction, and if the input has none.
using ModelFunction =
    std::function<EstimatorSpec(const Nest& features, const Nest& labels, Mode mode)>;
/// Gives the features or the list [features, labels]: as tensors of the graph, or as the elements
/// of a dataset, through `Dataset::to_nest`.
using InputFunction = std::function<Nest(Mode mode)>;

struct RunConfig {
  /// By default a new temporary folder.
  std::filesystem::path model_dir{};
  std::optional<std::int64_t> random_seed{};
  std::optional<v1::train::Timer> save_checkpoints = v1::train::Timer({}, 600);
  std::optional<v1::train::Timer> save_summaries = v1::train::Timer(100, {});
  /// Also logs the loss.
  std::optional<v1::train::Timer> log_step_count = v1::train::Timer(100, {});
  v1::train::SaverOptions saving{};
  /// A checkpoint, or a folder of them, that the trainable variables start from.
  std::optional<std::filesystem::path> warm_start_from{};
  v1::train::Log log{};
};

struct TrainOptions {
  /// So many more, or up to this global step. With neither, until the input ends.
  std::optional<std::int64_t> steps{};
  std::optional<std::int64_t> max_steps{};
  v1::train::Hooks hooks{};
  v1::train::Listeners saving_listeners{};
};

struct EvaluateOptions {
  /// By default until the input ends.
  std::optional<std::int64_t> steps{};
  v1::train::Hooks hooks{};
  /// By default the latest. With none, the variables are as they are initialised.
  std::optional<std::filesystem::path> checkpoint_path{};
  /// Its summaries go to the folder "eval_<name>".
  std::string name{};
};
/// The metrics, with "loss", which is the mean over the batches, and "global_step".
using Evaluation = std::map<std::string, Tensor>;

struct PredictOptions {
  /// Of a dict of predictions, the only ones to compute.
  std::vector<std::string> predict_keys{};
  v1::train::Hooks hooks{};
  std::optional<std::filesystem::path> checkpoint_path{};
  /// Or else whole batches.
  bool yield_single_examples = true;
};

/// Computes predictions as they are asked for.
class Predictions {
 public:
  Predictions(v1::train::MonitoredSession session, Nest fetches, bool by_example)
      : session_(std::move(session)), fetches_(std::move(fetches)), by_example_(by_example) {}

  /// Nothing once the input has ended.
  std::optional<Nest> next();

 private:
  v1::train::MonitoredSession session_;
  Nest fetches_;
  bool by_example_;
  Nest batch_;
  std::int64_t rows_ = 0;
  std::int64_t next_row_ = 0;
};

class Estimator {
 public:
  explicit Estimator(ModelFunction model_fn, RunConfig config = {});

  /// Goes on from the latest checkpoint. Throws `NanLossError` if the loss becomes NaN.
  void train(const InputFunction& input_fn, const TrainOptions& options = {}) const;
  Evaluation evaluate(const InputFunction& input_fn, const EvaluateOptions& options = {}) const;
  Predictions predict(const InputFunction& input_fn, const PredictOptions& options = {}) const;

  const std::filesystem::path& model_dir() const { return config_.model_dir; }
  std::filesystem::path eval_dir(const std::string& name = {}) const;
  std::optional<std::filesystem::path> latest_checkpoint() const;

 private:
  /// In the default graph.
  EstimatorSpec build(const InputFunction& input_fn, Mode mode) const;
  std::optional<std::filesystem::path> checkpoint_to_use(
      const std::optional<std::filesystem::path>& given) const;

  ModelFunction model_fn_;
  RunConfig config_;
};

struct TrainSpec {
  InputFunction input_fn;
  std::optional<std::int64_t> max_steps{};
  v1::train::Hooks hooks{};
  v1::train::Listeners saving_listeners{};
};

struct EvalSpec {
  InputFunction input_fn;
  EvaluateOptions options{.steps = 100};
  /// A checkpoint is passed over if the last evaluation began less than this long ago.
  double throttle_secs = 600;
};

/// Trains, and stops to evaluate each new checkpoint, and always the last. Returns that evaluation,
/// or nothing if `max_steps` had been reached already.
std::optional<Evaluation> train_and_evaluate(const Estimator& estimator, const TrainSpec& train,
                                             const EvalSpec& eval);

}  // namespace tideflow::estimator
