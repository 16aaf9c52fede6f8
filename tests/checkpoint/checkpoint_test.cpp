#include "tideflow/checkpoint/checkpoint.h"

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/io/safetensors.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/nn/weightless.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/function.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Creates a child only when it is built.
struct LateLayer : Layer {
  Dense* inner = nullptr;

  void on_build(const InputSpecs& /*inputs*/) override {
    inner = &add("inner", Dense({.units = 2}));
  }
  Nest call(const Nest& x, const CallArguments& /*arguments*/) override { return (*inner)(x); }
};

struct Experiment {
  explicit Experiment(std::int64_t seed) : random(seed) {}

  void train(int steps) {
    const RandomScope scope(random);
    const auto step = function([&] {
      const Tensor x = random::normal({4, 3});
      GradientTape tape;
      const Tensor loss = reduce_mean(square(model(x, {.training = true})));
      optimizer.minimize(loss, model.trainable_variables(), tape);
    });
    for (int i = 0; i < steps; ++i) step();
  }

  RandomStream random;
  Sequential model{Dense({.units = 5}), Dropout({.rate = 0.5}), LateLayer()};
  Adam optimizer;
  Checkpoint checkpoint{{"model", model}, {"optimizer", optimizer}, {"random", random.state()}};
};

void expect_identical(const StateDict& actual, const StateDict& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& [key, array] : expected) EXPECT_TRUE(identical(actual.at(key), array)) << key;
}

TEST(Checkpoint, ResumesBitForBitWhateverExistsAtTheTime) {
  const TemporaryFolder folder;
  const CapturedWarnings warnings;
  Experiment whole(1);
  whole.train(3);
  whole.checkpoint.write(folder / "at3");
  whole.train(2);

  Experiment unbuilt(2);
  Experiment built(3);
  built.model.build({kUnknown, 3});
  Experiment trained(4);
  trained.train(7);
  for (Experiment* resumed : {&unbuilt, &built, &trained}) {
    resumed->checkpoint.restore(folder / "at3");
    expect_identical(resumed->checkpoint.state(), load_checkpoint(folder / "at3"));
    resumed->train(2);
    expect_identical(resumed->checkpoint.state(), whole.checkpoint.state());
  }
  EXPECT_TRUE(warnings.messages().empty());
}

TEST(Checkpoint, GoingBackToBeforeTheFirstStepClearsTheSlots) {
  const TemporaryFolder folder;
  Experiment run(1);
  run.model.build({kUnknown, 3});
  run.checkpoint.write(folder / "start");
  run.train(2);
  const StateDict expected = run.checkpoint.state();
  run.checkpoint.restore(folder / "start");
  run.train(2);
  expect_identical(run.checkpoint.state(), expected);
}

TEST(Checkpoint, AMismatchListsEverythingAndChangesNothing) {
  const TemporaryFolder folder;
  Checkpoint({{"a", Variable(ones({}))},
              {"old", Variable(ones({}))},
              {"table", Variable(ones({1000, 256}))}})
      .write(folder / "big");
  const Variable a(zeros({}));
  Checkpoint small({{"a", a}, {"new", Variable(ones({}))}, {"table", Variable(ones({256, 256}))}});
  EXPECT_TRUE(throws<ShapeError>(
      [&] { small.restore(folder / "big"); },
      {"big", "[1000, 256]", "[256, 256]", "missing: \"new\"", "unused: \"old\""}));
  EXPECT_TRUE(has_values(a, {0}));

  Checkpoint({{"a", a}}).restore(folder / "big", {.allow_unused = true});
  EXPECT_TRUE(has_values(a, {1}));
}

TEST(Checkpoint, AnUnbuiltLayerChecksItsValuesWhenItIsBuilt) {
  const TemporaryFolder folder;
  Dense saved({.units = 2});
  Checkpoint({{"layer", saved}}).write(folder / "unbuilt");
  saved.build({kUnknown, 3});
  Checkpoint({{"layer", saved}}).write(folder / "built");

  Dense layer({.units = 2});
  Checkpoint({{"layer", layer}}).restore(folder / "built");
  EXPECT_TRUE(layer.variables().empty());
  EXPECT_TRUE(throws<ShapeError>([&] { layer(ones({1, 4})); }, {"kernel", "[3, 2]", "[4, 2]"}));
  layer(ones({1, 3}));
  EXPECT_TRUE(is_close(layer.kernel(), saved.kernel(), 0));

  Dense no_bias({.units = 2, .use_bias = false});
  Checkpoint({{"layer", no_bias}}).restore(folder / "built");
  EXPECT_TRUE(throws<ValueError>([&] { no_bias(ones({1, 3})); }, {"unused: \"bias\""}));

  const CapturedWarnings warnings;
  Dense fresh({.units = 2});
  Checkpoint({{"layer", fresh}}).restore(folder / "unbuilt");
  fresh(ones({1, 3}));
  EXPECT_THAT(warnings.messages(), ElementsAre(HasSubstr("new weights")));
}

TEST(Checkpoint, AnyFlippedBitOrCutIsAnErrorThatNamesTheFile) {
  const TemporaryFolder folder;
  const Variable weights(constant({1.0F, 2.0F}));
  Checkpoint checkpoint({{"weights", weights}, {"step", Variable(scalar(3, int64))}});
  const std::string good = io::read_file(checkpoint.save(folder / "good"));
  weights.assign(zeros({2}));
  const auto rejects = [&](const std::string& bytes) {
    return throws<Error>([&] { checkpoint.restore(folder.write("bad", bytes)); }, {"/bad\""});
  };
  for (std::size_t i = 0; i < good.size(); ++i) {
    EXPECT_TRUE(rejects(good.substr(0, i))) << "cut at " << i;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = good;
      flipped[i] = static_cast<char>(flipped[i] ^ (1 << bit));
      EXPECT_TRUE(rejects(flipped)) << "bit " << bit << " of byte " << i;
    }
  }
  EXPECT_TRUE(has_values(weights, {0, 0}));
}

TEST(Checkpoint, ReadsVersionOneAndNoNewerOrForeignFile) {
  const TemporaryFolder folder;
  const StateDict state{{"x", constant({1.0F, 2.0F}).array()}};
  io::Metadata metadata{{"format", "tideflow.checkpoint"},
                        {"version", "1"},
                        {"save_counter", "4"},
                        {"header_crc32", "a6181976"},
                        {"crc32:x", "2e3fa576"}};
  io::write_safetensors(folder / "one", state, metadata);
  const Variable x(zeros({2}));
  Checkpoint checkpoint({{"x", x}});
  checkpoint.restore(folder / "one");
  EXPECT_TRUE(has_values(x, {1, 2}));
  EXPECT_EQ(checkpoint.save(folder / "next"), folder / "next-5.safetensors");

  metadata["version"] = "2";
  io::write_safetensors(folder / "two", state, metadata);
  io::write_safetensors(folder / "foreign", state);
  EXPECT_TRUE(throws<DataLossError>([&] { checkpoint.restore(folder / "two"); }, {"version 2"}));
  EXPECT_TRUE(
      throws<DataLossError>([&] { checkpoint.restore(folder / "foreign"); }, {"not a Tide"}));
  EXPECT_TRUE(throws<NotFoundError>([&] { checkpoint.restore(folder / "absent"); }, {"absent"}));
}

TEST(Checkpoint, WarnsOfSlotsWhoseVariablesItLacks) {
  const TemporaryFolder folder;
  const CapturedWarnings warnings;
  Adam optimizer;
  optimizer.build({Variable(ones({}), {.name = "outsider"})});
  Checkpoint({{"optimizer", optimizer}}).write(folder / "x");
  EXPECT_THAT(warnings.messages(), ElementsAre(HasSubstr("\"outsider\"")));
}

TEST(Checkpoint, RefusesToBeTraced) {
  const TemporaryFolder folder;
  const auto save = function([&] { Checkpoint().write(folder / "x"); });
  EXPECT_TRUE(throws<StateError>([&] { save(); }, {"outside the function"}));
}

}  // namespace
}  // namespace tideflow::testing
