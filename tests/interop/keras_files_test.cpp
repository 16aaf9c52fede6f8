#include "tideflow/interop/keras_files.h"

#include "support/expect.h"
#include "support/files.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

Tensor fixed_draws(const Dims& sizes) { return random::normal(sizes, {}, RandomStream(0)); }

struct Gain : Layer {
  Variable gain = add_weight("gain", {}, {.initializer = initializers::ones()});

  Nest call(const Nest& x, const CallArguments& /*arguments*/) override {
    return x.tensor() * gain;
  }
};

class KerasFiles : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      small_model(1).save_weights(folder / "small.weights.h5");
    } catch (const StateError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static Sequential small_model(std::int64_t units) {
    Sequential model{Dense({.units = 2}), Dense({.units = units})};
    model.build({kUnknown, 3});
    return model;
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder / GetParam();
};

TEST_P(KerasFiles, AFunctionalModelComesBackAndTrainsOn) {
  const Tensor steps = Input({4, 2});
  Dense both({.units = 2, .activation = "tanh"});
  const Tensor code = steps >> BatchNormalization() >> GRU({.units = 2});
  Model model(steps, both(both(code)) * 2 + code);
  model.compile({.optimizer = Adam({.learning_rate = 0.1}), .loss = "mse", .metrics = {"mae"}});
  const Batch batch{fixed_draws({6, 4, 2}), fixed_draws({6, 2})};
  model.train_on_batch(batch);
  model.save(path);

  const Ref<Model> loaded = load_model(path);
  ASSERT_TRUE(loaded->is_functional());
  EXPECT_EQ(loaded->weights().size(), model.weights().size());
  model.train_on_batch(batch);
  loaded->train_on_batch(batch);
  EXPECT_TRUE(is_close((*loaded)(batch.x).tensor(), model(batch.x).tensor()));
}

TEST_P(KerasFiles, AClassOfYourOwnComesFromYouOrFromItsGraph) {
  Gain gain;
  gain.gain.assign(3);
  Sequential model{gain};
  model.build({kUnknown, 2});
  model.save(path);

  const Tensor x = ones({1, 2});
  EXPECT_TRUE(has_values((*load_model(path))(x), {3, 3}));
  const auto make = [](const ClassConfig& wanted) {
    return wanted.class_name == "Gain" ? Ref<Layer>(Gain()) : Ref<Layer>();
  };
  const Ref<Model> loaded = load_model(path, {.custom_layers = make});
  EXPECT_NE(dynamic_cast<Gain*>(loaded->layers().at(0).get()), nullptr);
  EXPECT_TRUE(has_values((*loaded)(x), {3, 3}));
}

TEST_P(KerasFiles, ALayerCanBeAnActivation) {
  LeakyReLU leaky({.negative_slope = 0.5});
  ActivationFunction activation;
  read_option(to_option(leaky), activation);
  Sequential model{Activation({.activation = activation})};
  model.build({kUnknown, 2});
  model.save(path);
  EXPECT_TRUE(has_values((*load_model(path))(-ones({1, 2})), {-0.5, -0.5}));
}

TEST_P(KerasFiles, ANativeFileOfStockLayersConverts) {
  Sequential model = small_model(2);
  model.save(folder / "native.safetensors");
  load_model(folder / "native.safetensors", {.prefer_config = true})->save(path);

  EXPECT_FALSE(keras_format_of(folder / "native.safetensors"));
  EXPECT_EQ(keras_format_of(path),
            path.extension() == ".keras" ? KerasFormat::archive : KerasFormat::legacy_model);
  const Ref<Model> loaded = load_model(path);
  EXPECT_NE(dynamic_cast<Sequential*>(loaded.get()), nullptr);
  EXPECT_TRUE(is_close((*loaded)(ones({1, 3})), model(ones({1, 3}))));
}

TEST_P(KerasFiles, WeightsThatDoNotFitChangeNothing) {
  small_model(2).save(path);
  Sequential other = small_model(5);
  const Tensor before = other.weights()[0].value();
  EXPECT_TRUE(throws<ValueError>([&] { other.load_weights(path); },
                                 {GetParam(), "float32[2, 5]", "float32[2, 2]"}));
  EXPECT_TRUE(is_close(other.weights()[0], before, 0));
}

TEST_P(KerasFiles, ACutFileIsNamed) {
  small_model(2).save(path);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  EXPECT_TRUE(throws<DataLossError>([&] { load_model(path); }, {GetParam()}));
}

INSTANTIATE_TEST_SUITE_P(Formats, KerasFiles, ::testing::Values("model.keras", "model.h5"));

}  // namespace
}  // namespace tideflow::testing
