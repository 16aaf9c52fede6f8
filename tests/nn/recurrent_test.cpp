// Running a cell over a sequence: RNN, Bidirectional and feed_back.

#include <string>
#include <vector>

#include "recurrent_support.h"
#include "tideflow/nn/bidirectional.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/conv1d_cell.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

/// An LSTM as a user might write one: a dict for its state, and its forget gate among its outputs.
struct OpenLstm : Cell {
  static constexpr std::int64_t kUnits = 3;
  Dense& gates = add("gates", Dense({.units = 4 * kUnits}));

  Nest initial_state(const Dim& batch, DType dtype) override {
    return Nest::dict({{"h", zeros({batch, kUnits}, dtype)}, {"c", zeros({batch, kUnits}, dtype)}});
  }
  CellResult step(const Nest& x, const Nest& state, const CallArguments& /*arguments*/) override {
    const Tensors z = split(gates(concat({x, state.at("h")}, -1)), 4, -1);
    const Tensor c = sigmoid(z[1]) * state.at("c").tensor() + sigmoid(z[0]) * tanh(z[2]);
    const Tensor h = sigmoid(z[3]) * tanh(c);
    return {Nest::dict({{"h", h}, {"forget", sigmoid(z[1])}}), Nest::dict({{"c", c}, {"h", h}})};
  }
};

/// Marks the zeros of such a row as padding.
CallArguments masking_zeros(const Tensor& row) {
  return {.named = {{"mask", row[{kEllipsis, 0}] != 0}}};
}

TEST(Bidirectional, SumsBothWaysWithSeparateWeights) {
  Bidirectional both(RNN(RunningSum(), {.return_sequences = true}));
  const auto run = [&](const Tensor& x) { return both(x); };
  expect_in_each_mode(run, one_row({1, 2, 3}), constant<float>({1, 6, 3, 5, 6, 3}, {1, 3, 2}));
  both.named_variables().at("backward_layer/cell/scale").assign(10.0F);
  EXPECT_TRUE(has_values(run(one_row({1, 2, 3})), {1, 60, 3, 50, 6, 30}));
}

TEST(Bidirectional, SkipsPaddingBeforeAmidAndAfter) {
  Bidirectional both(RNN(RunningSum(), {.return_sequences = true}));
  const auto run = [&](const Tensor& x) { return both(where(x == 0, 99, x), masking_zeros(x)); };
  expect_in_each_mode(run, constant<float>({0, 1, 2, 3, 1, 0, 2, 3, 1, 2, 3, 0}, {3, 4, 1}),
                      constant<float>({0, 0, 1, 6, 3, 5, 6, 3,  //
                                       1, 6, 0, 0, 3, 5, 6, 3,  //
                                       1, 6, 3, 5, 6, 3, 0, 0},
                                      {3, 4, 2}));
}

TEST(Bidirectional, MergesAndSplitsStates) {
  const auto run = [](MergeMode mode) {
    Bidirectional both(RNN(RunningSum(), {.return_state = true}), {.merge_mode = mode});
    const Tensors states = {constant({4.0F}, {1, 1}), constant({14.0F}, {1, 1})};
    const Nest result = both(Nest(one_row({1, 2, 3})), {.named = {{"initial_state", states}}});
    return concat(result.flatten(), -1);
  };
  EXPECT_TRUE(has_values(run(MergeMode::sum), {30, 10, 20}));
  EXPECT_TRUE(has_values(run(MergeMode::mul), {200, 10, 20}));
  EXPECT_TRUE(has_values(run(MergeMode::ave), {15, 10, 20}));
  EXPECT_TRUE(has_values(run(MergeMode::none), {10, 20, 10, 20}));
}

TEST(Bidirectional, ClonesACachedConvolution) {
  Bidirectional both(RNN(
      Conv1DCell(Conv1D({.filters = 1, .kernel_size = 2, .padding = kCausal, .use_bias = false}))));
  both.build({kUnknown, kUnknown, 1});
  both.set_weights({constant<float>({10, 1}, {2, 1, 1}), constant<float>({100, 1}, {2, 1, 1})});
  EXPECT_TRUE(has_values(both(one_row({1, 2, 3})), {23, 201}));
}

TEST(Rnn, GivesItsDtypeToACellThatHasNone) {
  const Tensor x = one_row({1, 2});
  EXPECT_EQ(GRU({.units = 1}, {.dtype = float64})(x).dtype(), float64);
  EXPECT_EQ(Bidirectional(GRU({.units = 1}), {.dtype = float64})(x).dtype(), float64);
  EXPECT_TRUE(throws<DTypeError>(
      [&] { Bidirectional(GRU({.units = 1, .dtype = float32}), {.dtype = float64})(x); },
      {"float64", "float32"}));
}

TEST(Rnn, MaskedStepsRepeatTheOutputOrGiveZero) {
  const Tensor x = one_row({0, 1, 0, 2, 0});
  for (const bool unroll : {false, true}) {
    const auto run = [&](RNNOptions options) {
      options.unroll = unroll;
      return RNN(RunningSum(), options)(where(x == 0, 99, x), masking_zeros(x));
    };
    EXPECT_TRUE(has_values(run({}), {3}));
    EXPECT_TRUE(has_values(run({.return_sequences = true}), {0, 1, 1, 3, 3}));
    EXPECT_TRUE(has_values(run({.return_sequences = true, .go_backwards = true}), {0, 2, 2, 3, 3}));
    EXPECT_TRUE(
        has_values(run({.return_sequences = true, .zero_output_for_mask = true}), {0, 1, 0, 3, 0}));
  }
}

TEST(Rnn, TakesTheMaskOfAnEmbedding) {
  Sequential model{Embedding({.input_dim = 5, .output_dim = 2, .mask_zero = true}),
                   Bidirectional(GRU({.units = 2}, {.return_sequences = true})),
                   LSTM({.units = 2})};
  const Tensor unpadded = model(constant({3, 1, 4}, {1, 3}));
  expect_in_each_mode([&](const Tensor& ids) { return model(ids); },
                      constant({0, 3, 1, 0, 4, 0}, {1, 6}), unpadded);
}

TEST(Rnn, UsersCellEqualsTheStockLstm) {
  const Tensor x = noise({2, 4, 2}, 1);
  const Tensor mask = constant({1, 0, 1, 1, 1, 1, 0, 0}, {2, 4}) == 1;
  const RNNOptions options{.return_sequences = true, .go_backwards = true};
  const auto make = [&](const Ref<Cell>& top) {
    RNN layer(StackedRNNCells{GRUCell({.units = 2}), top}, options);
    layer.build({kUnknown, kUnknown, 2});
    return layer;
  };
  RNN stock = make(LSTMCell({.units = OpenLstm::kUnits}));
  RNN own = make(OpenLstm());
  randomize(stock);
  const Tensors w = stock.get_weights();
  own.set_weights({w[0], w[1], w[2], concat({w[3], w[4]}, 0), w[5]});

  const CellResult expected = stock.run(x, {.mask = mask});
  const CellResult result = own.run(x, {.mask = mask});
  EXPECT_TRUE(is_close(result.output.at("h"), expected.output));
  EXPECT_TRUE(is_close(result.state.at(1).at("c"), expected.state.at(1).at(1)));
  EXPECT_EQ(result.output.at("forget").tensor().shape(), Shape({2, 4, 3}));
}

TEST(Rnn, GradientsMatchFiniteDifferences) {
  const Tensor mask = constant({1, 0, 1, 0, 1, 1}, {2, 3}) == 1;
  Bidirectional layer(
      RNN(StackedRNNCells{LSTMCell({.units = 2}), GRUCell({.units = 2, .reset_after = false})}));
  expect_right_gradients(layer, noise({2, 3, 2}, 3, float64), {.named = {{"mask", mask}}});
}

TEST(Rnn, StatefulCarriesOnUntilItIsReset) {
  RNN sum(RunningSum(), {.stateful = true});
  const auto step = function([&](const Tensor& x) { return sum(x); });
  EXPECT_TRUE(has_values(step(one_row({1, 2})), {3}));
  EXPECT_TRUE(has_values(step(one_row({3, 4})), {10}));
  EXPECT_EQ(sum.weights().size(), 1);

  RNN restored(RunningSum(), {.stateful = true});
  restored.set_state(sum.state());
  EXPECT_TRUE(has_values(restored(one_row({5})), {15}));

  sum.reset_state();
  EXPECT_TRUE(has_values(step(one_row({1, 2})), {3}));
  EXPECT_TRUE(throws<ShapeError>([&] { sum(zeros({2, 1, 1})); }, {"stateful", "batch of 1"}));
}

TEST(Rnn, StackedLayersStayTimeMajor) {
  Sequential model{LSTM({.units = 2}, {.return_sequences = true}), GRU({.units = 2})};
  const std::string graph =
      function([&](const Tensor& x) { return model(x); }).optimized_graph(zeros({3, 5, 4}));
  EXPECT_THAT(graph, ::testing::Not(::testing::HasSubstr("[3, 5, 2]")));
}

TEST(Rnn, TrainedInBatchesAndSteppedAloneAgree) {
  const RandomScope scope{RandomStream(1)};
  DropoutWrapper cell(LSTMCell({.units = 4, .dropout = 0.3, .recurrent_dropout = 0.3}),
                      {.output_dropout = 0.3});
  RNN layer(cell, {.return_sequences = true});
  const Tensor x = noise({64, 3, 2}, 1);
  SGD optimizer;
  function([&] {
    GradientTape tape;
    const Tensor loss = reduce_mean(square(layer(x, {.training = true}) - 1));
    optimizer.minimize(loss, layer.trainable_variables(), tape);
  })();

  const Tensor batched = layer(x);
  Nest state = cell.initial_state(1, float32);
  for (int t = 0; t < 3; ++t) {
    const CellResult next = cell(x[{Slice{5, 6}, t}], state);
    EXPECT_TRUE(is_close(next.output, batched[{Slice{5, 6}, t}], 1e-5));
    state = next.state;
  }
}

TEST(FeedBack, UnrollsTwiceOnTheSameWeights) {
  LSTMCell cell({.units = 128, .recurrent_initializer = "glorot_uniform"});
  function([&](const Tensor& x) {
    EXPECT_EQ(feed_back(cell, x, 10).output.tensor().shape(), Shape({10, 64, 128}));
    const Variable kernel = cell.kernel();
    EXPECT_EQ(feed_back(cell, x, 10).output.tensor().shape(), Shape({10, 64, 128}));
    EXPECT_TRUE(cell.named_variables().at("kernel").is(kernel));
  }).graph(zeros({64, 128}));
  EXPECT_EQ(cell.named_variables().size(), 3);
}

TEST(FeedBack, MakesEachOutputTheNextInput) {
  RunningSum cell;
  const Tensor one = ones({1, 1});
  const auto doubling =
      function([&](const Tensor& steps) { return feed_back(cell, one, steps).output; });
  EXPECT_TRUE(has_values(doubling(4), {1, 2, 4, 8}));
  const CellResult result = feed_back(
      cell, one, 3, {.initial_state = one, .next_input = [](const Tensor& y) { return y * 10; }});
  EXPECT_TRUE(has_values(result.output, {2, 22, 242}));
  EXPECT_TRUE(has_values(result.state, {242}));
}

TEST(Rnn, ExplainsWhatItCannotTake) {
  LSTM lstm({.units = 2});
  const Tensor x = zeros({3, 4, 5});
  EXPECT_TRUE(
      throws<ShapeError>([&] { lstm(zeros({3, 4})); }, {"[batch, time, features]", "[3, 4]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { lstm.run(x, {.mask = ones({4, 3}, boolean)}); },
                                 {"mask", "[4, 3]", "[3, 4]"}));
  EXPECT_TRUE(throws<ValueError>([&] { lstm.run(x, {.initial_state = zeros({3, 2})}); },
                                 {"state", "[float32[3, 2], float32[3, 2]]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { lstm.run(x, {.initial_state = Tensors(2, zeros({1, 2}))}); },
                                 {"initial state", "[1, 2]", "[3, 2]"}));
  EXPECT_TRUE(
      throws<ValueError>([] { GRUCell({.units = 1, .dropout = 1}); }, {"dropout", "[0, 1)"}));
  EXPECT_TRUE(
      throws<ValueError>([] { LSTMCell({.units = 1, .reset_after = false}); }, {"reset_after"}));
  EXPECT_TRUE(
      throws<StateError>([] { Bidirectional{RNN(OpenLstm())}; }, {"clone", "backward_layer"}));
  EXPECT_TRUE(throws<ValueError>(
      [] { Bidirectional(GRU({.units = 1}), {.backward_layer = GRU({.units = 1})}); },
      {"go_backwards"}));
}

}  // namespace
}  // namespace tideflow::testing
