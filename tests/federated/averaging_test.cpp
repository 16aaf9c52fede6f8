#include "tideflow/federated/averaging.h"

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/weightless.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/train/sequential.h"

namespace tideflow::federated {
namespace {

using ::testing::ElementsAre;
using testing::has_values;
using testing::is_close;

/// Predicts its weight. At a rate of 0.5, one step takes that to the mean of the targets.
struct ConstantModel : Model {
  ConstantModel() { compile({.optimizer = SGD({.learning_rate = 0.5}), .loss = "mse"}); }
  Nest call(const Nest& x, const CallArguments& /*arguments*/) override {
    return zeros_like(x) + weight;
  }

  Variable weight = add("weight", Variable(0.0F));
};

Examples client_at(float value, int count) { return {zeros({count, 1}), ones({count, 1}) * value}; }

TEST(FederatedAveraging, WeighsClientsByTheirExamplesAndDropsThoseThatFail) {
  const testing::CapturedWarnings warnings;
  ConstantModel model;
  FederatedAveraging trainer(
      model, ClientData({client_at(2, 1), client_at(testing::kNan, 9), client_at(6, 3)}));
  const RoundResult result = trainer.next_round();
  EXPECT_TRUE(has_values(model.weight, {5}));
  EXPECT_EQ(result.metrics.at("loss"), (4 + 3 * 36) / 4);
  EXPECT_EQ(result.clients.at(1).metrics.at("loss"), 36);
  EXPECT_EQ(result.failures.at(0).client, 1);
  EXPECT_THAT(warnings.messages(),
              ElementsAre(::testing::HasSubstr("client 1: it returned a NaN")));
}

FederatedAveraging noisy_averaging(std::int64_t seed, int threads) {
  random::set_seed(0);
  const Batch all{random::normal({40, 3}), random::normal({40, 1})};
  const auto model = make_ref<Sequential>(
      Sequential{Dense({.units = 5}), Dropout({.rate = 0.5}), Dense({.units = 1})});
  model->compile({.optimizer = Adam(), .loss = "mse"});
  return {model,
          ClientData(all, iid_partition(40, 6)),
          {.server_optimizer = Adam(),
           .clients_per_round = 4,
           .batch_size = 4,
           .proximal_strength = 0.1,
           .seed = seed,
           .threads = threads}};
}

TEST(FederatedAveraging, ResumesExactlyOnOtherThreads) {
  const testing::TemporaryFolder folder;
  FederatedAveraging whole = noisy_averaging(1, 1);
  whole.next_round();
  Checkpoint({{"trainer", whole}}).write(folder / "round");
  FederatedAveraging resumed = noisy_averaging(2, 3);
  Checkpoint({{"trainer", resumed}}).restore(folder / "round");
  EXPECT_EQ(resumed.next_round().metrics.at("loss"), whole.next_round().metrics.at("loss"));
  EXPECT_TRUE(is_close(resumed.model().get_weights()[0], whole.model().get_weights()[0], 0));
}

TEST(FederatedValues, AveragesMoreResultsThanItKeepsInMemory) {
  const Variable shared(zeros({1 << 20}));
  const auto change = [&](const Nest& own) {
    shared.assign(shared + own.at(0).tensor() * own.at(1).tensor());
    return shared.value();
  };
  const Value ids = at_clients({0, 1, 2, 3, 4, 5, 6, 7, 8, 9},
                               [](std::int64_t id) { return scalar(id, float32); });
  const Value changed = map(change, {broadcast(at_server(Tensor(2.0F))), ids});
  EXPECT_TRUE(has_values(reduce_max(abs(mean(changed).value().tensor() - 9)), {0}));
  EXPECT_TRUE(has_values(reduce_max(shared), {0}));
}

}  // namespace
}  // namespace tideflow::federated
