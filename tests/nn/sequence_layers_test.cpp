// Masks, and the layers for sequences that are not recurrent.
#include <cmath>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/attention.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/normalization.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/nn/weightless.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/lookup.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/function.h"
#include "tideflow/runtime/mask.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

Tensor seeded_values(const Shape& shape, std::int64_t seed) {
  return initializers::random_normal(0, 1, seed)({shape, float32});
}

Tensor padded_ids() { return constant({1, 2, 0, 3, 0, 0}, {2, 3}); }

/// Counts the steps of each row that are not padding.
struct StepCounter : Layer {
  bool takes_mask() const override { return true; }
  Nest call(const Nest& x, const CallArguments& arguments) override {
    const Nest* mask = arguments.find("mask");
    return reduce_sum(mask != nullptr ? cast(*mask, float32) : ones({dim(x, 0), dim(x, 1)}), 1);
  }
};

TEST(Masks, PassThroughLayersThatKeepPositions) {
  Sequential model{Embedding({.input_dim = 4, .output_dim = 2, .mask_zero = true}),
                   Dense({.units = 3, .dtype = float64}), Dropout({.rate = 0.5}),
                   Sequential{Activation("tanh"), LayerNormalization()}, StepCounter()};
  EXPECT_TRUE(has_values(model(padded_ids(), {.training = true}), {2, 1}));
  EXPECT_FALSE(mask_of(model(padded_ids())).defined());

  const Function compiled([&](const Nest& ids) { return model(ids); },
                          {.input_signature = {{TensorSpec{{kUnknown, kUnknown}, int32}}}});
  EXPECT_TRUE(has_values(compiled(padded_ids()), {2, 1}));
  EXPECT_TRUE(has_values(compiled(constant({0, 1, 1, 0, 1}, {1, 5})), {3}));
}

TEST(Masks, GiveWayToOneThatTheCallerPasses) {
  const Tensor x = with_mask(ones({1, 3, 2}), constant({true, false, false}, {1, 3}));
  const CallArguments given{.named = {{"mask", constant({true, true, false}, {1, 3})}}};
  StepCounter counter;
  Sequential model{Dense({.units = 1}), StepCounter()};
  EXPECT_TRUE(has_values(counter(x), {1}));
  EXPECT_TRUE(has_values(counter(x, given), {2}));
  EXPECT_TRUE(has_values(model(x, given), {2}));
  EXPECT_TRUE(has_values(counter(x * 1), {3}));
  EXPECT_TRUE(throws<ValueError>([&] { Dense({.units = 1})(x, given); }, {"mask"}));
}

TEST(Masks, CrossTheEdgesOfCompiledFunctions) {
  Masking masking({.mask_value = -1});
  StepCounter counter;
  const Function mark([&](const Nest& x) { return masking(x); });
  const Function count([&](const Nest& x) { return counter(x); },
                       {.input_signature = {{TensorSpec{{kUnknown, kUnknown, 2}}}}});
  const Tensor x = constant({-1.0F, -1.0F, -1.0F, 2.0F, 0.0F, 0.0F}, {1, 3, 2});
  const Tensor marked = mark(x);
  EXPECT_TRUE(has_values(marked, {0, 0, -1, 2, 0, 0}));
  EXPECT_TRUE(has_values(mask_of(marked), {0, 1, 1}));
  EXPECT_TRUE(has_values(count(marked), {2}));
  EXPECT_TRUE(has_values(count(x), {3}));
}

TEST(Masks, AreReportedOnceWhenALayerDropsThem) {
  const CapturedWarnings warnings;
  Flatten flatten;
  const Tensor x = Masking()(ones({1, 3, 2}));
  EXPECT_FALSE(mask_of(flatten(x)).defined());
  flatten(x);
  ASSERT_EQ(warnings.messages().size(), 1);
  EXPECT_TRUE(has_words(warnings.messages()[0], {"flatten", "mask"}));
}

TEST(Embedding, LooksUpRowsAndNamesABadId) {
  Embedding embedding({.input_dim = 3, .output_dim = 2});
  embedding.build({kUnknown});
  embedding.set_weights({reshape(range(6, float32), {3, 2})});
  EXPECT_TRUE(has_values(embedding(constant({2, 0})), {4, 5, 0, 1}));
  EXPECT_TRUE(has_values(embedding(constant({1.0F})), {2, 3}));
  EXPECT_FALSE(mask_of(embedding(constant({0}))).defined());
  EXPECT_TRUE(has_values(embedding_lookup(embedding.embeddings(), constant({0, 2}), 2.0),
                         {0, 1, 8 / std::sqrt(41.0), 10 / std::sqrt(41.0)}));

  const Function compiled([&](const Nest& ids) { return embedding(ids); });
  EXPECT_TRUE(throws<IndexError>([&] { embedding(constant({-1})); }, {"embedding", "-1", "3"}));
  EXPECT_TRUE(throws<IndexError>([&] { compiled(constant({0, 7})); }, {"embedding", "7", "3"}));
  EXPECT_TRUE(throws<ValueError>([] { Embedding({.input_dim = 3}); }, {"output_dim"}));
}

/// The table after two steps that look rows up, or that multiply by one-hot rows.
template <class Rule>
Tensor trained_table(Rule optimizer, bool looks_up, bool is_compiled) {
  Embedding embedding({.input_dim = 5,
                       .output_dim = 2,
                       .embeddings_initializer = initializers::random_normal(0, 1, 1)});
  embedding.build({kUnknown});
  const auto step = [&](const Nest& ids) {
    GradientTape tape;
    const Tensor rows =
        looks_up ? embedding(ids.tensor()) : matmul(one_hot(ids, 5), embedding.embeddings());
    const Tensor gradient = tape.gradient(reduce_sum(square(rows)), embedding.weights())[0];
    EXPECT_EQ(gradient.sparse_rows().has_value(), looks_up);
    optimizer.apply_gradients({gradient}, embedding.weights());
    return Nest();
  };
  const Function compiled(step);
  for (const Tensor& ids : {constant({1, 3, 1}), constant({0, 3, 3})}) {
    is_compiled ? compiled(ids) : step(ids);
  }
  return embedding.embeddings();
}

TEST(Embedding, TrainsAsADenseTableWould) {
  const auto check = [](const auto& make) {
    const Tensor dense = trained_table(make(), false, false);
    EXPECT_TRUE(is_close(trained_table(make(), true, false), dense));
    EXPECT_TRUE(is_close(trained_table(make(), true, true), dense));
  };
  check([] { return SGD({.learning_rate = 0.1, .global_clipnorm = 1.0}); });
  check([] { return SGD({.learning_rate = 0.1, .momentum = 0.9}); });
  check([] { return Adam({.learning_rate = 0.1}); });
}

TEST(LayerNormalization, MatchesItsDefinition) {
  LayerNormalization norm({.epsilon = 3});
  const Tensor x = constant({1.0F, 3.0F, 1e6F + 2, 1e6F}, {2, 2});
  EXPECT_TRUE(has_values(norm(x), {-0.5, 0.5, 0.5, -0.5}));
  norm.set_weights({constant({2.0F, 4.0F}), constant({10.0F, 20.0F})});
  EXPECT_TRUE(has_values(norm(x), {9, 22, 11, 18}));
  EXPECT_TRUE(throws<ShapeError>([&] { norm(ones({2, 1})); }, {"[2]", "[2, 1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { LayerNormalization({.axis = 2})(x); }, {"axis"}));
}

TEST(LayerNormalization, TakesAxesThatAreApart) {
  LayerNormalization norm({.axis = {-1, 1}, .epsilon = 0, .center = false});
  const Function compiled([&](const Nest& x) { return norm(x); },
                          {.input_signature = {{TensorSpec{{kUnknown, 2, kUnknown, 1}}}}});
  const Tensor x = constant({0.0F, 9.0F, 4.0F, 5.0F}, {1, 2, 2, 1});
  EXPECT_TRUE(has_values(compiled(x), {-1, 1, 1, -1}));
  norm.set_weights({constant({2.0F, 3.0F}, {2, 1})});
  EXPECT_TRUE(has_values(compiled(x), {-2, 2, 3, -3}));
}

TEST(MaskedSoftmax, GivesExactZerosAndFiniteGradients) {
  const Tensor scores = constant({0.0F, kNan, std::log(3.0F), 1.0F, kInfinity, 2.0F}, {2, 3});
  GradientTape tape;
  tape.watch(scores);
  const Tensor weights = masked_softmax(scores, constant({1, 0, 1, 0, 0, 0}, {2, 3}));
  EXPECT_TRUE(has_values(weights, {0.25, 0, 0.75, 0, 0, 0}));
  EXPECT_EQ(count_nonzero(weights).item<int>(), 2);
  EXPECT_TRUE(has_values(tape.gradient(reduce_sum(weights * range(3, float32)), scores),
                         {-0.375, 0, 0.375, 0, 0, 0}));
  EXPECT_TRUE(throws<ShapeError>([] { masked_softmax(ones({1, 3}), ones({2, 3})); }, {"mask"}));
}

MultiHeadAttention two_heads() {
  return MultiHeadAttention({.num_heads = 2,
                             .key_dim = 3,
                             .value_dim = 2,
                             .dropout = 0.5,
                             .kernel_initializer = initializers::random_normal(0, 0.5, 1),
                             .bias_initializer = initializers::random_normal(0, 0.5, 2)});
}

TEST(MultiHeadAttention, IsTheSumOfItsHeads) {
  MultiHeadAttention attention = two_heads();
  const Tensor query = seeded_values({2, 3, 4}, 3);
  const Tensor value = seeded_values({2, 5, 6}, 4);
  const Tensor key = seeded_values({2, 5, 7}, 5);
  const auto [output, scores] = attention.with_scores(query, value, {.key = key});

  const Tensors w = attention.get_weights();
  Tensor expected = w[7];
  for (int head = 0; head < 2; ++head) {
    const auto project = [&](const Tensor& x, int i) {
      return matmul(x, w[i][{Slice{}, head}]) + w[i + 1][head];
    };
    const Tensor weights =
        softmax(matmul(project(query, 0), project(key, 2), {.transpose_b = true}) / std::sqrt(3.0));
    EXPECT_TRUE(is_close(scores[{Slice{}, head}], weights, 1e-5));
    expected += matmul(matmul(weights, project(value, 4)), w[6][head]);
  }
  EXPECT_TRUE(is_close(output, expected, 1e-5));
  EXPECT_FALSE(is_close(attention(query, value, {.key = key, .training = true}), expected, 1e-2));
}

TEST(MultiHeadAttention, IgnoresPaddingWhateverItHolds) {
  MultiHeadAttention attention = two_heads();
  const Tensor x = seeded_values({1, 2, 4}, 3);
  const Tensor padded = with_mask(concat({x, fill({1, 2, 4}, kNan)}, 1),
                                  constant({true, true, false, false}, {1, 4}));
  const Tensor expected = concat({attention(x, x), zeros({1, 2, 4})}, 1);
  GradientTape tape;
  const auto [output, scores] = attention.with_scores(padded, padded);
  EXPECT_TRUE(is_close(output, expected));
  EXPECT_TRUE(has_values(mask_of(output), {1, 1, 0, 0}));
  EXPECT_EQ(count_nonzero(scores).item<int>(), 2 * 2 * 2);
  for (const Tensor& gradient : tape.gradient(reduce_sum(output), attention.weights())) {
    EXPECT_TRUE(reduce_all(is_finite(gradient)).item<bool>());
  }
}

TEST(MultiHeadAttention, SeesNoFutureUnderACausalMask) {
  MultiHeadAttention attention = two_heads();
  const Function compiled(
      [&](const Nest& x) { return attention(x.tensor(), x.tensor(), {.use_causal_mask = true}); },
      {.input_signature = {{TensorSpec{{kUnknown, kUnknown, 4}}}}});
  const Tensor x = seeded_values({2, 3, 4}, 3);
  const Tensor output = compiled(x);
  for (int step = 0; step < 3; ++step) {
    const Tensor past = x[{Slice{}, Slice{.stop = step + 1}}];
    EXPECT_TRUE(is_close(output[{Slice{}, step}], attention(past)[{Slice{}, step}], 1e-5));
  }
}

TEST(MultiHeadAttention, GivesZeroForARowThatIsFullyMasked) {
  MultiHeadAttention attention = two_heads();
  const Tensor x = seeded_values({1, 2, 4}, 3);
  const Tensor output = attention(x, x, {.attention_mask = constant({0, 0, 1, 1}, {2, 2})});
  EXPECT_TRUE(has_values(output[{0, 0}], {0, 0, 0, 0}, 0));
  EXPECT_TRUE(is_close(output[{0, 1}], attention(x)[{0, 1}]));
}

TEST(MultiHeadAttention, BuildsFromShapesAndNamesWhatDoesNotFit) {
  MultiHeadAttention attention({.num_heads = 2, .key_dim = 3, .output_shape = {5, 7}});
  attention.build(InputSpecs::of(Tensors{ones({1, 2, 4}), ones({1, 3, 6})}));
  EXPECT_EQ(attention.key_dense().kernel().shape(), Shape({6, 2, 3}));
  const Tensor query = ones({1, 2, 4});
  const Tensor value = ones({1, 3, 6});
  EXPECT_EQ(attention(query, value).shape(), Shape({1, 2, 5, 7}));
  EXPECT_TRUE(throws<ShapeError>([&] { attention(query, value, {.value_mask = ones({1, 2})}); },
                                 {"value_mask", "[1, 2]", "[1, 3, 6]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { attention(query, value, {.attention_mask = ones({3, 2})}); },
                                 {"attention_mask", "[3, 2]", "[1, 2, 2, 3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { attention(query, value, {.key = ones({1, 1, 6})}); },
                                 {"key", "length"}));
  EXPECT_TRUE(throws<ValueError>([] { MultiHeadAttention({.num_heads = 2}); }, {"key_dim"}));
}

}  // namespace
}  // namespace tideflow::testing
