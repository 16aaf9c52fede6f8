#include <cmath>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/convolutions.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/pooling.h"
#include "tideflow/nn/weightless.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;

/// 0, 1, 2 and so on.
Tensor counting(const Shape& shape) { return reshape(range(shape.size(), float32), shape); }

struct Classifier : Layer {
  Classifier() : Layer({.name = "classifier"}) {}

  Dense& head = add("head", Dense({.units = 2}));

  Nest call(const Nest& x, const CallArguments& /*arguments*/) override { return head(x); }
};

/// Passes its input on, and remembers how it was called.
struct Probe : Layer {
  CallArguments seen;
  int builds = 0;

  void on_build(const InputSpecs& /*inputs*/) override { ++builds; }
  Nest call(const Nest& x, const CallArguments& arguments) override {
    seen = arguments;
    return x;
  }
};

TEST(Dense, MatchesItsDefinitionAtAnyRank) {
  Dense layer({.units = 2, .activation = relu});
  layer.build({kUnknown, 3});
  layer.set_weights({constant<float>({1, -1, 2, -2, 3, 1}, {3, 2}), constant<float>({0.5, -1})});
  EXPECT_TRUE(is_close(layer(counting({2, 3})), constant<float>({8.5, 0, 26.5, 0}, {2, 2})));
  EXPECT_TRUE(is_close(layer(counting({2, 1, 3})), constant<float>({8.5, 0, 26.5, 0}, {2, 1, 2})));
  EXPECT_EQ(layer(counting({0, 3})).shape(), Shape({0, 2}));
  EXPECT_TRUE(has_values(layer(constant<std::int32_t>({0, 0, 2}, {1, 3})), {6.5, 1}));
  EXPECT_EQ(layer.count_params(), 8);
}

TEST(Layer, CalledOnTwoFloat64InputsHasOneSetOfWeightsWhoseGradientsAdd) {
  Dense layer({.units = 1});
  GradientTape tape;
  const Tensor total = layer(constant({1.0, 2.0}, {1, 2})) + layer(constant({10.0, 20.0}, {1, 2}));
  const Tensors gradients = tape.gradient(total, layer.trainable_variables());
  ASSERT_EQ(gradients.size(), 2);
  EXPECT_TRUE(is_close(gradients[0], constant({11.0, 22.0}, {2, 1})));
  EXPECT_TRUE(is_close(gradients[1], constant({2.0})));
}

TEST(Layer, CastsFloatInputsToAGivenOrSettledDtype) {
  const Tensor doubles = ones({1, 2}, float64);
  EXPECT_EQ(Dense({.units = 1, .dtype = float32})(doubles).dtype(), float32);
  EXPECT_EQ(Flatten({.dtype = float32})(doubles).dtype(), float32);
  EXPECT_EQ(Flatten({.dtype = float32})(ones({1, 2}, int32)).dtype(), int32);
  EXPECT_EQ(Flatten()(doubles).dtype(), float64);
  Dense built({.units = 1});
  built.build({kUnknown, 2});
  EXPECT_EQ(built(doubles).dtype(), float32);
}

TEST(Layer, ErrorsNameThePathOfLayers) {
  Classifier model;
  model(ones({1, 4}));
  EXPECT_EQ(model.head.kernel().name(), "classifier/head/kernel");
  EXPECT_TRUE(throws<ShapeError>([&] { model(ones({1, 5})); },
                                 {"matmul in \"classifier/head\"", "[1, 5]", "[4, 2]"}));
}

TEST(Layer, TrainingReachesNestedLayersAndNamedArgumentsDoNot) {
  struct Outer : Layer {
    Probe& overridden = add("overridden", Probe());
    Probe& inheriting = add("inheriting", Probe());
    Nest call(const Nest& x, const CallArguments& arguments) override {
      const Tensor scaled = x.tensor() * arguments.find("scale")->tensor();
      return inheriting(overridden(scaled, {.training = false}));
    }
  } outer;
  EXPECT_TRUE(
      has_values(outer(ones({1}), {.training = true, .named = {{"scale", Tensor(3)}}}), {3}));
  EXPECT_EQ(outer.overridden.seen.training, false);
  EXPECT_EQ(outer.inheriting.seen.training, true);
  EXPECT_TRUE(outer.inheriting.seen.named.empty());

  outer.inheriting(ones({1}));
  EXPECT_EQ(outer.inheriting.seen.training, std::nullopt);
  EXPECT_EQ(outer.inheriting.builds, 1);
}

TEST(Layer, BuildsInsideATraceWithAnUnknownBatch) {
  Sequential model{Conv2D({.filters = 2, .kernel_size = 2}), Flatten(), Dense({.units = 3})};
  const auto compiled = function([&](const Tensor& x) { return model(x); },
                                 {.input_signature = {{TensorSpec{{kUnknown, 3, 3, 1}}}}});
  compiled(counting({2, 3, 3, 1}));
  const std::size_t traces = compiled.trace_count();
  for (const std::int64_t batch : {1, 4}) {
    const Tensor x = counting({batch, 3, 3, 1});
    const Tensor y = compiled(x);
    EXPECT_TRUE(is_close(y, model(x), 1e-5));
  }
  EXPECT_EQ(compiled.trace_count(), traces);
}

TEST(Layer, AFailedBuildCanBeRepeated) {
  bool fails = true;
  const auto bias = [&](const TensorSpec& spec) { return fails ? zeros({9}) : zeros(spec.shape); };
  Dense layer({.units = 1, .bias_initializer = bias});
  EXPECT_TRUE(throws<ShapeError>([&] { layer(ones({1, 2}, float64)); }, {"initializer", "[9]"}));
  EXPECT_TRUE(layer.variables().empty());
  fails = false;
  EXPECT_EQ(layer(ones({1, 3})).dtype(), float32);
  EXPECT_EQ(layer.count_params(), 4);
}

TEST(Layer, SetWeightsIsAllOrNothing) {
  Dense layer({.units = 1, .kernel_initializer = "ones"});
  layer.build({kUnknown, 2});
  EXPECT_TRUE(throws<ShapeError>([&] { layer.set_weights({zeros({2, 1}), zeros({3})}); },
                                 {"dense/bias", "[3]", "[1]"}));
  EXPECT_TRUE(throws<ValueError>([&] { layer.set_weights({zeros({2, 1})}); }, {"2 weights"}));
  EXPECT_TRUE(has_values(layer.get_weights()[0], {1, 1}));
}

TEST(Layer, FrozenBeforeItIsBuiltStaysFrozen) {
  Sequential model{Dense({.units = 2}), Dense({.units = 3, .trainable = false})};
  model.build({kUnknown, 1});
  EXPECT_EQ(model.trainable_variables().size(), 2);
  model.set_trainable(true);
  EXPECT_EQ(model.trainable_variables().size(), 4);
}

TEST(Layer, RejectsBadOptionsAndInputs) {
  EXPECT_TRUE(throws<ValueError>([] { Dense({.units = 0}); }, {"units"}));
  EXPECT_TRUE(throws<DTypeError>([] { Dense({.units = 1, .dtype = int32}); }, {"int32"}));
  EXPECT_TRUE(throws<ValueError>([] { Activation("rleu"); }, {"rleu", "relu"}));
  EXPECT_TRUE(throws<ValueError>([] { Conv2D({.filters = 1}); }, {"kernel_size"}));
  EXPECT_TRUE(throws<ValueError>([] { Dropout({.rate = 1}); }, {"rate"}));
  EXPECT_TRUE(throws<ValueError>([] { MaxPooling2D({.pool_size = 0}); }, {"pool_size"}));

  Dense dense({.units = 1});
  EXPECT_TRUE(throws<StateError>([&] { dense.count_params(); }, {"Build"}));
  EXPECT_TRUE(throws<ShapeError>([&] { dense(ones({3})); }, {"batch", "[3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { dense.build({1, kUnknown}); }, {"kernel", "known"}));
  EXPECT_TRUE(throws<ValueError>([&] { dense(Tensors{ones({1, 1})}); }, {"one tensor"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { dense(ones({1, 1}), {.named = {{"mask", {}}}}); }, {"mask"}));

  Conv2D conv({.filters = 2, .kernel_size = 1});
  EXPECT_TRUE(throws<ShapeError>([&] { conv(ones({1, 2, 2})); }, {"channels", "[1, 2, 2]"}));
  conv(ones({1, 2, 2, 1}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv(ones({1, 2, 2, 2})); }, {"1 channels"}));
}

TEST(Sequential, NamesLayersWithinItselfAndKeysThemByPosition) {
  Dense shared({.units = 2, .use_bias = false, .name = "shared"});
  Sequential model{Dense({.units = 2}), shared, shared};
  model.add(Dense({.units = 1}));
  model.build({kUnknown, 3});
  std::vector<std::string> names;
  for (const auto& layer : model.layers()) names.push_back(layer->name());
  EXPECT_THAT(names, ElementsAre("dense", "shared", "shared", "dense_1"));
  EXPECT_EQ(model.count_params(), 8 + 4 + 3);
  EXPECT_TRUE(model.named_variables().at("layers/1/kernel").is(shared.kernel()));
}

TEST(Conv2D, SumsItsWindows) {
  const Tensor x = counting({1, 3, 3, 1});
  Conv2D same({.filters = 1,
               .kernel_size = 2,
               .strides = 2,
               .padding = Padding::same,
               .kernel_initializer = "ones",
               .bias_initializer = initializers::constant(0.5)});
  EXPECT_TRUE(is_close(same(x), constant<float>({8.5, 7.5, 13.5, 8.5}, {1, 2, 2, 1})));
  Conv2D dilated(
      {.filters = 1, .kernel_size = {1, 2}, .dilation_rate = 2, .kernel_initializer = "ones"});
  EXPECT_TRUE(is_close(dilated(x), constant<float>({2, 8, 14}, {1, 3, 1, 1})));
}

TEST(Pooling, TakesMaximaAndMeans) {
  const Tensor x = counting({1, 2, 3, 1});
  EXPECT_TRUE(has_values(MaxPooling2D()(x), {4}));
  EXPECT_TRUE(has_values(MaxPooling2D({.strides = 1})(x), {4, 5}));
  EXPECT_TRUE(has_values(AveragePooling2D({.padding = Padding::same})(x), {2, 3.5}));
  EXPECT_TRUE(is_close(GlobalAveragePooling2D()(x), constant<float>({2.5}, {1, 1})));
  EXPECT_EQ(GlobalAveragePooling2D({.keepdims = true})(x).rank(), 4);
}

TEST(Flatten, KeepsTheBatch) {
  EXPECT_EQ(Flatten()(ones({0, 2, 3})).shape(), Shape({0, 6}));
  EXPECT_EQ(Flatten()(ones({4})).shape(), Shape({4, 1}));
}

TEST(Dropout, DropsOnlyInTraining) {
  const RandomScope seeded(RandomStream(1));
  Sequential model{Dropout({.rate = 0.75})};
  const Tensor x = ones({100, 100});
  EXPECT_TRUE(is_close(model(x), x));
  const Tensor y = model(x, {.training = true});
  EXPECT_TRUE(reduce_all((y == 0) | (y == 4)).item<bool>());
  EXPECT_NEAR(reduce_mean(y).item(), 1, 0.06);

  const Tensor rows = Dropout({.noise_shape = Ints{kUnknown, 1}})(x, {.training = true});
  EXPECT_TRUE(is_close(reduce_min(rows, 1), reduce_max(rows, 1)));
  EXPECT_EQ(reduce_min(rows).item(), 0);
  EXPECT_EQ(reduce_max(rows).item(), 2);
}

TEST(ActivationFunction, FollowsKerasNames) {
  const Tensor x = constant({-1.0, 2.0});
  const auto at = [&](const char* name) { return ActivationFunction(name)(x); };
  EXPECT_TRUE(has_values(at("linear"), {-1, 2}));
  EXPECT_TRUE(has_values(at("leaky_relu"), {-0.2, 2}));
  EXPECT_TRUE(has_values(at("hard_sigmoid"), {1.0 / 3, 5.0 / 6}));
  EXPECT_TRUE(has_values(at("hard_swish"), {-1.0 / 3, 5.0 / 3}));
  EXPECT_TRUE(has_values(at("exponential"), {std::exp(-1), std::exp(2)}));
  EXPECT_TRUE(has_values(at("mish"), {-0.30340146, 1.94395896}));
  EXPECT_TRUE(has_values(at("softmax"), {1 / (1 + std::exp(3)), 1 / (1 + std::exp(-3))}));
}

TEST(Initializers, HaveKerasSpreadsAndLimits) {
  struct Case {
    const char* name;
    double stddev;
    double limit_in_stddevs;
  };
  const double uniform = std::sqrt(3.0);
  const double truncated = 2 / 0.87962566;
  const RandomScope seeded(RandomStream(2));
  // A [2, 2, 50, 150] kernel has a fan-in of 200 and a fan-out of 600.
  for (const Case& expected : std::vector<Case>{{"glorot_uniform", 0.05, uniform},
                                                {"GlorotNormal", 0.05, truncated},
                                                {"he_uniform", 0.1, uniform},
                                                {"he_normal", 0.1, truncated},
                                                {"lecun_uniform", std::sqrt(0.005), uniform},
                                                {"lecun_normal", std::sqrt(0.005), truncated},
                                                {"random_uniform", 0.05 / uniform, uniform},
                                                {"truncated_normal", 0.1 / truncated, truncated}}) {
    const Tensor x = Initializer(expected.name)({{2, 2, 50, 150}}) / expected.stddev;
    EXPECT_NEAR(sqrt(reduce_mean(square(x))).item(), 1, 0.02) << expected.name;
    EXPECT_NEAR(reduce_max(abs(x)).item(), expected.limit_in_stddevs, 0.01) << expected.name;
  }
}

TEST(Initializers, RepeatOnlyWithASeed) {
  const auto repeats = [](const Initializer& make) {
    return identical(make({{8}}).array(), make({{8}}).array());
  };
  EXPECT_TRUE(repeats(initializers::random_normal(0, 1, 7)));
  EXPECT_FALSE(repeats(initializers::random_normal()));
  EXPECT_TRUE(has_values(initializers::constant(0.1)({{2}, float64}), {0.1, 0.1}, 0));
  EXPECT_TRUE(throws<ValueError>([] { Initializer("xavier"); }, {"xavier", "glorot_uniform"}));
}

}  // namespace
}  // namespace tideflow::testing
