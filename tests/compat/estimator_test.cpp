#include "compat/graphs.h"

namespace tideflow::testing {
namespace {

using estimator::Mode;

/// Its loss is the weight, and each step lowers that by one.
estimator::EstimatorSpec countdown(const Nest& features, const Nest& labels, Mode mode) {
  const Variable w = v1::get_variable("w", {.initial_value = 100.0});
  estimator::EstimatorSpec spec{.predictions = features.tensor() * w, .loss = w};
  if (mode == Mode::eval) spec.eval_metric_ops["label"] = v1::metrics::mean(labels);
  if (mode == Mode::train) {
    spec.train_op = v1::train::gradient_descent(1.0).minimize(spec.loss, {v1::get_global_step()});
    spec.scaffold->init_fn = [w](const v1::train::Scaffold& /*own*/, const v1::Session& s) {
      s.load({{w, scalar_array(20.0F)}});
    };
  }
  return spec;
}

Nest three_rows(Mode mode) {
  const Tensor rows = constant({1.0F, 2.0F, 6.0F});
  const data::Dataset batches = data::Dataset::from_tensor_slices(Tensors{rows, rows}).batch(2);
  return (mode == Mode::train ? batches.repeat() : batches).to_nest();
}

estimator::RunConfig every_third_step(const TemporaryFolder& folder) {
  return {.model_dir = folder.path(),
          .save_checkpoints = v1::train::Timer(3, {}),
          .saving = {.max_to_keep = 2},
          .log = [](const std::string& /*line*/) {}};
}

TEST(Estimators, TrainAndEvaluateInTurnsFromCheckpoints) {
  const TemporaryFolder folder;
  const estimator::Estimator model(countdown, every_third_step(folder));
  model.train(three_rows, {.steps = 2});
  const auto last = estimator::train_and_evaluate(model, {three_rows, 9},
                                                  {.input_fn = three_rows, .throttle_secs = 0});
  EXPECT_TRUE(has_values(last->at("global_step"), {9}));
  EXPECT_TRUE(has_values(last->at("label"), {3}));

  std::vector<std::pair<std::int64_t, double>> losses;
  for (const io::ScalarSeries& series : io::read_scalars(model.eval_dir())) {
    for (const io::LoggedPoint& point : series.points) {
      if (series.tag == "loss") losses.emplace_back(point.step, *point.value);
    }
  }
  EXPECT_THAT(losses, ::testing::ElementsAre(std::pair(5, 15), std::pair(8, 12), std::pair(9, 11)));
  EXPECT_EQ(v1::train::all_checkpoint_prefixes(folder.path()).size(), 2);
  EXPECT_FALSE(estimator::train_and_evaluate(model, {three_rows, 9}, {three_rows}));

  std::vector<float> predicted;
  for (auto rows = model.predict(three_rows); const std::optional<Nest> row = rows.next();) {
    predicted.push_back(row->tensor().item());
  }
  EXPECT_THAT(predicted, ::testing::ElementsAre(11, 22, 66));
}

TEST(Estimators, StopAtANanAndKeepTheLastCheckpoint) {
  const TemporaryFolder folder;
  const auto model_fn = [](const Nest& features, const Nest& labels, Mode mode) {
    estimator::EstimatorSpec spec = countdown(features, labels, mode);
    spec.loss = sqrt(spec.loss - 16);
    return spec;
  };
  const estimator::Estimator model(model_fn, every_third_step(folder));
  EXPECT_TRUE(throws<v1::train::NanLossError>([&] { model.train(three_rows); }, {"NaN"}));
  EXPECT_EQ(model.latest_checkpoint(), folder / "model.ckpt-3");
}

TEST(Estimators, NameWhatTheModelFunctionLeftOut) {
  const TemporaryFolder folder;
  const auto model_fn = [](const Nest& features, const Nest& labels, Mode /*mode*/) {
    return countdown(features, labels, Mode::predict);
  };
  const estimator::Estimator model(model_fn, every_third_step(folder));
  EXPECT_TRUE(throws<ValueError>([&] { model.train(three_rows); }, {"train_op"}));
}

}  // namespace
}  // namespace tideflow::testing
