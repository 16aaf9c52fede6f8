#include "tideflow/distribute/strategy.h"

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/federated/values.h"
#include "tideflow/nn/batch_normalization.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/weightless.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/train/sequential.h"

namespace tideflow::distribute {
namespace {

using testing::has_values;
using testing::is_close;
using testing::throws;

Tensor counting_from_one(int count) { return cast(range(Tensor(count)), float32) + 1; }

/// The loss is `scale` times the mean error, so one step at a rate of 1 takes that mean from it.
void expect_the_mean_error(const Strategy& strategy, int examples, double mean, bool compiled) {
  const auto scope = strategy.scope();
  const Variable scale(1.0F);
  SGD optimizer({.learning_rate = 1.0});
  const auto step = [&](const Nest& errors) {
    GradientTape tape;
    const Tensor loss = compute_average_loss(scale * errors.tensor());
    optimizer.minimize(loss, {scale}, tape);
    return loss;
  };
  const Function::Body run = [&](const Nest& batch) {
    return strategy.reduce(ReduceOp::sum, strategy.run(step, batch));
  };
  const Nest batch = strategy.distribute_batch(counting_from_one(examples));
  EXPECT_TRUE(has_values(compiled ? Function(run)(batch) : run(batch), {mean}));
  EXPECT_TRUE(has_values(scale, {1 - mean}));
}

/// Twenty steps on batches of 11, 11, 11 and 2. Gives the losses, the predictions and the weights.
Tensors noisy_training(const Strategy& strategy) {
  random::set_seed(1);
  const Tensor x = random::normal({35, 6});
  const Tensor y = random::normal({35, 3});
  const auto scope = strategy.scope();
  Sequential model{Dense({.units = 7}), BatchNormalization(), Dropout({.rate = 0.3}),
                   Dense({.units = 3})};
  model.compile({.optimizer = SGD({.learning_rate = 0.02, .momentum = 0.9}),
                 .loss = "mse",
                 .metrics = {"mae"}});
  const Ref<History> history = model.fit(x, y, {.batch_size = 11, .epochs = 5, .verbose = 0});
  Tensors results = model.get_weights();
  results.insert(results.end(),
                 {constant(history->values("loss")), constant(history->values("mae")),
                  model.predict(x, {.verbose = 0})});
  return results;
}

void expect_the_training_of_one(const Strategy& strategy) {
  const Tensors expected = noisy_training(Strategy());
  const Tensors found = noisy_training(strategy);
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(is_close(found[i], expected[i], 1e-5));
}

TEST(Mirrored, AveragesOverTheWholeBatch) {
  for (const bool compiled : {false, true}) {
    for (const int replicas : {1, 2, 4})
      expect_the_mean_error(MirroredStrategy(replicas), 8, 4.5, compiled);
    expect_the_mean_error(MirroredStrategy(4), 5, 3, compiled);
  }
}

TEST(Mirrored, TrainsAsOneReplicaDoes) {
  expect_the_training_of_one(MirroredStrategy({"/cpu:0", "/cpu:1"}));
  expect_the_training_of_one(MirroredStrategy(3));
  expect_the_training_of_one(MirroredStrategy(4));
}

TEST(Mirrored, DifferentiatesASumTwice) {
  const MirroredStrategy strategy(2);
  const auto body = [](const Nest& own) {
    GradientTape outer;
    outer.watch(own.tensor());
    GradientTape inner;
    inner.watch(own.tensor());
    const Tensor total = all_reduce(ReduceOp::sum, own);
    const Tensor slope = inner.gradient(total * total * total, own.tensor());
    return Tensors{slope, outer.gradient(slope, own.tensor())};
  };
  // Both replicas count the cube of 1 + 2, and then both count its slope.
  const Nest found =
      strategy.gather(strategy.run(body, strategy.distribute_batch(counting_from_one(2))));
  EXPECT_TRUE(has_values(found.at(0), {2 * 27, 2 * 27}));
  EXPECT_TRUE(has_values(found.at(1), {4 * 18, 4 * 18}));
}

TEST(Mirrored, ThrowsWhatOneReplicaThrew) {
  const auto body = [](const Nest& own) {
    if (replica_id().item<int>() == 2) throw FileError("mine");
    return all_reduce(ReduceOp::sum, own);
  };
  EXPECT_TRUE(throws<FileError>([&] { MirroredStrategy(3).run(body, Tensor(1.0F)); }, {"mine"}));
}

// These also run under mpirun.

TEST(Workers, AverageOverTheWholeBatch) {
  expect_the_mean_error(MultiWorkerMirroredStrategy(), 8, 4.5, true);
  expect_the_mean_error(MultiWorkerMirroredStrategy(), 2, 1.5, false);
}

TEST(Workers, TrainAsOneReplicaDoes) { expect_the_training_of_one(MultiWorkerMirroredStrategy()); }

TEST(Workers, StartFromTheChiefsValues) {
  const MultiWorkerMirroredStrategy strategy;
  const auto scope = strategy.scope();
  const Variable large(ones({1000}) * (7 + strategy.worker_index()));
  EXPECT_TRUE(has_values(reduce_sum(large), {7000}));
}

TEST(Workers, GatherPartsOfAnySize) {
  const MultiWorkerMirroredStrategy strategy;
  const Tensor whole = counting_from_one(1001);
  EXPECT_TRUE(is_close(strategy.gather(strategy.distribute_batch(whole)), whole, 0));
}

TEST(Workers, ShareOutClients) {
  const auto squared = [](const Nest& own) { return square(own.at(0).tensor()); };
  const federated::Value squares = federated::map(
      squared, {federated::at_clients({Tensor(1.0F), Tensor(2.0F), Tensor(3.0F), Tensor(4.0F)})},
      {.strategy = MultiWorkerMirroredStrategy()});
  EXPECT_TRUE(has_values(federated::sum(squares).value(), {30}));
  EXPECT_TRUE(has_values(federated::collect(squares).value().at(2), {9}));
}

}  // namespace
}  // namespace tideflow::distribute
