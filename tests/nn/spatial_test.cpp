// The layers for grids, and the configs of the stock layers.
#include <vector>

#include "recurrent_support.h"
#include "tideflow/nn/attention.h"
#include "tideflow/nn/bidirectional.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/convolutions.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/margins.h"
#include "tideflow/nn/normalization.h"
#include "tideflow/nn/pooling.h"
#include "tideflow/nn/resampling.h"
#include "tideflow/nn/weightless.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::testing {
namespace {

constexpr DataFormat kFirst = DataFormat::channels_first;

Tensor numbered(const Shape& shape) {
  return reshape(range(1, shape.size() + 1, 1, float32), shape);
}

struct GridCase {
  Ref<Layer> layer;
  Shape input;
  Shape output;
  std::vector<double> values;
};

/// Each layer is given 1, 2, 3 and so on.
std::vector<GridCase> grid_cases() {
  const Initializer digits = initializers::constant(constant({1.0F, 10.0F}, {2, 1, 1}));
  return {
      {Conv1DTranspose(
           {.filters = 1, .kernel_size = 2, .strides = 3, .kernel_initializer = digits}),
       {1, 2, 1},
       {1, 6, 1},
       {1, 10, 0, 2, 20, 0}},
      {Conv1DTranspose(
           {.filters = 1, .kernel_size = 2, .dilation_rate = 2, .kernel_initializer = digits}),
       {1, 3, 1},
       {1, 5, 1},
       {1, 2, 13, 20, 30}},
      {Conv2DTranspose({.filters = 1,
                        .kernel_size = 1,
                        .strides = 2,
                        .output_padding = {0, 1},
                        .kernel_initializer = "ones"}),
       {1, 1, 2, 1},
       {1, 1, 4, 1},
       {1, 0, 2, 0}},
      {DepthwiseConv1D({.kernel_size = 2, .depth_multiplier = 2, .depthwise_initializer = digits}),
       {1, 2, 2},
       {1, 1, 4},
       {31, 31, 42, 42}},
      {DepthwiseConv2D(
           {.kernel_size = {1, 2}, .data_format = kFirst, .depthwise_initializer = "ones"}),
       {1, 2, 1, 3},
       {1, 2, 1, 2},
       {3, 5, 9, 11}},
      {SeparableConv1D({.filters = 1,
                        .kernel_size = 2,
                        .depthwise_initializer = digits,
                        .pointwise_initializer = "ones"}),
       {1, 2, 2},
       {1, 1, 1},
       {73}},
      {MaxPooling1D(), {1, 5, 1}, {1, 2, 1}, {2, 4}},
      {AveragePooling1D({.padding = Padding::same}), {1, 3, 1}, {1, 2, 1}, {1.5, 3}},
      {GlobalMaxPooling2D({.data_format = kFirst, .keepdims = true}),
       {1, 2, 1, 2},
       {1, 2, 1, 1},
       {2, 4}},
      {ZeroPadding1D({.padding = {0, 2}}), {1, 1, 1}, {1, 3, 1}, {1, 0, 0}},
      {ZeroPadding2D({.padding = {{1, 0}, {0, 1}}}), {1, 1, 1, 1}, {1, 2, 2, 1}, {0, 0, 1, 0}},
      {Cropping1D(), {1, 3, 1}, {1, 1, 1}, {2}},
      {Cropping2D({.cropping = {0, 1}, .data_format = kFirst}), {1, 1, 2, 3}, {1, 1, 2, 1}, {2, 5}},
      {UpSampling1D(), {1, 2, 1}, {1, 4, 1}, {1, 1, 2, 2}},
      {UpSampling2D({.size = {1, 2}, .interpolation = image::ResizeMethod::bilinear}),
       {1, 1, 2, 1},
       {1, 1, 4, 1},
       {1, 1.25, 1.75, 2}},
      {Resizing({.height = 1, .width = 1, .crop_to_aspect_ratio = true}),
       {1, 2, 5, 1},
       {1, 1, 1, 1},
       {5}},
      {Flatten({.data_format = kFirst}), {1, 2, 2}, {1, 4}, {1, 3, 2, 4}},
  };
}

TEST(GridLayers, GiveTheirValuesAlsoWithUnknownSizesAndNoExamples) {
  for (const GridCase& c : grid_cases()) {
    SCOPED_TRACE(c.layer->class_name());
    const Tensor x = numbered(c.input);
    const Ref<Layer> copy = c.layer->clone();
    const Tensor y = (*c.layer)(x);
    EXPECT_EQ(y.shape(), c.output);
    EXPECT_TRUE(has_values(y, c.values));

    const Function loose([&](const Nest& input) { return (*c.layer)(input); },
                         {.input_signature = std::vector<TensorSpec>{{Ints(x.rank(), kUnknown)}}});
    EXPECT_TRUE(is_close(loose(x), y));
    Ints none = c.input.sizes();
    none[0] = 0;
    EXPECT_EQ((*c.layer)(zeros(none)).shape()[0], 0);
    EXPECT_TRUE(is_close((*copy)(cast(x, float64)), cast(y, float64)));
  }
}

TEST(GridLayers, NameWhatDoesNotFit) {
  EXPECT_TRUE(throws<ValueError>([] { Conv2D({.filters = 1, .kernel_size = {1, 2, 3}}); },
                                 {"Conv2D", "kernel_size"}));
  EXPECT_TRUE(throws<ValueError>(
      [] { Conv2D({.filters = 1, .kernel_size = 1, .padding = kCausal}); }, {"causal"}));
  EXPECT_TRUE(throws<ValueError>(
      [] { Conv2DTranspose({.filters = 1, .kernel_size = 1, .output_padding = 1}); },
      {"output_padding", "strides"}));
  EXPECT_TRUE(throws<ValueError>([] { DepthwiseConv1D({.kernel_size = 1, .depth_multiplier = 0}); },
                                 {"depth_multiplier"}));
  EXPECT_TRUE(throws<ValueError>([] { ZeroPadding2D({.padding = -1}); }, {"negative"}));
  EXPECT_TRUE(throws<ShapeError>([] { Cropping1D()(ones({1, 2, 1})); }, {"leaves nothing"}));
  EXPECT_TRUE(throws<ShapeError>([] { MaxPooling2D({.data_format = kFirst})(ones({1, 2, 2})); },
                                 {"MaxPooling2D", "[batch, channels, height, width]"}));
}

TEST(GlobalAveragePooling1D, LeavesOutMaskedSteps) {
  const Tensor x = constant<float>({1, kNan, 3, 4, 5, 6}, {2, 3, 1});
  const Tensor mask = constant({1, 0, 1, 0, 0, 0}, {2, 3}) == 1;
  const Tensor y = GlobalAveragePooling1D()(with_mask(x, mask));
  EXPECT_TRUE(has_values(y, {2, 0}));
  EXPECT_FALSE(mask_of(y).defined());
}

TEST(StockLayers, ClonesActAlikeWithWeightsOfTheirOwn) {
  const Regularizer penalty = "l2";
  const std::vector<Ref<Layer>> layers = {
      LSTM({.units = 2, .recurrent_regularizer = penalty}, {.go_backwards = true}),
      Bidirectional(GRU({.units = 2, .reset_after = false}, {.activity_regularizer = penalty})),
      RNN(StackedRNNCells{
          DropoutWrapper(SimpleRNNCell({.units = 2, .activation = "relu"}), {.input_dropout = 0.5}),
          GRUCell({.units = 3})}),
      MultiHeadAttention({.num_heads = 2, .key_dim = 2, .activity_regularizer = penalty}),
      LayerNormalization({.axis = {1, 2}, .gamma_regularizer = penalty}),
      SeparableConv1D({.filters = 2, .kernel_size = 2, .pointwise_regularizer = penalty}),
  };
  const Tensor x = noise({2, 3, 4}, 1);
  for (const Ref<Layer>& layer : layers) {
    SCOPED_TRACE(layer->class_name());
    const Tensor y = (*layer)(x);
    const Ref<Layer> copy = layer->clone();
    EXPECT_TRUE(copy->weights().empty());
    copy->build(x.spec());
    copy->set_weights(layer->get_weights());
    EXPECT_TRUE(is_close((*copy)(x), y));
    EXPECT_EQ(copy->losses().size(), layer->losses().size());
  }
}

TEST(Embedding, StartsFromGivenWeights) {
  Embedding table(
      {.input_dim = 2, .output_dim = 1, .weights = Tensors{numbered({2, 1})}, .trainable = false});
  EXPECT_TRUE(has_values(table(constant({1, 0})), {2, 1}));
  EXPECT_TRUE(table.trainable_weights().empty());
  EXPECT_FALSE(table.clone()->built());
}

/// Adds the square of its new state as a loss.
struct PenalizedSum : RunningSum {
  CellResult step(const Nest& x, const Nest& sum, const CallArguments& arguments) override {
    CellResult next = RunningSum::step(x, sum, arguments);
    add_loss(square(next.state));
    return next;
  }
};

TEST(RNN, SumsTheLossesOfItsCellOverUnmaskedSteps) {
  for (const bool unroll : {false, true}) {
    RNN rnn(PenalizedSum(), {.unroll = unroll});
    const auto loss_and_slope = [&](const Tensor& x) {
      GradientTape tape;
      rnn(with_mask(x, squeeze(x, {2}) < 9));
      const Tensor loss = add_n(rnn.losses());
      return stack({loss, tape.gradient(loss, rnn.trainable_variables())[0]});
    };
    // The states are 1, 3 and 6, each in proportion to the cell's scale.
    const Tensor x = one_row({1, 2, 9, 3});
    EXPECT_TRUE(has_values(loss_and_slope(x), {46, 92}));
    EXPECT_TRUE(has_values(function(loss_and_slope)(x), {46, 92}));
  }
}

}  // namespace
}  // namespace tideflow::testing
