#include "tideflow/ops/pooling.h"

#include <algorithm>
#include <string>
#include <vector>

#include "support/check_op.h"
#include "support/products.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using Pool = Tensor (*)(const Tensor&, const PoolOptions&);

Tensor gradient_of(Pool pool, const Tensor& x, const PoolOptions& options, const Tensor& upstream) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(pool(x, options), x, {.output_gradients = {upstream}});
}

/// Options have an entry for each axis.
struct Case {
  Shape images;
  PoolOptions options;

  /// The positions in each window along an axis.
  std::vector<Ints> windows(int axis) const {
    const std::int64_t size = images[axis + 1];
    const std::int64_t window = options.window[axis];
    const std::int64_t stride = options.strides[axis];
    const bool same = options.padding == Padding::same;
    const std::int64_t last_start = (same ? size - 1 : size - window) / stride * stride;
    const std::int64_t before = std::max<std::int64_t>(last_start + window - size, 0) / 2;
    std::vector<Ints> all;
    for (std::int64_t start = -before; start <= last_start - before; start += stride) {
      Ints& positions = all.emplace_back();
      for (std::int64_t i = start; i < start + window; ++i) {
        if (i >= 0 && i < size) positions.push_back(i);
      }
    }
    return all;
  }

  Shape result() const {
    return {images[0], std::ssize(windows(0)), std::ssize(windows(1)), images[3]};
  }

  struct Answer {
    NdArray pooled;
    NdArray gradient;
  };

  /// Either pooling is the mean of some elements: all of a window's, or only its first maximum.
  Answer answer(Pool pool, const NdArray& x, const NdArray& upstream) const {
    const std::vector<Ints> rows = windows(0);
    const std::vector<Ints> columns = windows(1);
    const std::int64_t height = images[1];
    const std::int64_t width = images[2];
    const std::int64_t channels = images[3];
    Answer answer{NdArray(result()), NdArray(images)};
    std::size_t next = 0;
    for (const Ints& i : indices_of(result())) {
      Ints elements;
      for (const std::int64_t row : rows[i[1]]) {
        for (const std::int64_t column : columns[i[2]]) {
          elements.push_back(((i[0] * height + row) * width + column) * channels + i[3]);
        }
      }
      if (pool == max_pool2d) {
        elements = {*std::max_element(elements.begin(), elements.end(),
                                      [&](auto a, auto b) { return x.values[a] < x.values[b]; })};
      }
      const auto count = static_cast<double>(elements.size());
      for (const std::int64_t element : elements) {
        answer.pooled.values[next] += x.values[element] / count;
        answer.gradient.values[element] += upstream.values[next] / count;
      }
      ++next;
    }
    return answer;
  }

  std::string description() const {
    return to_string(images) + ", window " + to_string(Shape(options.window)) + ", strides " +
           to_string(Shape(options.strides)) + ", " + std::string(name_of(options.padding));
  }
};

/// The inputs are small integers, so many windows have a tie.
void expect_right(const Case& c, DType dtype = float32) {
  SCOPED_TRACE(c.description());
  const Tensor x = small_integers(c.images, dtype, 1);
  const Tensor upstream = small_integers(c.result(), dtype, 2);

  const Case::Answer max = c.answer(max_pool2d, NdArray::of(x), NdArray::of(upstream));
  EXPECT_TRUE(
      equals_on_any_threads([&] { return max_pool2d(x, c.options); }, max.pooled.to_tensor(dtype)));
  EXPECT_TRUE(equals_on_any_threads([&] { return gradient_of(max_pool2d, x, c.options, upstream); },
                                    max.gradient.to_tensor(dtype)));

  const Case::Answer mean = c.answer(avg_pool2d, NdArray::of(x), NdArray::of(upstream));
  EXPECT_TRUE(is_close(avg_pool2d(x, c.options), mean.pooled.to_tensor(dtype)));
  EXPECT_TRUE(
      is_close(gradient_of(avg_pool2d, x, c.options, upstream), mean.gradient.to_tensor(dtype)));
}

const std::vector<Case> kLargePoolings = {
    {{5, 28, 28, 32}, {{2, 2}, {2, 2}}},
    {{5, 27, 25, 35}, {{2, 2}, {2, 2}, Padding::same}},
    {{2, 61, 31, 33}, {{3, 3}, {2, 2}, Padding::same}},
    {{300, 5, 5, 16}, {{2, 2}, {3, 3}}},
};

TEST(Pooling, MatchesItsDefinition) {
  const std::vector<Case> cases = {{{2, 4, 4, 2}, {{2, 2}, {2, 2}}},
                                   {{1, 4, 5, 2}, {{3, 2}, {1, 2}, Padding::same}},
                                   {{1, 2, 3, 9}, {{1, 2}, {2, 1}}},
                                   {{0, 2, 2, 3}, {{2, 2}, {1, 1}}},
                                   {{1, 2, 2, 0}, {{2, 2}, {1, 1}}}};
  for (const Pool pool : {max_pool2d, avg_pool2d}) {
    for (const Case& c : cases) {
      SCOPED_TRACE(c.description());
      check_op({.op = [&](const Tensor& x) { return pool(x, c.options); },
                .reference =
                    [&](const NdArray& x) { return c.answer(pool, x, NdArray(c.result())).pooled; },
                .shapes = {c.images}});
    }
  }
}

TEST(Pooling, IsRightForEveryWindowAndStride) {
  for (const Padding padding : {Padding::valid, Padding::same}) {
    for (std::int64_t window = 1; window <= 4; ++window) {
      for (std::int64_t stride = 1; stride <= 4; ++stride) {
        expect_right({{2, 7, 6, 19}, {{window, window}, {stride, stride}, padding}});
        expect_right({{1, 4, 5, 9}, {{window, 2}, {stride, 2}, padding}}, float64);
      }
    }
  }
  expect_right({{2, 3, 3, 1}, {{9, 9}, {1, 7}, Padding::same}});
}

TEST(Pooling, IsRightInBandsAndOnThreads) {
  for (const Case& c : kLargePoolings) expect_right(c);
}

TEST(Pooling, PaddingTakesNoPart) {
  const Tensor x = constant<float>({-1, -2, -6}, {1, 3, 1});
  EXPECT_TRUE(has_values(max_pool1d(x, {.padding = Padding::same}), {-1, -6}));
  EXPECT_TRUE(has_values(avg_pool1d(x, {.padding = Padding::same}), {-1.5, -6}));
  EXPECT_TRUE(has_values(avg_pool1d(x, {{3}, {1}, Padding::same}), {-1.5, -3, -4}));
  EXPECT_EQ(max_pool1d(zeros({2, 7, 3})).shape(), (Shape{2, 3, 3}));
}

TEST(MaxPool, TheFirstNanOrMaximumGetsTheGradient) {
  // Enough channels for whole vectors and a remainder.
  const auto in_each_channel = [](const std::vector<float>& values) {
    std::vector<float> repeated;
    for (const float value : values) repeated.insert(repeated.end(), 17, value);
    return constant(repeated, {1, std::ssize(values), 17});
  };
  const Tensor x = in_each_channel(
      {1, kNan, 9, kNan, 3, 7, 7, 7, -kInfinity, -kInfinity, -kInfinity, -kInfinity});
  EXPECT_TRUE(is_close(max_pool1d(x, {.window = {4}}), in_each_channel({kNan, 7, -kInfinity})));
  EXPECT_TRUE(
      is_close(gradient_of(max_pool1d, x, {.window = {4}}, in_each_channel({1, kInfinity, 3})),
               in_each_channel({0, 1, 0, 0, 0, kInfinity, 0, 0, 3, 0, 0, 0})));
}

TEST(MaxPool, AnEpilogueChangesNoGradient) {
  for (const Case& c : kLargePoolings) {
    EXPECT_TRUE(carries_an_epilogue(
        "max_pool2d_gradient",
        [&](const Tensor& x, const Tensor& dy) {
          return gradient_of(max_pool2d, x, c.options, dy);
        },
        c.images, c.result()));
  }
}

// The activation's gradient reads the same tensor as the pooling's, whose bands overlap.
TEST(MaxPool, AfterAnActivationCompilesToTheSameGradient) {
  for (const Case& c : kLargePoolings) {
    const auto body = [&](const Tensor& x) {
      GradientTape tape;
      tape.watch(x);
      return reduce_sum(tape.gradient(max_pool2d(relu(x), c.options), x), 0);
    };
    const Tensor x = random_tensor(c.images);
    EXPECT_TRUE(is_close(function(body)(x), body(x), 0));
  }
}

TEST(Pooling, SaysWhatIsWrong) {
  const Tensor x = zeros({1, 3, 3, 1});
  EXPECT_TRUE(throws<ShapeError>([] { max_pool2d(zeros({3, 3})); }, {"max_pool2d", "[3, 3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { avg_pool1d(x); }, {"avg_pool1d", "[1, 3, 3, 1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { avg_pool2d(x, {.window = {4}}); }, {"spans 4", "same"}));
  EXPECT_TRUE(throws<ValueError>([&] { max_pool2d(x, {.window = {0}}); }, {"window", "got 0"}));
  EXPECT_TRUE(throws<ValueError>([&] { max_pool2d(x, {.strides = {1, 1, 1}}); }, {"strides"}));
  EXPECT_TRUE(throws<DTypeError>([&] { max_pool2d(zeros_like(x, int32)); }, {"int32", "Cast"}));
}

}  // namespace
}  // namespace tideflow::testing
