#include "tideflow/saved_model/saved_model.h"

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

struct Autoencoder : Model {
  Sequential& encoder = add("encoder", Sequential{Dropout({.rate = 0.25}), LSTM({.units = 3})});
  Sequential& decoder = add("decoder", Sequential{BatchNormalization(), Dense({.units = 2})});

  Nest call(const Nest& x, const CallArguments& /*arguments*/) override {
    return decoder(encoder(x));
  }
};

Tensor noise(const Dims& sizes) { return random::normal(sizes, {}, RandomStream(0)); }

bool have_same_bits(const Module& a, const Module& b) {
  return std::ranges::equal(a.state(), b.state(), [](const auto& x, const auto& y) {
    return x.first == y.first && identical(x.second, y.second);
  });
}

void fit_briefly(Model& model, Callbacks callbacks = {}) {
  model.fit(noise({12, 4, 2}), noise({12, 2}),
            {.batch_size = 5, .epochs = 2, .verbose = 0, .callbacks = std::move(callbacks)});
}

TEST(SavedModel, ASubclassLoadsWithoutItsClassAndTrainsOn) {
  const TemporaryFolder folder;
  Autoencoder model;
  model.compile({.optimizer = Adam(), .loss = "mse", .metrics = {"mae"}});
  fit_briefly(model);
  model.save(folder / "model");

  const auto loaded = load_model(folder / "model");
  EXPECT_EQ(loaded->class_name(), "Autoencoder");
  fit_briefly(model);
  fit_briefly(*loaded);
  EXPECT_TRUE(have_same_bits(model, *loaded));
  const Tensor longer = noise({1, 9, 2});
  EXPECT_TRUE(
      identical(loaded->get_layer("encoder")(longer).array(),
                function([&](const Tensor& x) { return model.encoder(x); })(longer).array()));
}

TEST(SavedModel, AModulesFunctionsShareItsVariables) {
  const TemporaryFolder folder;
  Module counter;
  const Variable total = counter.add("total", Variable(0.0F));
  const auto add_up = function([&](const Tensor& x) { total.assign(total + reduce_sum(x)); },
                               {.input_signature = {{TensorSpec{{kUnknown}}}}});
  const auto scaled = function([&](const Tensor& x) { return x * total; });
  EXPECT_TRUE(
      throws<StateError>([&] { saved_model::save(counter, folder / "m", {{"scaled", scaled}}); },
                         {"scaled", "no trace"}));
  scaled(1.0F);
  saved_model::save(counter, folder / "m", {{"add_up", add_up}, {"scaled", scaled}});

  const Ref<Module> loaded = saved_model::load(folder / "m");
  saved_model::function_of(*loaded, "add_up")({constant({1.0F, 2.0F})});
  EXPECT_TRUE(has_values(saved_model::function_of(*loaded, "scaled")({Tensor(2.0F)}), {6}));
  EXPECT_TRUE(has_values(total, {0}));
  EXPECT_TRUE(
      throws<ValueError>([&] { saved_model::function_of(*loaded, "x"); }, {"add_up, scaled"}));
  EXPECT_TRUE(throws<ValueError>([&] { load_model(folder / "m"); }, {"no model"}));
}

TEST(SavedModel, AFlippedBitOrACutIsAnErrorThatNamesTheFile) {
  const TemporaryFolder folder;
  Sequential model{Dense({.units = 1})};
  model.build({kUnknown, 2});
  model.save(folder / "whole");
  const std::string whole = io::read_file(folder / "whole");
  for (std::size_t at = 0; at < whole.size(); at += 37) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ 0x10);
    for (const std::string& bytes : {flipped, whole.substr(0, at)}) {
      EXPECT_TRUE(throws<Error>([&] { load_model(folder.write("hurt", bytes)); }, {"hurt"})) << at;
    }
  }
}

TEST(BackupAndRestore, ResumesInTheMiddleOfAnEpoch) {
  const TemporaryFolder folder;
  const auto launch = [&](Model& model, std::int64_t last_step) {
    random::set_seed(1);
    model.compile({.optimizer = Adam(), .loss = "mse"});
    const auto interrupt = [&](std::int64_t, Logs&) {
      if (model.steps_trained() == last_step) throw StateError("interrupted");
    };
    fit_briefly(model, {BackupAndRestore({.backup_dir = folder.path(), .save_freq = 1}),
                        TensorBoard({.log_dir = folder.path(), .update_freq = 1}),
                        LambdaCallback({.on_train_batch_begin = interrupt})});
  };
  Autoencoder whole;
  Autoencoder cut;
  Autoencoder resumed;
  launch(whole, -1);
  EXPECT_TRUE(throws<StateError>([&] { launch(cut, 4); }, {"interrupted"}));
  launch(resumed, 1);
  EXPECT_TRUE(have_same_bits(whole, resumed));
  const std::vector<io::ScalarSeries> logged = io::read_scalars(folder / "train");
  EXPECT_EQ(logged.at(0).tag, "batch_loss");
  EXPECT_EQ(logged.at(0).points.size(), 6);
}

}  // namespace
}  // namespace tideflow::testing
