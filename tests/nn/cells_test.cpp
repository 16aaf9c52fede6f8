// What one step computes: the stock cells, the wrappers, and the MDLSTM's.

#include <set>
#include <vector>

#include "recurrent_support.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/mdlstm.h"
#include "tideflow/nn/rnn.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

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

TEST(StackedRnnCells, SeesARepeatedCellThroughDropout) {
  const CapturedWarnings warnings;
  GRUCell cell({.units = 2});
  const StackedRNNCells apart{DropoutWrapper(cell, {}), DropoutWrapper(GRUCell({.units = 2}), {})};
  EXPECT_TRUE(warnings.messages().empty());
  const StackedRNNCells tied{DropoutWrapper(cell, {}), DropoutWrapper(cell, {})};
  EXPECT_EQ(warnings.messages().size(), 1);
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
