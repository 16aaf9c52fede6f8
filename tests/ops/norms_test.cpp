#include "tideflow/ops/norms.h"

#include <algorithm>
#include <cmath>

#include "support/check_op.h"
#include "support/line_references.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

double norm_of(const Line& x, double ord = 2) {
  double total = 0;
  for (const double value : x) {
    total =
        std::isinf(ord) ? std::max(total, std::abs(value)) : total + std::pow(std::abs(value), ord);
  }
  return std::isinf(ord) ? total : std::pow(total, 1 / ord);
}

Line scaled(Line x, double factor) {
  for (double& value : x) value *= factor;
  return x;
}

Tensor norm_gradient(const Tensor& x, double ord) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(norm(x, {.ord = ord}), x);
}

TEST(Norm, MatchesItsDefinition) {
  for (const double ord : {1.0, 2.0, 3.5, double{kInfinity}}) {
    for (const std::int64_t axis : {0, -1}) {
      const bool keepdims = axis == 0;
      check_op({.op = [=](const Tensor& x) { return norm(x, {ord, axis, keepdims}); },
                .reference =
                    [=](const NdArray& x) {
                      return reduce_lines(x, {axis}, keepdims,
                                          [ord](const Line& line) { return norm_of(line, ord); });
                    },
                .shapes = {{4}, {3, 2, 19}, {2, 0}}});
    }
  }
}

TEST(Norm, IsAMatrixNormOverTwoAxes) {
  const Tensor x = constant<float>({1, -2, 3, 4}, {2, 2});
  EXPECT_TRUE(has_values(norm(x, {.ord = 1}), {10}));
  EXPECT_TRUE(has_values(norm(x, {.axis = {0, 1}}), {std::sqrt(30)}));
  EXPECT_TRUE(has_values(norm(x, {.ord = 1, .axis = {0, 1}}), {6}));
  EXPECT_TRUE(has_values(norm(x, {.ord = 1, .axis = {1, 0}}), {7}));
  EXPECT_TRUE(has_values(norm(x, {.ord = kInfinity, .axis = {-2, -1}}), {7}));
}

TEST(Norm, HasAZeroGradientAtZero) {
  for (const double ord : {0.5, 1.0, 2.0, 3.0, double{kInfinity}}) {
    EXPECT_TRUE(has_values(norm_gradient(zeros({2}), ord), {0, 0})) << ord;
    EXPECT_TRUE(has_values(norm_gradient(constant<float>({0, -3}), ord), {0, -1})) << ord;
  }
}

TEST(Norm, NeitherOverflowsNorUnderflows) {
  const Tensor huge = constant({3e20F, 4e20F});
  EXPECT_TRUE(has_values(norm(huge), {5e20}));
  EXPECT_TRUE(has_values(norm(huge, {.ord = 3}), {std::cbrt(91) * 1e20}));
  EXPECT_TRUE(has_values(norm_gradient(huge, 2), {0.6, 0.8}));
  EXPECT_TRUE(has_values(l2_normalize(huge), {0.6, 0.8}));
  EXPECT_TRUE(has_values(norm(constant({3e-30F, 4e-30F})) * 1e30, {5}));
  EXPECT_TRUE(has_values(norm(constant({3e200, 4e200})), {5e200}));
  EXPECT_TRUE(has_values(norm(fill({250'000}, 1e30F)), {5e32}));
}

TEST(L2Normalize, MatchesItsDefinition) {
  check_op({.op = [](const Tensor& x) { return l2_normalize(x, 1, 0.25); },
            .reference =
                [](const NdArray& x) {
                  return map_lines(x, 1, x.shape[1], [](const Line& line) {
                    return scaled(line, 1 / std::max(norm_of(line), 0.5));
                  });
                },
            .shapes = {{9, 2, 3}, {0, 2}},
            .range = {-1, 1}});
  EXPECT_TRUE(has_values(l2_normalize(zeros({2})), {0, 0}));
}

TEST(L2Loss, MatchesItsDefinition) {
  check_op({.op = l2_loss,
            .reference =
                [](const NdArray& x) { return NdArray({}, std::pow(norm_of(x.values), 2) / 2); },
            .shapes = {{}, {0}, {3, 5}}});
}

TEST(ClipByNorm, MatchesItsDefinition) {
  check_op(
      {.op = [](const Tensor& x, const Tensor& limit) { return clip_by_norm(x, limit, 1); },
       .reference =
           [](const NdArrays& in) {
             return map_lines(in[0], 1, in[0].shape[1], [&](const Line& line) {
               return scaled(line, std::min(1.0, in[1].values[0] / norm_of(line)));
             });
           },
       .inputs = {{{12, 3}, Input::of({2}, {})}, {Input::of({0, 0}, {1, 2}), Input::of({1}, {})}}});
  EXPECT_TRUE(has_values(clip_by_norm(constant({3e20F, 4e20F}), 1), {0.6, 0.8}));
  EXPECT_TRUE(has_values(clip_by_norm(zeros({2}), 0), {0, 0}));
}

TEST(ClipByGlobalNorm, MatchesItsDefinition) {
  check_op({.op =
                [](const Tensors& in) {
                  auto [tensors, total] = clip_by_global_norm(in, 3);
                  tensors.push_back(total);
                  return tensors;
                },
            .reference =
                [](NdArrays in) {
                  Line all;
                  for (const NdArray& x : in)
                    all.insert(all.end(), x.values.begin(), x.values.end());
                  for (NdArray& x : in)
                    x.values = scaled(x.values, std::min(1.0, 3 / norm_of(all)));
                  in.emplace_back(Shape(), norm_of(all));
                  return in;
                },
            .inputs = {{{5, 7}, {}, {0}, {3}}, {{}, {}}}});
}

TEST(ClipByGlobalNorm, SurvivesHugeGradients) {
  const auto [tensors, total] = clip_by_global_norm({constant({3e20F}), {}, constant({4e20F})}, 1);
  EXPECT_TRUE(has_values(total, {5e20}));
  EXPECT_TRUE(has_values(tensors[0], {0.6}));
  EXPECT_FALSE(tensors[1].defined());
  EXPECT_TRUE(has_values(tensors[2], {0.8}));

  const auto compiled =
      function([](const Tensor& x) { return clip_by_global_norm({x}, 1).tensors; });
  EXPECT_TRUE(has_values(compiled(constant({3e20F, 4e20F}))[0], {0.6, 0.8}));
  EXPECT_TRUE(has_values(compiled(constant({1.5e38F, 2e38F}))[0], {0.6, 0.8}));
}

TEST(ClipByGlobalNorm, ChangesNothingBelowTheLimitAndShowsAnInfinity) {
  const Tensor x = random_tensor({40});
  EXPECT_TRUE(is_close(clip_by_global_norm({x}, 77.7).tensors[0], x, 0));
  EXPECT_TRUE(is_close(clip_by_global_norm({x}, 1, 2).tensors[0], x / 2, 0));
  EXPECT_TRUE(has_values(clip_by_global_norm({constant({1.0, double{kInfinity}})}, 1).tensors[0],
                         {std::nan(""), std::nan("")}));
  EXPECT_TRUE(has_values(clip_by_global_norm({Tensor()}, 1).global_norm, {0}));
}

TEST(Clipping, SumsARowGatheredTwiceAndKeepsItSparse) {
  const Variable table(zeros({3, 1}));
  const auto clip = [&](const Tensor& rows) {
    GradientTape tape;
    const Tensor gradient = tape.gradient(gather(table, rows), table);
    const auto [tensors, total] = clip_by_global_norm({gradient}, 0.5);
    const Tensor alone = clip_by_norm(gradient, 1);
    EXPECT_TRUE(tensors[0].sparse_rows().has_value());
    EXPECT_TRUE(alone.sparse_rows().has_value());
    return Tensors{total, tensors[0], tensors[0].sparse_rows().value().values, alone};
  };
  for (const Tensors& results : {clip(constant({1, 1})), function(clip)(constant({1, 1}))}) {
    EXPECT_TRUE(has_values(results[0], {2}));
    EXPECT_TRUE(has_values(results[1], {0, 0.5, 0}));
    EXPECT_TRUE(has_values(results[2], {0.5, 0}));
    EXPECT_TRUE(has_values(results[3], {0, 1, 0}));
  }
}

TEST(Norms, NameWhatIsWrong) {
  const Tensor x = ones({2, 2});
  EXPECT_TRUE(throws<ValueError>([&] { norm(x, {.ord = -1}); }, {"norm", "positive", "-1"}));
  EXPECT_TRUE(throws<ValueError>([&] { norm(x, {.ord = 2, .axis = {0, 1}}); }, {"Frobenius"}));
  EXPECT_TRUE(throws<DTypeError>([] { norm(constant({1})); }, {"norm", "int32"}));
  EXPECT_TRUE(throws<ValueError>([&] { clip_by_norm(x, -1); }, {"clip_by_norm", "negative"}));
  EXPECT_TRUE(throws<ShapeError>([&] { clip_by_norm(x, ones({3, 1, 1})); }, {"float32[3, 1, 1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { clip_by_global_norm({x}, x); }, {"scalars"}));
  EXPECT_TRUE(throws<DTypeError>([&] { global_norm({x, constant({1.0})}); },
                                 {"global_norm", "float32", "float64"}));
}

}  // namespace
}  // namespace tideflow::testing
