#include <cmath>
#include <functional>
#include <set>
#include <vector>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/bidirectional.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/mdlstm.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/nn/sequential.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

Tensor noise(const Dims& shape, std::int64_t seed, DType dtype = float32) {
  return random::stateless_normal(shape, constant<std::int64_t>({seed, 0}), {.dtype = dtype});
}

/// Biases start as zeros, which would hide one that is misplaced.
void randomize(const Layer& layer) {
  std::int64_t seed = 100;
  for (const Variable& weight : layer.weights()) {
    weight.assign(noise(weight.shape(), ++seed, weight.dtype()) / 2);
  }
}

/// Checks `run` eagerly, compiled, and compiled with its first two sizes unknown.
void expect_in_each_mode(const std::function<Tensor(const Tensor&)>& run, const Tensor& x,
                         const Tensor& expected) {
  Ints sizes = x.shape().sizes();
  sizes[0] = sizes[1] = kUnknown;
  const std::vector<TensorSpec> loose = {{sizes, x.dtype()}};
  const auto body = [&](const Nest& input) -> Nest { return run(input); };
  EXPECT_TRUE(is_close(run(x), expected, 1e-5));
  EXPECT_TRUE(is_close(Function(body)(x), expected, 1e-5));
  EXPECT_TRUE(is_close(Function(body, {.input_signature = loose})(x), expected, 1e-5));
}

/// Compares the gradient of each weight, and of `x`, with a central difference in one direction.
void expect_right_gradients(Layer& layer, const Tensor& x, const CallArguments& arguments = {}) {
  const Tensor weighting = noise(layer(x, arguments).shape(), 1, float64);
  randomize(layer);
  const Variable input(x);
  Variables sources = layer.trainable_variables();
  sources.push_back(input);
  const auto loss = [&] { return reduce_sum(layer(input, arguments) * weighting); };
  const auto compiled_loss = function(loss);
  const Tensors gradients = function([&] {
    GradientTape tape;
    return tape.gradient(loss(), sources);
  })();

  constexpr double kStep = 1e-6;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Tensor value = sources[i];
    const Tensor direction = noise(value.shape(), 2, float64);
    sources[i].assign(value + direction * kStep);
    const double above = compiled_loss().item<double>();
    sources[i].assign(value - direction * kStep);
    const double slope = (above - compiled_loss().item<double>()) / (2 * kStep);
    sources[i].assign(value);
    EXPECT_TRUE(has_values(reduce_sum(gradients[i] * direction), {slope})) << sources[i].name();
  }
}

/// Adds `scale` times each input to its state, and outputs that.
struct RunningSum : Cell {
  Variable scale = add("scale", Variable(1.0F));

  Nest initial_state(const Dim& batch, DType dtype) override { return zeros({batch, 1}, dtype); }
  Ref<Cell> clone() const override { return RunningSum(); }
  CellResult step(const Nest& x, const Nest& sum, const CallArguments& /*arguments*/) override {
    const Tensor next = sum.tensor() + scale * x.tensor();
    return {next, next};
  }
};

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

Tensor one_row(const std::vector<float>& values) { return reshape(constant(values), {1, -1, 1}); }
/// Marks the zeros of such a row as padding.
CallArguments masking_zeros(const Tensor& row) {
  return {.named = {{"mask", row[{kEllipsis, 0}] != 0}}};
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Checks a layer of one unit against its step on plain numbers. `w` has all the weights in a row.
using ScalarStep =
    std::function<void(const std::vector<double>& w, double x, double& h, double& c)>;
void expect_steps(RNN&& layer, const ScalarStep& step) {
  const std::vector<float> inputs = {0.5F, -1.0F, 2.0F};
  layer.build({kUnknown, kUnknown, 1});
  randomize(layer);
  std::vector<double> w;
  for (const Tensor& weight : layer.get_weights()) {
    for (const double value : weight.to_vector<double>()) w.push_back(value);
  }
  double h = 0;
  double c = 0;
  for (const float x : inputs) step(w, x, h, c);
  expect_in_each_mode([&](const Tensor& x) { return layer(x); }, one_row(inputs),
                      constant({static_cast<float>(h)}, {1, 1}));
}

TEST(StockCells, FollowKerasFormulasAndWeightOrder) {
  expect_steps(SimpleRNN({.units = 1}), [](const auto& w, double x, double& h, double&) {
    h = std::tanh(w[0] * x + w[1] * h + w[2]);
  });
  expect_steps(LSTM({.units = 1}), [](const auto& w, double x, double& h, double& c) {
    const auto z = [&](int gate) { return w[gate] * x + w[4 + gate] * h + w[8 + gate]; };
    c = logistic(z(1)) * c + logistic(z(0)) * std::tanh(z(2));
    h = logistic(z(3)) * std::tanh(c);
  });
  expect_steps(GRU({.units = 1}), [](const auto& w, double x, double& h, double&) {
    const auto z = [&](int gate, double r) {
      return w[gate] * x + w[6 + gate] + r * (w[3 + gate] * h + w[9 + gate]);
    };
    h += (1 - logistic(z(0, 1))) * (std::tanh(z(2, logistic(z(1, 1)))) - h);
  });
  expect_steps(GRU({.units = 1, .reset_after = false}),
               [](const auto& w, double x, double& h, double&) {
                 const auto z = [&](int gate, double r) {
                   return w[gate] * x + w[6 + gate] + w[3 + gate] * r * h;
                 };
                 h += (1 - logistic(z(0, 1))) * (std::tanh(z(2, logistic(z(1, 1)))) - h);
               });
}

TEST(StockCells, StartAsInKeras) {
  LSTM lstm({.units = 2});
  lstm.build({kUnknown, kUnknown, 3});
  const auto weights = lstm.named_variables();
  const Variable& recurrent = weights.at("cell/recurrent_kernel");
  EXPECT_EQ(weights.at("cell/kernel").shape(), Shape({3, 8}));
  EXPECT_TRUE(has_values(weights.at("cell/bias"), {0, 0, 1, 1, 0, 0, 0, 0}));
  EXPECT_TRUE(is_close(matmul(recurrent, recurrent, {.transpose_b = true}), eye(2)));
}

TEST(Orthogonal, GivesOrthonormalRowsOrColumns) {
  const Initializer doubled = initializers::orthogonal(2, 7);
  const Tensor wide = doubled({{35, 40}, float64});
  EXPECT_TRUE(
      is_close(matmul(wide, wide, {.transpose_b = true}), eye(35, {.dtype = float64}) * 4, 1e-12));
  const Tensor tall = reshape(doubled({{2, 3, 4}}), {6, 4});
  EXPECT_TRUE(is_close(matmul(tall, tall, {.transpose_a = true}), eye(4) * 4));
  EXPECT_TRUE(is_close(doubled({{35, 40}, float64}), wide, 0));
  EXPECT_TRUE(throws<ShapeError>([&] { doubled({{4}}); }, {"orthogonal", "two or more axes"}));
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

/// Outputs its input plus `recurrence` times its state.
SimpleRNNCell linear_cell(double recurrence, double dropout, double recurrent_dropout) {
  const auto diagonal = [](double value) -> Initializer {
    return [=](const TensorSpec& spec) { return eye(spec.shape[0]) * value; };
  };
  return SimpleRNNCell({.units = 8,
                        .activation = "linear",
                        .kernel_initializer = diagonal(1),
                        .recurrent_initializer = diagonal(recurrence),
                        .dropout = dropout,
                        .recurrent_dropout = recurrent_dropout});
}

/// The outputs of two compiled calls in training, on four rows and three steps of ones.
Tensors two_training_runs(const Ref<Cell>& cell) {
  const RandomScope scope{RandomStream(1)};
  RNN layer(cell, {.return_sequences = true});
  const auto run = function([&] { return layer(ones({4, 3, 8}), {.training = true}); });
  return {run(), run()};
}

std::set<float> values_in(const Tensor& x) {
  const std::vector<float> values = x.to_vector<float>();
  return {values.begin(), values.end()};
}

TEST(CellDropout, KeepsOneMaskForASequence) {
  const std::vector<Ref<Cell>> cells = {
      linear_cell(0, 0.5, 0),
      StackedRNNCells{linear_cell(0, 0, 0), DropoutWrapper(linear_cell(0, 0.5, 0), {})},
      DropoutWrapper(linear_cell(0, 0, 0), {.input_dropout = 0.5, .per_sequence = true})};
  for (const Ref<Cell>& cell : cells) {
    const Tensors runs = two_training_runs(cell);
    EXPECT_EQ(values_in(runs[0]), std::set<float>({0, 2}));
    EXPECT_TRUE(is_close(runs[0][{Slice{}, 0}], runs[0][{Slice{}, 2}]));
    EXPECT_FALSE(is_close(runs[0][0], runs[0][1]));
    EXPECT_FALSE(is_close(runs[0], runs[1]));
  }
  // A unit whose state is dropped stays at 1, and any other goes 1, 3, 7.
  const Tensor recurrent = two_training_runs(linear_cell(1, 0, 0.5))[0];
  EXPECT_EQ(values_in(recurrent[{Slice{}, 2}]), std::set<float>({1, 7}));
}

TEST(DropoutWrapper, DrawsAtEachStepAndSparesAnLstmsMemory) {
  const Tensor y =
      two_training_runs(DropoutWrapper(linear_cell(1, 0, 0), {.state_dropout = 0.5}))[0];
  EXPECT_EQ(values_in(y[{Slice{}, 2}]), std::set<float>({1, 3, 7}));

  const RandomScope scope{RandomStream(1)};
  DropoutWrapper wrapped(LSTMCell({.units = 16}), {.state_dropout = 0.5});
  const Nest first = wrapped.initial_state(1, float32);
  const CellResult plain = wrapped(ones({1, 2}), first);
  const CellResult dropped = wrapped(ones({1, 2}), first, {.training = true});
  EXPECT_FALSE(is_close(dropped.state.at(0), plain.state.at(0)));
  EXPECT_TRUE(is_close(dropped.state.at(1), plain.state.at(1)));
}

TEST(StackedRnnCells, WarnsOnceAboutARepeatedCell) {
  const CapturedWarnings warnings;
  GRUCell cell({.units = 2});
  RNN layer(StackedRNNCells{cell, cell, cell});
  layer(zeros({1, 2, 2}));
  ASSERT_EQ(warnings.messages().size(), 1);
  EXPECT_TRUE(has_words(warnings.messages()[0], {"stacked twice", "share"}));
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
  EXPECT_TRUE(throws<ShapeError>([&] { lstm(zeros({3, 4})); }, {"[batch, time, features]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { lstm.run(x, {.mask = ones({4, 3}, boolean)}); },
                                 {"mask", "[4, 3]", "[3, 4]"}));
  EXPECT_TRUE(throws<ValueError>([&] { lstm.run(x, {.initial_state = zeros({3, 2})}); },
                                 {"state", "[float32[3, 2], float32[3, 2]]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { lstm.run(x, {.initial_state = Tensors(2, zeros({1, 2}))}); },
                                 {"initial state", "[1, 2]", "[3, 2]"}));
  EXPECT_TRUE(
      throws<ValueError>([] { GRUCell({.units = 1, .dropout = 1}); }, {"dropout", "[0, 1)"}));
  EXPECT_TRUE(
      throws<ValueError>([] { LSTMCell({.units = 1, .reset_after = true}); }, {"reset_after"}));
  EXPECT_TRUE(
      throws<StateError>([] { Bidirectional{RNN(OpenLstm())}; }, {"clone", "backward_layer"}));
  EXPECT_TRUE(throws<ValueError>(
      [] { Bidirectional(GRU({.units = 1}), {.backward_layer = GRU({.units = 1})}); },
      {"go_backwards"}));
}

/// One direction of an MDLSTM of one unit, on a grid of `pixels` in 1x2 windows, with plain
/// numbers.
std::vector<double> swept_by_hand(const std::vector<double>& pixels, int rows, int columns,
                                  const Tensors& weights, int direction) {
  const std::vector<double> w = weights[2 * direction].to_vector<double>();
  const std::vector<double> b = weights[2 * direction + 1].to_vector<double>();
  const int down = direction < 2 ? 1 : -1;
  const int right = direction % 2 == 0 ? 1 : -1;
  std::vector<double> h(rows * columns);
  std::vector<double> c(rows * columns);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      const int at = (down > 0 ? i : rows - 1 - i) * columns + (right > 0 ? j : columns - 1 - j);
      const auto in_column = [&](const auto& s) { return i > 0 ? s[at - down * columns] : 0; };
      const auto in_row = [&](const auto& s) { return j > 0 ? s[at - right] : 0; };
      const auto z = [&](int gate) {
        return w[gate] * pixels[2 * at] + w[5 + gate] * pixels[2 * at + 1] +
               w[10 + gate] * in_column(h) + w[15 + gate] * in_row(h) + b[gate];
      };
      c[at] = (logistic(z(2)) * in_column(c) + logistic(z(3)) * in_row(c)) / 2 +
              logistic(z(0)) * std::tanh(z(1));
      h[at] = logistic(z(4)) * std::tanh(c[at]);
    }
  }
  return h;
}

TEST(Mdlstm, AveragesASweepFromEachCorner) {
  MDLSTM layer({.units = 1, .window = {1, 2}});
  layer.build({kUnknown, kUnknown, kUnknown, 1});
  randomize(layer);
  const Tensor image = noise({1, 2, 5, 1}, 1);
  const std::vector<double> padded = pad(image, {{}, {}, {0, 1}, {}}).to_vector<double>();
  Tensor total = zeros({6}, float64);
  for (int direction = 0; direction < 4; ++direction) {
    total = total + constant(swept_by_hand(padded, 2, 3, layer.get_weights(), direction));
  }
  expect_in_each_mode([&](const Tensor& x) { return layer(x); }, image,
                      cast(reshape(total / 4, {1, 2, 3, 1}), float32));
}

TEST(Mdlstm, StackedLayersHalveTheImageTwice) {
  Sequential model{MDLSTM({.units = 20, .window = 2}), MDLSTM({.units = 25, .window = 2})};
  function([&](const Tensor& x) {
    EXPECT_EQ(model(x).shape(), Shape({20, 9, 23, 25}));
  }).graph(zeros({20, 36, 90, 1}));
  EXPECT_EQ(model.named_variables().at("layers/1/from_bottom_left/kernel").shape(),
            Shape({130, 125}));
}

TEST(Mdlstm, GradientsMatchFiniteDifferences) {
  Sequential model{MDLSTM({.units = 2, .window = 2}), MDLSTM({.units = 1, .window = 2})};
  expect_right_gradients(model, noise({1, 5, 6, 1}, 3, float64));
}

}  // namespace
}  // namespace tideflow::testing
