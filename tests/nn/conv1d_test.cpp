#include "tideflow/nn/convolutions.h"

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/conv1d_cell.h"
#include "tideflow/nn/rnn.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

Tensor signal_of(const Shape& shape) { return initializers::random_normal(0, 1, 7)({shape}); }

Tensor steps_of(const Tensor& x, const Slice& steps) { return x[{Slice{}, steps}]; }

/// Convolves (1, 2, 3, 4, 5) with the kernel (10, 1).
Tensor digits(ConvOptions options) {
  options.filters = 1;
  options.kernel_size = 2;
  options.kernel_initializer = initializers::constant(constant({10.0F, 1.0F}, {2, 1, 1}));
  return Conv1D(options)(reshape(range(1, 6, 1, float32), {1, 5, 1}));
}

TEST(Conv1D, PadsStridesAndDilates) {
  EXPECT_TRUE(has_values(digits({}), {12, 23, 34, 45}));
  EXPECT_TRUE(has_values(digits({.padding = Padding::same}), {12, 23, 34, 45, 50}));
  EXPECT_TRUE(has_values(digits({.padding = kCausal}), {1, 12, 23, 34, 45}));
  EXPECT_TRUE(has_values(digits({.strides = 2, .padding = kCausal}), {1, 23, 45}));
  EXPECT_TRUE(has_values(digits({.padding = kCausal, .dilation_rate = 3}), {1, 2, 3, 14, 25}));
}

TEST(Conv1D, NamesWhatDoesNotFit) {
  Conv1D conv({.filters = 2, .kernel_size = 2});
  EXPECT_TRUE(throws<ShapeError>([&] { conv(ones({1, 5})); }, {"Conv1D", "time", "[1, 5]"}));
  conv(ones({1, 5, 3}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv(ones({1, 5, 6})); }, {"3 channels"}));
  EXPECT_TRUE(throws<ValueError>([] { Conv1D({.filters = 2}); }, {"kernel_size"}));
  EXPECT_TRUE(throws<ValueError>([&] { Conv1DCell{conv}; }, {"causal"}));

  Conv1DCell cell(Conv1D({.filters = 2, .kernel_size = 3, .padding = kCausal}));
  EXPECT_TRUE(throws<StateError>([&] { cell.initial_state(1, float32); }, {"Build"}));
  EXPECT_TRUE(throws<ShapeError>([&] { cell(ones({1, 4}), Nest(ones({1, 2}))); }, {"[1, 2, 4]"}));
}

Ref<Conv1D> causal_layer(std::int64_t kernel_size, std::int64_t dilation, std::int64_t groups = 1) {
  return Conv1D({.filters = 2,
                 .kernel_size = kernel_size,
                 .padding = kCausal,
                 .dilation_rate = dilation,
                 .groups = groups,
                 .activation = tanh,
                 .kernel_initializer = initializers::random_normal(0, 0.7, dilation),
                 .bias_initializer = initializers::random_normal(0, 0.2, dilation)});
}

/// The same layers, for whole sequences and step by step.
struct DilatedStack {
  explicit DilatedStack(std::int64_t kernel_size) {
    for (const int dilation : {1, 2, 4, 8}) {
      const Ref<Conv1D> layer = causal_layer(kernel_size, dilation, dilation == 4 ? 2 : 1);
      whole.add(layer);
      cells.emplace_back(Conv1DCell(layer));
    }
  }

  Sequential whole;
  std::vector<Ref<Cell>> cells;
};

class Conv1DCellOfSize : public ::testing::TestWithParam<int> {};

TEST_P(Conv1DCellOfSize, EqualsTheFullConvolution) {
  DilatedStack stack(GetParam());
  RNN cached(StackedRNNCells(stack.cells, {}), {.return_sequences = true});
  const Function compiled([&](const Nest& signal) { return cached(signal); },
                          {.input_signature = {{TensorSpec{{kUnknown, kUnknown, 2}}}}});
  const Tensor x = signal_of({2, 19, 2});
  const Tensor expected = stack.whole(x);
  EXPECT_TRUE(is_close(cached(x), expected, 1e-5));
  EXPECT_TRUE(is_close(compiled(x), expected, 1e-5));
}

INSTANTIATE_TEST_SUITE_P(Kernels, Conv1DCellOfSize, ::testing::Values(1, 2, 3));

TEST(Conv1DCell, GoesOnFromAPromptOfAnyLength) {
  const Ref<Conv1D> layer = causal_layer(3, 2);
  Conv1DCell cell(layer);
  const Function prime([&](const Nest& prompt) { return cell.state_after(prompt); },
                       {.input_signature = {{TensorSpec{{kUnknown, kUnknown, 3}}}}});
  const Tensor x = signal_of({2, 9, 3});
  const Tensor expected = (*layer)(x);
  for (const int length : {0, 3, 6}) {
    Nest state = prime(steps_of(x, {.stop = length}));
    for (int step = length; step < 9; ++step) {
      const CellResult next = cell(x[{Slice{}, step}], state);
      EXPECT_TRUE(is_close(next.output, expected[{Slice{}, step}], 1e-5));
      state = next.state;
    }
  }
}

TEST(Conv1DCell, GeneratesWhatRerunningTheConvolutionWould) {
  DilatedStack stack(2);
  Tensor signal = signal_of({1, 5, 2});
  stack.whole.build({kUnknown, kUnknown, 2});
  RNN cached(StackedRNNCells(stack.cells, {}));
  const Function generate([&](const Nest& prompt) {
    const auto [first, state] = cached.run(prompt);
    return feed_back(cached.cell(), first, 10, {.initial_state = state}).output;
  });
  const Tensor generated = generate(signal);
  for (int step = 0; step < 11; ++step) {
    signal = concat({signal, steps_of(stack.whole(signal), {.start = -1})}, 1);
  }
  EXPECT_TRUE(is_close(transpose(generated, {1, 0, 2}), steps_of(signal, {.start = 6}), 1e-4));
}

TEST(Conv1DCell, HasTheGradientsOfItsLayer) {
  const Ref<Conv1D> layer = causal_layer(3, 2);
  RNN cached(Conv1DCell(layer), {.return_sequences = true});
  const auto gradients = [&](Layer& model, const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(reduce_sum(square(model(x))), x);
  };
  const Function compiled([&](const Nest& x) { return gradients(cached, x); });
  const Tensor x = signal_of({2, 7, 3});
  EXPECT_TRUE(is_close(compiled(x), gradients(*layer, x), 1e-5));
}

}  // namespace
}  // namespace tideflow::testing
