#include "tideflow/train/callbacks.h"

#include <fstream>
#include <limits>

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/io/file.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/train/csv_logger.h"
#include "tideflow/train/model.h"

namespace tideflow::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

/// Each step adds the learning rate to its weight, and the weight is its loss.
struct Climber : Model {
  Variable height = add("height", Variable(0.0F));

  Climber() { compile({.optimizer = SGD({.learning_rate = 1})}); }
  Nest call(const Nest& x, const CallArguments& /*arguments*/) override { return x; }
  Nest train_step(const Nest& data) override {
    optimizer()->apply_gradients({-1}, {height});
    track_loss(height.value(), data);
    return get_metrics_result();
  }

  /// One step for each score, which the last of the callbacks logs.
  Ref<History> climb(const std::vector<double>& scores, Callbacks callbacks) {
    callbacks.emplace_back(LambdaCallback({.on_epoch_end = [&](std::int64_t epoch, Logs& logs) {
      logs.set("score", scores.at(static_cast<std::size_t>(epoch)));
    }}));
    return fit(ones({1, 1}), ones({1, 1}),
               {.epochs = std::ssize(scores), .verbose = 0, .callbacks = callbacks});
  }
};

TEST(EarlyStopping, SeesALaterCallbacksValueAndRestoresTheBestWeights) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  Climber model;
  EarlyStopping stopper({.monitor = "score",
                         .min_delta = 0.5,
                         .patience = 2,
                         .mode = MonitorMode::max,
                         .restore_best_weights = true});
  const Ref<History> history = model.climb({nan, 1, 3, 3.25, 2, 9}, {stopper});
  EXPECT_THAT(history->epochs(), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_TRUE(has_values(model.height, {3}));
  EXPECT_EQ(stopper.best(), 3);
  EXPECT_FALSE(stopper.has_model());

  EarlyStopping resumed({.restore_best_weights = true});
  Module saved;
  Module loaded;
  saved.add("height", model.height);
  saved.add("stopper", stopper);
  loaded.add("height", Variable(0.0F));
  loaded.add("stopper", resumed);
  loaded.set_state(saved.state());
  EXPECT_TRUE(has_values(resumed.wait(), {2}));
  EXPECT_TRUE(has_values(resumed.best_weights().at(0), {3}));
}

TEST(EarlyStopping, ReportsAnAbsentNameOnceAndAnUnknownDirection) {
  const CapturedWarnings warnings;
  Climber model;
  EXPECT_EQ(model.climb({1, 2, 3}, {EarlyStopping()})->epochs().size(), 3);
  EXPECT_THAT(warnings.messages(), ElementsAre(AllOf(HasSubstr("val_loss"), HasSubstr("score"))));
  EXPECT_TRUE(throws<ValueError>([&] { model.climb({1}, {EarlyStopping({.monitor = "score"})}); },
                                 {"score", "mode"}));
}

TEST(RateCallbacks, SetAndLogTheRate) {
  const ReduceLROnPlateauOptions plateau{.monitor = "score",
                                         .factor = 0.5,
                                         .patience = 1,
                                         .mode = MonitorMode::min,
                                         .cooldown = 2,
                                         .min_lr = 0.375};
  EXPECT_THAT(
      Climber().climb({1, 1, 1, 1, 1, 1, 1}, {ReduceLROnPlateau(plateau)})->values("learning_rate"),
      ElementsAre(1, 1, 0.5, 0.5, 0.375, 0.375, 0.375));
  const auto halve = [](std::int64_t /*epoch*/, double rate) { return rate / 2; };
  EXPECT_THAT(Climber().climb({0, 0}, {LearningRateScheduler(halve)})->values("loss"),
              ElementsAre(0.5, 0.75));
}

TEST(CSVLogger, KeepsTextAsTextAndAddsColumns) {
  const TemporaryFolder folder;
  const std::string path = (folder.path() / "log.csv").string();
  const auto add_notes = [](std::int64_t /*epoch*/, Logs& logs) {
    logs.set("=1+1", -2);
    logs.set("a,\"b\"", Nest::of(std::string("@sum\nx")));
  };
  Climber model;
  model.climb({5}, {CSVLogger({path})});
  model.climb({6}, {CSVLogger({.filename = path, .append = true}),
                    LambdaCallback({.on_epoch_end = add_notes})});
  EXPECT_EQ(io::read_file(path),
            "epoch,loss,score,val_loss,val_score,'=1+1,\"a,\"\"b\"\"\"\r\n"
            "0,1,5,NA,NA,NA,NA\r\n"
            "0,2,6,NA,NA,-2,\"'@sum\nx\"\r\n");

  std::ofstream(path) << "shopping list";
  EXPECT_TRUE(throws<DataLossError>(
      [&] { model.climb({1}, {CSVLogger({.filename = path, .append = true})}); },
      {"log.csv", "epoch"}));
  EXPECT_EQ(io::read_file(path), "shopping list");

  std::ofstream(path) << "epoch,note\n0,\"cut";
  EXPECT_TRUE(throws<DataLossError>(
      [&] { model.climb({1}, {CSVLogger({.filename = path, .append = true})}); },
      {"log.csv", "line 2", "never closed"}));
}

TEST(CallbackList, ShowsOneLineForEachEpochWithoutReadingTheMetricsOfBatches) {
  std::vector<std::string> writes;
  const Console console = [&] {
    return ProgressBarOptions{.write = [&](std::string_view text) { writes.emplace_back(text); },
                              .interactive = true};
  };
  CallbackList list(
      {EarlyStopping({.monitor = "loss"})},
      {.params = {.verbose = 2, .epochs = 9}, .add_history = true, .console = console});
  Logs logs;
  list.on_train_begin(logs);
  list.on_epoch_begin(0, logs);
  EXPECT_FALSE(list.wants_batch_logs(Phase::train));
  list.on_train_batch_end(2, logs);
  logs.set("loss", 0.5);
  list.on_epoch_end(0, logs);
  EXPECT_THAT(writes,
              ElementsAre(AllOf(StartsWith("Epoch 1/9  3/3 "), HasSubstr("loss: 0.5000\n"))));
  list.append(TerminateOnNaN());
  EXPECT_TRUE(list.wants_batch_logs(Phase::train));
}

}  // namespace
}  // namespace tideflow::testing
