#include <string>
#include <vector>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/input_rule.h"
#include "tideflow/nn/weightless.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"
#include "tideflow/train/model_config.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;

/// Each unit is the sum of the inputs.
Dense summing_layer(std::int64_t units) {
  return Dense({.units = units, .use_bias = false, .kernel_initializer = initializers::ones()});
}

std::vector<std::string> layer_names(const Network& model) {
  std::vector<std::string> names;
  for (const Ref<Layer>& layer : model.layers()) names.push_back(layer->name());
  return names;
}

/// Maps (a, b) to [4 (a + b) + (a, b), a].
Model branching_model() {
  const Tensor x = tideflow::Input({2}, {.name = "x"});
  const Ref<Layer> shared = summing_layer(2);
  const Tensor twice = x >> shared >> shared >> Sequential{summing_layer(2)};
  return Model(x, Tensors{twice + x, x[{Slice{}, 0}]});
}

TEST(Functional, RepeatsLayersAndOpsEagerlyAndCompiled) {
  Model model = branching_model();
  const Nest x = constant({1.0F, 2.0F, 0.0F, 1.0F}, {2, 2});
  const Function compiled([&](const Nest& given) { return model(given); },
                          {.input_signature = {{TensorSpec{{kUnknown, kUnknown}}}}});
  for (const Nest& outputs : {model(x), compiled(x)}) {
    EXPECT_TRUE(has_values(outputs.at(0), {13, 14, 4, 5}));
    EXPECT_TRUE(has_values(outputs.at(1), {1, 0}));
  }
  EXPECT_THAT(layer_names(model), ElementsAre("x", "dense", "sequential"));
  EXPECT_EQ(model.count_params(), 8);
  EXPECT_TRUE(model.named_variables().contains("layers/2/layers/0/kernel"));
}

TEST(Functional, AddsTheGradientsOfASharedLayer) {
  Dense shared = summing_layer(1);
  const Tensor a = tideflow::Input({1});
  const Tensor b = tideflow::Input({1});
  Network network(Tensors{a, b}, shared(a) + (b >> shared));
  GradientTape tape;
  const Tensor y = network(Tensors{constant({2.0F}, {1, 1}), constant({5}, {1})});
  EXPECT_TRUE(has_values(tape.gradient(y, network.trainable_variables())[0], {7}));
  EXPECT_THAT(network.input_names(), ElementsAre("input_layer", "input_layer_1"));
}

TEST(Functional, CanStartAndEndInsideAnotherModel) {
  Sequential whole{InputLayer({3}), summing_layer(2), summing_layer(1), summing_layer(4)};
  Model middle(whole.get_layer("dense").output(), whole.get_layer(1).output());
  EXPECT_TRUE(has_values(middle(constant({1.0F, 2.0F}, {1, 2})), {3}));
  EXPECT_TRUE(middle.weights().at(0).is(whole.weights().at(1)));
}

TEST(Functional, RefusesWhatCannotWork) {
  const Tensor x = tideflow::Input({2}, {.name = "x"});
  const Tensor other = tideflow::Input({2}, {.name = "other"});
  const Variable scale(2.0F, {.name = "scale"});
  EXPECT_TRUE(throws<ValueError>([&] { Model(x, x + other); }, {"disconnected", "other"}));
  EXPECT_TRUE(throws<ValueError>([&] { Model(Tensors{x, x}, x); }, {"twice"}));
  EXPECT_TRUE(throws<ValueError>([&] { Model(x, ones({1})); }, {"outputs", "Input"}));
  EXPECT_TRUE(throws<ValueError>([&] { x* scale.value(); }, {"scale", "constant"}));
  EXPECT_TRUE(throws<ValueError>([&] { random::normal(dims(x)); }, {"random"}));
  EXPECT_TRUE(throws<StateError>([&] { x.array(); }, {"Input"}));
  const Tensor orphan = summing_layer(1)(x);
  EXPECT_TRUE(throws<ValueError>([&] { Model(x, orphan); }, {"dense", "no longer exists", ">>"}));
  Model model(x, x + 1);
  EXPECT_TRUE(throws<ShapeError>([&] { model(ones({1, 3})); }, {"\"x\"", "[?, 2]", "[1, 3]"}));
}

TEST(Functional, MayBeVeryDeep) {
  constexpr int kDepth = 30'000;
  const Tensor x = tideflow::Input({1});
  Tensor y = x;
  for (int i = 0; i < kDepth; ++i) y = y + 1;
  EXPECT_TRUE(has_values(Network(x, y)(zeros({1, 1})), {kDepth}));
}

TEST(ModelConfig, CopiesKeepTheStructureAndNotTheWeights) {
  Model model = branching_model();
  for (const Variable& weight : model.weights()) weight.assign(zeros({2, 2}));
  for (const Ref<Model>& copy : {clone_model(model), model_from_json(to_json(model))}) {
    EXPECT_EQ(copy->count_params(), 8);
    EXPECT_EQ(layer_names(*copy), layer_names(model));
    EXPECT_TRUE(has_values((*copy)(Nest(constant({1.0F, 2.0F}, {1, 2}))).at(0), {13, 14}));
  }
  const Ref<Model> twin =
      clone_model(model, {.clone_function = [](Layer& layer) { return Ref<Layer>(layer); }});
  EXPECT_TRUE(twin->weights().at(0).is(model.weights().at(0)));
  EXPECT_TRUE(throws<ValueError>([] { model_from_json("{"); }, {"model_from_json"}));
  EXPECT_TRUE(throws<ValueError>([] { model_from_json("\"Dense\""); }, {"Dense", "Sequential"}));
}

TEST(ModelConfig, CopiesKeepTheModelsOwnPenalty) {
  const Sequential stack({InputLayer({2}), summing_layer(1)},
                         {.activity_regularizer = regularizers::l2(0.5)});
  const Tensor x = Input({2});
  const Network network(x, x + 1, {.activity_regularizer = regularizers::l2(0.25)});
  const std::vector<Ref<Layer>> copies{clone_model(stack), model_from_json(to_json(stack)),
                                       network.clone()};
  for (const Ref<Layer>& copy : copies) {
    (*copy)(ones({1, 2}));
    ASSERT_EQ(copy->losses().size(), 1);
    EXPECT_TRUE(has_values(copy->losses()[0], {2}));
  }
}

TEST(ModelConfig, NeverCopiesAUsersClassAsAStockOne) {
  struct Residual : Sequential {
    Nest call(const Nest& x, const CallArguments& arguments) override {
      return x.tensor() + Sequential::call(x, arguments).tensor();
    }
  };
  EXPECT_TRUE(throws<StateError>([] { clone_model(Sequential{Residual()}); }, {"Residual"}));
  struct Identity : Layer {
    Nest call(const Nest& x, const CallArguments& /*arguments*/) override { return -x.tensor(); }
  };
  EXPECT_TRUE(throws<StateError>([] { Identity().clone(); }, {"Identity", "override"}));
}

TEST(SequentialStructure, BuildsAsItGrowsAndSurvivesALayerThatDoesNotFit) {
  Sequential model{InputLayer({3}), summing_layer(2)};
  const Ref<Layer> wide = summing_layer(1);
  wide->build({kUnknown, 7});
  EXPECT_TRUE(throws<ShapeError>([&] { model.add(wide); }, {"7"}));
  model.add(summing_layer(5));
  EXPECT_EQ(model.outputs().at(0).shape(), Shape({kUnknown, 5}));
  model.pop();
  EXPECT_TRUE(has_values(model(ones({1, 3})), {3, 3}));
  EXPECT_EQ(model.summary(),
            "Model: \"sequential\"\n"
            "┌───────────────┬──────────────┬─────────┐\n"
            "│ Layer (type)  │ Output Shape │ Param # │\n"
            "├───────────────┼──────────────┼─────────┤\n"
            "│ dense (Dense) │ (None, 2)    │       6 │\n"
            "└───────────────┴──────────────┴─────────┘\n"
            " Total params: 6 (24.00 B)\n"
            " Trainable params: 6 (24.00 B)\n"
            " Non-trainable params: 0 (0.00 B)\n");
}

TEST(InputRule, IsCheckedAtEachCall) {
  Activation layer("relu");
  layer.set_input_rules({{.min_ndim = 2, .axes = {{-1, 3}}}});
  EXPECT_EQ(layer.compute_output_spec({kUnknown, 3}).only().shape, Shape({kUnknown, 3}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(ones({3})); }, {"rank 2 or more"}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer(ones({1, 4})); }, {"size 3", "[1, 4]"}));
}

}  // namespace
}  // namespace tideflow::testing
