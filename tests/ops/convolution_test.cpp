#include "tideflow/ops/convolution.h"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "support/check_op.h"
#include "support/products.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"

namespace tideflow::testing {
namespace {

struct Convolution {
  Shape images;
  Shape filters;
  ConvolutionOptions options{};

  std::int64_t stride(int axis) const { return options.strides[axis % options.strides.size()]; }
  std::int64_t dilation(int axis) const {
    return options.dilations[axis % options.dilations.size()];
  }
  std::int64_t span(int axis) const { return (filters[axis] - 1) * dilation(axis) + 1; }

  /// Before (side 0) or after (side 1) an axis.
  std::int64_t padding(int axis, int side) const {
    if (!options.explicit_padding.empty()) return options.explicit_padding[2 * axis + side];
    if (options.padding == Padding::valid) return 0;
    const std::int64_t size = images[axis + 1];
    const std::int64_t last_start = (size - 1) / stride(axis) * stride(axis);
    return (std::max<std::int64_t>(last_start + span(axis) - size, 0) + side) / 2;
  }
  std::int64_t padded(int axis) const {
    return padding(axis, 0) + images[axis + 1] + padding(axis, 1);
  }
  std::int64_t windows(int axis) const { return (padded(axis) - span(axis)) / stride(axis) + 1; }
  Shape result() const { return {images[0], windows(0), windows(1), filters[3]}; }

  /// Calls `term(image, filter, result)` with the flat positions of each product in the sum.
  template <class Term>
  void for_each_term(const Term& term) const {
    const std::int64_t channels = images[3];
    const std::int64_t inputs = filters[2];
    const std::int64_t outputs = filters[3];
    if (channels == 0) return;
    const std::int64_t outputs_per_group = outputs / (channels / inputs);
    const std::vector<Ints> taps = indices_of({filters[0], filters[1]});
    std::int64_t first_result = 0;
    for (const Ints& window : indices_of({images[0], windows(0), windows(1)})) {
      std::int64_t filter = 0;
      for (const Ints& tap : taps) {
        const std::int64_t y = window[1] * stride(0) + tap[0] * dilation(0) - padding(0, 0);
        const std::int64_t x = window[2] * stride(1) + tap[1] * dilation(1) - padding(1, 0);
        const bool is_inside = y >= 0 && y < images[1] && x >= 0 && x < images[2];
        const std::int64_t pixel = ((window[0] * images[1] + y) * images[2] + x) * channels;
        for (std::int64_t input = 0; input < inputs; ++input) {
          for (std::int64_t output = 0; output < outputs; ++output, ++filter) {
            if (!is_inside) continue;
            term(pixel + output / outputs_per_group * inputs + input, filter,
                 first_result + output);
          }
        }
      }
      first_result += outputs;
    }
  }

  NdArray convolve(const NdArray& x, const NdArray& w) const {
    NdArray y(result());
    for_each_term([&](auto i, auto j, auto k) { y.values[k] += x.values[i] * w.values[j]; });
    return y;
  }

  NdArray transpose(const NdArray& y, const NdArray& w) const {
    NdArray x(images);
    for_each_term([&](auto i, auto j, auto k) { x.values[i] += y.values[k] * w.values[j]; });
    return x;
  }

  Tensor filter_gradient(const Tensor& x, const Tensor& upstream) const {
    const Tensor w = zeros(filters, x.dtype());
    GradientTape tape;
    tape.watch(w);
    return tape.gradient(conv2d(x, w, options), w, {.output_gradients = {upstream}});
  }

  std::string description() const {
    return to_string(images) + " by " + to_string(filters) + ", strides " +
           to_string(Shape(options.strides)) + ", dilations " +
           to_string(Shape(options.dilations)) + ", " + std::string(name_of(options.padding)) +
           to_string(Shape(options.explicit_padding));
  }
};

/// The convolution, its transpose and the gradient of its filters.
void expect_exact(const Convolution& c, DType dtype = float32) {
  SCOPED_TRACE(c.description());
  const Tensor x = small_integers(c.images, dtype, 1);
  const Tensor w = small_integers(c.filters, dtype, 2);
  const Tensor dy = small_integers(c.result(), dtype, 3);
  const NdArrays given = {NdArray::of(x), NdArray::of(w), NdArray::of(dy)};
  NdArray y(c.result());
  NdArray dx(c.images);
  NdArray dw(c.filters);
  c.for_each_term([x = given[0].values.data(), w = given[1].values.data(),
                   dy = given[2].values.data(), y = y.values.data(), dx = dx.values.data(),
                   dw = dw.values.data()](auto i, auto j, auto k) {
    y[k] += x[i] * w[j];
    dx[i] += dy[k] * w[j];
    dw[j] += x[i] * dy[k];
  });
  EXPECT_TRUE(equals_on_any_threads([&] { return conv2d(x, w, c.options); }, y.to_tensor(dtype)));
  EXPECT_TRUE(equals_on_any_threads([&] { return conv2d_transpose(dy, w, c.images, c.options); },
                                    dx.to_tensor(dtype)));
  EXPECT_TRUE(equals_on_any_threads([&] { return c.filter_gradient(x, dy); }, dw.to_tensor(dtype)));
}

const std::vector<Convolution> kSmallCases = {
    {{2, 4, 3, 2}, {2, 2, 2, 3}},
    {{1, 4, 5, 1}, {3, 2, 1, 2}, {.strides = {2}, .padding = Padding::same}},
    {{1, 5, 4, 2}, {2, 2, 2, 1}, {.strides = {1, 3}, .dilations = {2, 1}}},
    {{1, 3, 3, 4}, {2, 2, 2, 4}, {.explicit_padding = {1, 0, 0, 2}}},
    {{0, 3, 3, 2}, {2, 2, 2, 3}},
    {{1, 3, 3, 0}, {2, 2, 0, 3}},
    {{1, 3, 3, 2}, {2, 2, 2, 0}},
};

// One for each way of cutting images into patches and filters into blocks.
const std::vector<Convolution> kLargeConvolutions = {
    {{5, 28, 28, 1}, {3, 3, 1, 32}, {.padding = Padding::same}},  // bands of rows
    {{61, 4, 4, 8}, {3, 3, 8, 20}, {.padding = Padding::same}},   // several images
    {{2, 2, 700, 5}, {1, 3, 5, 17}, {.dilations = {1, 200}}},     // parts of a row
    {{1, 5, 5, 64}, {3, 3, 64, 240}},                             // blocks of filters
    {{3, 23, 21, 16}, {4, 3, 16, 24}, {.strides = {2}, .padding = Padding::same}},  // phases
    {{1, 41, 90, 3}, {7, 7, 3, 16}, {.strides = {2}, .padding = Padding::same}},    // few channels
    {{2, 20, 20, 24}, {3, 3, 1, 48}, {.padding = Padding::same}},  // a group for each channel
    {{3, 31, 30, 37}, {3, 3, 1, 37}, {.padding = Padding::same}},  // depthwise
    {{2, 20, 20, 24}, {1, 1, 24, 70}, {.strides = {3}}},           // gaps between windows
};

TEST(Conv2D, DoesNotFlipItsFilters) {
  const Tensor image = constant<float>({1, 2, 3, 4, 5, 6}, {1, 2, 3, 1});
  const Tensor filter = constant<float>({1, 10, 100, 1000}, {2, 2, 1, 1});
  EXPECT_TRUE(has_values(conv2d(image, filter), {5421, 6532}));
  EXPECT_TRUE(
      has_values(conv2d(image, filter, {.padding = Padding::same}), {5421, 6532, 603, 54, 65, 6}));
}

TEST(Conv2D, MatchesItsDefinition) {
  for (const Convolution& c : kSmallCases) {
    SCOPED_TRACE(c.description());
    check_op({.op = [&](const Tensor& x, const Tensor& w) { return conv2d(x, w, c.options); },
              .reference = [&](const NdArrays& in) { return c.convolve(in[0], in[1]); },
              .inputs = {{c.images, c.filters}}});
  }
}

TEST(Conv2DTranspose, MatchesItsDefinition) {
  for (const Convolution& c : kSmallCases) {
    SCOPED_TRACE(c.description());
    check_op({.op = [&](const Tensor& y,
                        const Tensor& w) { return conv2d_transpose(y, w, c.images, c.options); },
              .reference = [&](const NdArrays& in) { return c.transpose(in[0], in[1]); },
              .inputs = {{c.result(), c.filters}}});
  }
}

TEST(Conv2D, IsExactForRandomOptions) {
  std::mt19937 generator(0);
  const auto up_to = [&](int most) { return static_cast<std::int64_t>(generator() % most) + 1; };
  for (int trial = 0; trial < 300; ++trial) {
    const std::int64_t groups = up_to(3);
    const std::int64_t inputs = up_to(trial % 5 == 0 ? 18 : 3);
    Convolution c{{up_to(3), up_to(9), up_to(9), groups * inputs},
                  {up_to(4), up_to(4), inputs, groups * up_to(trial % 5 == 1 ? 18 : 3)},
                  {.strides = {up_to(4), up_to(4)}, .dilations = {up_to(4), up_to(3)}}};
    if (trial % 2 == 0) {
      c.options.explicit_padding = {up_to(5) - 1, up_to(5) - 1, up_to(5) - 1, up_to(5) - 1};
    }
    if (c.padded(0) < c.span(0) || c.padded(1) < c.span(1)) {
      c.options.padding = Padding::same;
      c.options.explicit_padding.clear();
    }
    expect_exact(c, trial % 7 == 0 ? float64 : float32);
  }
}

TEST(Conv2D, IsExactWithAFilterForEachChannel) {
  for (const std::int64_t channels : {2, 7, 16, 43}) {
    const Shape images{2, 7, 9, channels};
    const Shape filters{3, 2, 1, channels};
    expect_exact({images, filters, {.strides = {2, 4}, .padding = Padding::same}});
    expect_exact({images, filters, {.strides = {3, 2}, .dilations = {2, 4}}}, float64);
    expect_exact({images, filters, {.explicit_padding = {4, 0, 1, 3}}});
  }
}

TEST(Conv2D, IsExactInBlocksAndOnThreads) {
  for (const Convolution& c : kLargeConvolutions) expect_exact(c);
  expect_exact(kLargeConvolutions[1], float64);
}

TEST(Conv2D, HugeStridesAndDilationsCostNoMemory) {
  for (const std::int64_t channels : {2, 9}) {
    const Shape images{1, 3, 3, channels};
    expect_exact(
        {images, {3, 3, channels, 2}, {.padding = Padding::same, .dilations = {1'000'000'000}}});
    expect_exact({images, {2, 2, channels, 2}, {.strides = {2'000'000'000}}});
  }
}

TEST(Conv2D, AnEpilogueChangesNoNumber) {
  for (const Convolution& c : kLargeConvolutions) {
    EXPECT_TRUE(carries_an_epilogue(
        "conv2d", [&](const Tensor& x, const Tensor& w) { return conv2d(x, w, c.options); },
        c.images, c.filters));
    EXPECT_TRUE(carries_an_epilogue(
        "conv2d_transpose",
        [&](const Tensor& y, const Tensor& w) {
          return conv2d_transpose(y, w, c.images, c.options);
        },
        c.result(), c.filters));
    EXPECT_TRUE(carries_an_epilogue(
        "conv2d_filter_gradient",
        [&](const Tensor& x, const Tensor& dy) { return c.filter_gradient(x, dy); }, c.images,
        c.result()));
  }
}

TEST(Conv2D, RejectsShapesThatDoNotFit) {
  const auto call = [](const Shape& images, const Shape& filters) {
    return [=] { conv2d(zeros(images), zeros(filters)); };
  };
  EXPECT_TRUE(throws<ShapeError>(call({5, 5, 3}, {3, 3, 3, 8}), {"conv2d", "batch", "[5, 5, 3]"}));
  EXPECT_TRUE(throws<ShapeError>(call({1, 5, 5, 3}, {3, 3, 8}), {"filters", "[3, 3, 8]"}));
  EXPECT_TRUE(throws<ShapeError>(call({1, 5, 5, 3}, {3, 3, 2, 8}), {"3 channels", "take 2"}));
  EXPECT_TRUE(throws<ShapeError>(call({1, 5, 5, 3}, {3, 3, 0, 8}), {"3 channels", "take 0"}));
  EXPECT_TRUE(throws<ShapeError>(call({1, 5, 5, 3}, {3, 3, 1, 8}), {"3 groups", "8 outputs"}));
  EXPECT_TRUE(throws<ShapeError>(call({1, 2, 5, 3}, {3, 3, 3, 8}), {"spans 3", "axis of 2"}));
  EXPECT_TRUE(throws<ShapeError>(call({1, 5, 5, 3}, {0, 3, 3, 8}), {"height"}));
}

TEST(Conv2D, RejectsBadOptionsAndDtypes) {
  const Tensor x = zeros({1, 5, 5, 1});
  const Tensor w = zeros({3, 3, 1, 1});
  const auto call = [&](const ConvolutionOptions& options) {
    return [=] { conv2d(x, w, options); };
  };
  EXPECT_TRUE(throws<ValueError>(call({.strides = {0}}), {"conv2d", "strides", "got 0"}));
  EXPECT_TRUE(throws<ValueError>(call({.strides = {1, 1, 1}}), {"strides", "[1, 1, 1]"}));
  EXPECT_TRUE(throws<ValueError>(call({.dilations = {-1}}), {"dilations", "got -1"}));
  EXPECT_TRUE(throws<ValueError>(call({.explicit_padding = {1, 1}}), {"4 entries"}));
  EXPECT_TRUE(throws<ValueError>(call({.explicit_padding = {0, 0, 0, -1}}), {"got -1"}));
  EXPECT_TRUE(throws<ValueError>(call({.padding = Padding::same, .explicit_padding = {1, 1, 1, 1}}),
                                 {"explicit_padding", "same"}));
  EXPECT_TRUE(throws<DTypeError>([&] { conv2d(x, zeros_like(w, float64)); }, {"float64"}));
  EXPECT_TRUE(throws<DTypeError>([&] { conv2d(zeros_like(x, int32), zeros_like(w, int32)); },
                                 {"int32", "Cast"}));
}

TEST(Conv2DTranspose, RejectsAnOutputShapeThatDoesNotFit) {
  const auto call = [](const Dims& shape) {
    return [=] { conv2d_transpose(zeros({1, 3, 3, 2}), zeros({3, 3, 4, 2}), shape); };
  };
  EXPECT_TRUE(throws<ShapeError>(call({1, 6, 5, 4}), {"conv2d_transpose", "[1, 4, 3, 2]"}));
  EXPECT_TRUE(throws<ShapeError>(call({5, 5, 4}), {"output shape"}));
  EXPECT_TRUE(throws<ShapeError>(call({-1, 5, 5, 4}), {"-1"}));
}

TEST(Conv1D, IsAConvolutionOfOneRow) {
  const ConvolutionOptions causal{.strides = {2}, .dilations = {3}, .explicit_padding = {3, 0}};
  const Convolution c{{2, 1, 7, 2}, {1, 2, 2, 3}, {{1, 2}, Padding::valid, {1, 3}, {0, 0, 3, 0}}};
  check_op({.op = [&](const Tensor& x, const Tensor& w) { return conv1d(x, w, causal); },
            .reference =
                [&](const NdArrays& in) {
                  NdArray result = c.convolve(in[0], in[1]);
                  result.shape = {2, 4, 3};
                  return result;
                },
            .inputs = {{{2, 7, 2}, {2, 2, 3}}}});
  EXPECT_TRUE(throws<ShapeError>([] { conv1d(zeros({7, 2}), zeros({2, 2, 3})); },
                                 {"conv1d", "[batch, width, channels]"}));
}

TEST(Padding, HasNames) {
  EXPECT_EQ(padding_named("SAME"), Padding::same);
  EXPECT_EQ(padding_named(name_of(Padding::valid)), Padding::valid);
  EXPECT_TRUE(throws<ValueError>([] { padding_named("full"); }, {"full", "valid", "same"}));
}

}  // namespace
}  // namespace tideflow::testing
