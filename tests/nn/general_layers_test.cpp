#include <cmath>
#include <vector>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/data/dataset.h"
#include "tideflow/nn/activation_layers.h"
#include "tideflow/nn/batch_normalization.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/einsum_dense.h"
#include "tideflow/nn/encoding.h"
#include "tideflow/nn/group_normalization.h"
#include "tideflow/nn/lambda.h"
#include "tideflow/nn/merging.h"
#include "tideflow/nn/noise.h"
#include "tideflow/nn/preprocessing.h"
#include "tideflow/nn/reshaping.h"
#include "tideflow/nn/single_head_attention.h"
#include "tideflow/nn/time_distributed.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::testing {
namespace {

struct GeneralLayerCase {
  Ref<Layer> layer;
  /// After the batch.
  Ints example = {3, 4};
  bool takes_pair = false;

  Nest inputs_from(const Tensor& x) const {
    return takes_pair ? Nest(Tensors{x, sin(x)}) : Nest(x);
  }
};

std::vector<GeneralLayerCase> general_layer_cases() {
  const Ints steps = {3, 4};
  return {
      {ReLU({.max_value = 0.5, .negative_slope = 0.1, .threshold = 0.2})},
      {LeakyReLU({.negative_slope = 0.1})},
      {PReLU({.alpha_initializer = "ones", .shared_axes = Ints{1}})},
      {ELU({.alpha = 0.5})},
      {Softmax({.axis = {1, 2}})},
      {Identity()},
      {Reshape({.target_shape = {-1, 2}})},
      {Permute({.dims = {2, 1}})},
      {RepeatVector({.n = 2}), {4}},
      {Add(), steps, true},
      {Subtract(), steps, true},
      {Multiply(), steps, true},
      {Average(), steps, true},
      {Maximum(), steps, true},
      {Minimum(), steps, true},
      {Concatenate({.axis = 1}), steps, true},
      {Dot({.axes = 2, .normalize = true}), steps, true},
      {Lambda({.function = [](const Tensor& x) { return x * x; }, .output_shape = Shape{3, 4}})},
      {TimeDistributed({.layer = Dense({.units = 2})})},
      {TimeDistributed({.layer = BatchNormalization()})},
      {BatchNormalization({.axis = 1, .momentum = 0.5})},
      {GroupNormalization({.groups = 2})},
      {UnitNormalization({.axis = 1})},
      {Rescaling({.scale = 1.0 / 3, .offset = 2})},
      {Normalization({.mean = 0.1, .variance = 2})},
      {Normalization({.axis = {1, 2}})},
      {GaussianNoise({.stddev = 0.5})},
      {GaussianDropout({.rate = 0.5})},
      {SpatialDropout1D({.rate = 0.5})},
      {SpatialDropout2D({.rate = 0.5}), {2, 2, 3}},
      {ActivityRegularization({.l1 = 0.5})},
      {CategoryEncoding({.num_tokens = 3, .output_mode = CategoryMode::count}), {4}},
      {Attention({.use_scale = true, .score_mode = ScoreMode::concat, .dropout = 0.2}), steps,
       true},
      {AdditiveAttention(), steps, true},
      {EinsumDense({.equation = "abc,cd->abd", .output_shape = {kUnknown, 2}, .bias_axes = "d"})},
  };
}

Ints with_batch_of(std::int64_t batch, Ints example) {
  example.insert(example.begin(), batch);
  return example;
}

TEST(GeneralLayers, CopiesAgreeInFloat64CompiledWithAnUnknownBatch) {
  for (const GeneralLayerCase& c : general_layer_cases()) {
    SCOPED_TRACE(c.layer->class_name());
    const Tensor x = random::uniform(with_batch_of(5, c.example), {-0.9, 0.9, float64}, 1);
    const auto train = [&](Layer& layer, const Tensor& batch) -> Tensor {
      return layer(c.inputs_from(batch), {.training = true});
    };
    const auto seeded = [](const auto& run) {
      const RandomScope scope(RandomStream(7));
      return run();
    };
    const Ref<Layer> clone = c.layer->clone();
    const Ref<Layer> made = make_layer({clone->class_name(), clone->clone()->config()});
    const InputSpecs specs = InputSpecs::of(c.inputs_from(x));
    c.layer->build(specs);
    const Tensors weights = c.layer->get_weights();
    const Tensor expected = seeded([&] { return train(*c.layer, x); });
    for (const Ref<Layer>& copy : {clone, made}) {
      copy->build(specs);
      copy->set_weights(weights);
      const Function compiled([&](const Nest& batch) { return train(*copy, batch); },
                              {.input_signature = std::vector<TensorSpec>{
                                   {with_batch_of(kUnknown, c.example), float64}}});
      EXPECT_TRUE(is_close(seeded([&] { return compiled(x).tensor(); }), expected, 1e-12));
      EXPECT_EQ(compiled(zeros(with_batch_of(0, c.example), float64)).tensor().shape()[0], 0);
      for (std::size_t i = 0; i < weights.size(); ++i) {
        EXPECT_TRUE(is_close(copy->weights()[i], c.layer->weights()[i], 1e-12));
      }
    }
  }
}

TEST(BatchNormalization, MovesItsStatisticsOnlyInTrainingAndUnfrozen) {
  BatchNormalization norm({.momentum = 0.9, .epsilon = 0});
  const Tensor x = constant({0.0F, 4.0F}, {2, 1});
  EXPECT_TRUE(has_values(norm(x), {0, 4}));
  EXPECT_TRUE(has_values(norm(x, {.training = true}), {-1, 1}));
  norm.set_trainable(false);
  EXPECT_TRUE(
      has_values(norm(x, {.training = true}), {-0.2 / std::sqrt(1.3), 3.8 / std::sqrt(1.3)}));
  EXPECT_TRUE(has_values(norm.moving_mean(), {0.2}));
  EXPECT_TRUE(has_values(norm.moving_variance(), {1.3}));
}

TEST(BatchNormalization, LeavesOutPaddingEvenIfItIsNan) {
  BatchNormalization norm({.momentum = 0.9});
  const Tensor x = constant({0.0F, kNan, 4.0F}, {1, 3, 1});
  norm(with_mask(x, constant({true, false, true}, {1, 3})), {.training = true});
  norm(with_mask(x, zeros({1, 3}, boolean)), {.training = true});
  EXPECT_TRUE(has_values(norm.moving_mean(), {0.2}));
  EXPECT_TRUE(has_values(norm.moving_variance(), {1.3}));
}

TEST(BatchNormalization, StaysAccurateFarFromZero) {
  BatchNormalization norm({.epsilon = 0});
  EXPECT_TRUE(has_values(norm(constant({9999.0F, 10001.0F}, {2, 1}), {.training = true}), {-1, 1}));
}

TEST(BatchNormalization, HasTheSecondDerivativeOfItsDefinition) {
  const Tensor x = random::normal({6, 2}, {.dtype = float64}, 1);
  const auto curvature = [&](const auto& normalize) {
    GradientTape outer;
    outer.watch(x);
    GradientTape inner;
    inner.watch(x);
    const Tensor slope = inner.gradient(reduce_sum(sin(normalize())), x);
    return outer.gradient(reduce_sum(slope * x * x), x);
  };
  BatchNormalization norm;
  EXPECT_TRUE(is_close(curvature([&] { return norm(x, {.training = true}); }), curvature([&] {
                         return (x - reduce_mean(x, 0)) / sqrt(reduce_variance(x, 0) + 1e-3);
                       }),
                       1e-10));
}

TEST(Normalization, AdaptsToTheFirstItemsOfADataset) {
  const Tensor x = constant({1e9, 1e9 + 2, 1e9 + 4}, {3, 1});
  const data::Dataset rows = data::Dataset::from_tensor_slices(Tensors{x, range(3)});
  Normalization norm;
  norm.adapt(rows.batch(2));
  EXPECT_TRUE(has_values(norm.variance(), {8.0 / 3}, 1e-12));
  EXPECT_TRUE(throws<ValueError>([&] { norm.adapt(rows.repeat()); }, {"endless"}));
}

TEST(Lambda, GetsTrainingAndTheMask) {
  Lambda halve({.function =
                    [](const Tensor& x, const CallArguments& call) {
                      return call.is_training() ? where(*call.find("mask"), x / 2, 0) : x;
                    },
                .mask = [](const Nest&, const Nest& mask) { return !mask.tensor(); }});
  const Tensor y =
      halve(with_mask(constant({2.0F, 4.0F}), constant({true, false})), {.training = true});
  EXPECT_TRUE(has_values(y, {1, 0}));
  EXPECT_TRUE(has_values(mask_of(y), {0, 1}));
}

TEST(PadSequences, PadsAndCutsAtEitherEnd) {
  const Tensors rows = {constant({1, 2, 3}), constant({4})};
  EXPECT_TRUE(is_close(pad_sequences(rows), constant({1, 2, 3, 0, 0, 4}, {2, 3})));
  EXPECT_TRUE(is_close(pad_sequences(rows, {.maxlen = 2, .padding = SequenceEnd::post, .value = 9}),
                       constant({2, 3, 4, 9}, {2, 2})));
  EXPECT_TRUE(throws<ValueError>([] { pad_sequences({}); }, {"at least one"}));
}

}  // namespace
}  // namespace tideflow::testing
