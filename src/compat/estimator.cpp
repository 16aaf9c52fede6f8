#include "tideflow/compat/estimator.h"

#include <cstdlib>
#include <utility>

#include "compat/hook_parts.h"
#include "data/elements.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/compat/iterator.h"
#include "tideflow/compat/operations.h"
#include "tideflow/compat/variables.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::estimator {
namespace {

namespace training = v1::train;
using Path = std::filesystem::path;

constexpr std::string_view kEstimator = "Estimator";

Path temporary_folder() {
  std::string path = (std::filesystem::temp_directory_path() / "estimator_XXXXXX").string();
  if (::mkdtemp(path.data()) == nullptr) {
    fail<FileError>(kEstimator, "cannot make the folder \"{}\". Give a model_dir.", path);
  }
  return path;
}

void require_complete(const EstimatorSpec& spec, Mode mode) {
  const char* missing = nullptr;
  if (mode == Mode::predict && spec.predictions.is_none()) missing = "predictions";
  if (mode == Mode::train && !spec.train_op.defined()) missing = "train_op";
  if (mode != Mode::predict && !spec.loss.defined()) missing = "loss";
  if (missing != nullptr) fail<ValueError>(kEstimator, "model_fn gave no `{}`.", missing);
  if (mode != Mode::predict && spec.loss.shape().size() != 1) {
    fail<ShapeError>(kEstimator, "the loss must be a scalar, but is {}.", spec.loss.spec());
  }
}

void require_positive(std::string_view name, std::optional<std::int64_t> steps) {
  if (steps.value_or(1) > 0) return;
  fail<ValueError>(kEstimator, "`{}` must be positive, but is {}.", name, *steps);
}

/// Nothing at the end of the input.
std::optional<Nest> run_unless_ended(training::MonitoredSession& session, const Nest& fetches) {
  try {
    if (!session.should_stop()) return session.run(fetches);
  } catch (const data::OutOfRangeError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

training::Hooks joined_hooks(training::Hooks first, const training::Hooks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Asks the session for the metrics before it closes.
struct FinalValues final : training::SessionRunHook {
  void end(const v1::Session& session) override { values = session.run(fetches); }

  Nest fetches;
  Nest values;
};

void log_evaluation(const Evaluation& evaluation, const Path& folder) {
  io::Summary summary;
  for (const auto& [key, value] : evaluation) {
    if (key == "global_step" || value.rank() != 0 || value.dtype() == DType::string) continue;
    summary.values.push_back({key, static_cast<float>(value.item<double>())});
  }
  const v1::summary::FileWriter writer(folder);
  writer.add_summary(summary, evaluation.at("global_step").item<std::int64_t>());
  writer.close();
}

class Evaluator final : public training::CheckpointSaverListener {
 public:
  Evaluator(const Estimator& estimator, const EvalSpec& spec)
      : estimator_(estimator), spec_(spec), timer_({}, spec.throttle_secs) {}

  bool after_save(const v1::Session& /*session*/, std::int64_t step) override {
    // The first checkpoint is from before any training.
    if (std::exchange(has_started_, true) && timer_.is_due(step)) evaluate(step);
    return false;
  }
  void end(const v1::Session& /*session*/, std::int64_t step) override {
    if (timer_.last_step() != step) evaluate(step);
  }

  const std::optional<Evaluation>& last() const { return last_; }

 private:
  void evaluate(std::int64_t step) {
    timer_.note(step);
    last_ = estimator_.evaluate(spec_.input_fn, spec_.options);
  }

  const Estimator& estimator_;
  const EvalSpec& spec_;
  training::Timer timer_;
  bool has_started_ = false;
  std::optional<Evaluation> last_;
};

}  // namespace

Estimator::Estimator(ModelFunction model_fn, RunConfig config)
    : model_fn_(std::move(model_fn)), config_(std::move(config)) {
  if (config_.model_dir.empty()) config_.model_dir = temporary_folder();
}

EstimatorSpec Estimator::build(const InputFunction& input_fn, Mode mode) const {
  // Layers' first weights and datasets' orders are drawn now, and not by the session.
  std::optional<RandomScope> seeded;
  if (config_.random_seed) {
    const EagerScope eager;
    seeded.emplace(RandomStream(*config_.random_seed));
  }
  v1::get_default_graph().set_seed(config_.random_seed);
  v1::get_or_create_global_step();
  Nest input = input_fn(mode);
  if (data::Dataset::is_dataset(input)) {
    input = v1::Iterator(data::Dataset::from_nest(input)).get_next();
  }
  const bool is_list = input.kind() == Nest::Kind::list;
  if (input.is_none() || (is_list && input.items().size() != 2)) {
    fail<ValueError>(kEstimator, "input_fn must give features or (features, labels), not {}.",
                     to_string(input));
  }
  EstimatorSpec spec = model_fn_(is_list ? input.at(0) : input,
                                 is_list && mode != Mode::predict ? input.at(1) : Nest(), mode);
  require_complete(spec, mode);
  if (mode != Mode::predict) spec.loss = reshape(spec.loss, {});
  // The caller's may be used again, with another graph.
  spec.scaffold = std::make_shared<training::Scaffold>(*spec.scaffold);
  return spec;
}

void Estimator::train(const InputFunction& input_fn, const TrainOptions& options) const {
  require_positive("steps", options.steps);
  require_positive("max_steps", options.max_steps);
  if (options.steps && options.max_steps) fail<ValueError>(kEstimator, "give steps or max_steps.");
  const std::optional<Path> latest = latest_checkpoint();
  if (latest && options.max_steps &&
      Tensor(CheckpointReader(*latest).read("global_step")).item<std::int64_t>() >=
          *options.max_steps) {
    return training::write_line(config_.log, "Training is skipped: max_steps has been reached.");
  }

  const v1::Graph graph;
  const v1::GraphScope building = graph.as_default();
  const EstimatorSpec spec = build(input_fn, Mode::train);
  training::Hooks hooks = joined_hooks(options.hooks, spec.hooks);
  hooks.push_back(training::nan_tensor_hook(spec.loss));
  if (options.steps || options.max_steps) {
    hooks.push_back(training::stop_at_step_hook(options.steps, options.max_steps));
  }
  if (config_.log_step_count) {
    hooks.push_back(training::logging_tensor_hook(
        Nest::dict({{"loss", spec.loss}, {"step", v1::snapshot_of(v1::get_global_step())}}),
        config_.log_step_count, false, [log = config_.log](const Nest& values) {
          training::write_line(log, training::describe_values(values));
        }));
  }
  if (graph.collection(v1::keys::kSummaries, "loss:0$").empty()) {
    v1::summary::scalar("loss", spec.loss, {.is_exact_tag = true});
  }
  if (config_.warm_start_from && !latest) {
    training::init_from_checkpoint(*config_.warm_start_from, v1::trainable_variables());
  }
  if (!spec.scaffold->saver) spec.scaffold->saver.emplace(v1::global_variables(), config_.saving);

  training::MonitoredSession session =
      training::monitored_training_session({.checkpoint_dir = model_dir(),
                                            .scaffold = spec.scaffold,
                                            .hooks = std::move(hooks),
                                            .save_checkpoints = config_.save_checkpoints,
                                            .save_summaries = config_.save_summaries,
                                            .log_step_count = config_.log_step_count,
                                            .listeners = options.saving_listeners,
                                            .log = config_.log});
  while (run_unless_ended(session, spec.train_op)) {
  }
  session.close();
}

Evaluation Estimator::evaluate(const InputFunction& input_fn,
                               const EvaluateOptions& options) const {
  require_positive("steps", options.steps);
  const v1::Graph graph;
  const v1::GraphScope building = graph.as_default();
  EstimatorSpec spec = build(input_fn, Mode::eval);
  if (spec.eval_metric_ops.contains("global_step") ||
      !spec.eval_metric_ops.emplace("loss", v1::metrics::mean(spec.loss)).second) {
    fail<ValueError>(kEstimator, "no metric may be named \"loss\" or \"global_step\".");
  }
  std::vector<std::pair<std::string, Nest>> values = {
      {"global_step", Nest::of(v1::get_global_step())}};
  Tensors updates;
  for (const auto& [key, metric] : spec.eval_metric_ops) {
    values.emplace_back(key, metric.value);
    updates.push_back(metric.update_op);
  }
  const v1::Operation update = v1::group(updates);
  const auto final = std::make_shared<FinalValues>();
  final->fetches = Nest::dict(std::move(values));

  training::MonitoredSession session(spec.scaffold,
                                     joined_hooks(joined_hooks(options.hooks, spec.hooks), {final}),
                                     checkpoint_to_use(options.checkpoint_path));
  for (std::int64_t done = 0; done != options.steps && run_unless_ended(session, update);) ++done;
  session.close();

  Evaluation evaluation;
  for (const std::string& key : final->values.keys())
    evaluation.emplace(key, final->values.at(key));
  log_evaluation(evaluation, eval_dir(options.name));
  training::write_line(config_.log, "Evaluation: " + training::describe_values(final->values));
  return evaluation;
}

Predictions Estimator::predict(const InputFunction& input_fn, const PredictOptions& options) const {
  const v1::Graph graph;
  const v1::GraphScope building = graph.as_default();
  const EstimatorSpec spec = build(input_fn, Mode::predict);
  std::vector<std::pair<std::string, Nest>> chosen;
  chosen.reserve(options.predict_keys.size());
  for (const std::string& key : options.predict_keys)
    chosen.emplace_back(key, spec.predictions.at(key));
  return {{spec.scaffold, joined_hooks(options.hooks, spec.hooks),
           checkpoint_to_use(options.checkpoint_path)},
          chosen.empty() ? spec.predictions : Nest::dict(std::move(chosen)),
          options.yield_single_examples};
}

std::optional<Nest> Predictions::next() {
  const EagerScope eager;
  while (next_row_ == rows_) {
    std::optional<Nest> batch = run_unless_ended(session_, fetches_);
    if (!batch) session_.close();
    if (!batch || !by_example_) return batch;
    batch_ = std::move(*batch);
    rows_ = data::row_count("predict", batch_);
    next_row_ = 0;
  }
  return data::row_of(batch_, next_row_++);
}

std::optional<Path> Estimator::checkpoint_to_use(const std::optional<Path>& given) const {
  std::optional<Path> checkpoint = given ? given : latest_checkpoint();
  if (!checkpoint) {
    warn(fmt::format("\"{}\" has no checkpoint, so the model is untrained.", model_dir().string()));
  }
  return checkpoint;
}

Path Estimator::eval_dir(const std::string& name) const {
  return model_dir() / (name.empty() ? "eval" : "eval_" + name);
}

std::optional<Path> Estimator::latest_checkpoint() const {
  return training::latest_checkpoint(model_dir());
}

std::optional<Evaluation> train_and_evaluate(const Estimator& estimator, const TrainSpec& train,
                                             const EvalSpec& eval) {
  const auto evaluator = std::make_shared<Evaluator>(estimator, eval);
  TrainOptions options{{}, train.max_steps, train.hooks, train.saving_listeners};
  options.saving_listeners.push_back(evaluator);
  estimator.train(train.input_fn, options);
  return evaluator->last();
}

}  // namespace tideflow::estimator
