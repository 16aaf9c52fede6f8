#include "tideflow/ops/softmax.h"

#include <cmath>

#include "support/check_op.h"
#include "support/line_references.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

NdArray log_probabilities(const NdArray& logits, std::int64_t axis = -1) {
  return map_lines(logits, axis, logits.shape[axis], [](Line line) {
    double sum = 0;
    for (const double logit : line) sum += std::exp(logit);
    for (double& logit : line) logit -= std::log(sum);
    return line;
  });
}

NdArray probabilities(const NdArray& logits, std::int64_t axis = -1) {
  NdArray result = log_probabilities(logits, axis);
  for (double& value : result.values) value = std::exp(value);
  return result;
}

NdArray sparse_losses(const NdArrays& in) {
  const NdArray logs = log_probabilities(in[1]);
  NdArray losses(in[0].shape);
  for (const Ints& row : indices_of(losses.shape)) {
    Ints index = row;
    index.push_back(static_cast<std::int64_t>(in[0].at(row)));
    losses.at(row) = -logs.at(index);
  }
  return losses;
}

Tensor logits_gradient(const Tensor& labels, const Tensor& logits) {
  GradientTape tape;
  tape.watch(logits);
  return tape.gradient(sparse_cross_entropy(labels, logits), logits);
}

TEST(Softmax, MatchesItsDefinitionAlongAnyAxis) {
  for (const std::int64_t axis : {-1, 0, 1}) {
    check_op(
        {.op = [=](const Tensor& x) { return Tensors{softmax(x, axis), log_softmax(x, axis)}; },
         .reference =
             [=](const NdArray& x) {
               return NdArrays{probabilities(x, axis), log_probabilities(x, axis)};
             },
         .shapes = {{1, 1}, {2, 3, 4}, {3, 67}, {0, 3}, {3, 0}},
         .range = {-5, 5}});
  }
}

TEST(Softmax, IsRightForEveryWidthAndManyRows) {
  std::vector<Shape> shapes = {{1700, 10}, {3, 9001}, {300, 2}};
  for (std::int64_t classes = 1; classes <= 34; ++classes) shapes.push_back({5, classes});
  for (const Shape& shape : shapes) {
    const Tensor x = random_tensor(shape, float32, 3, {-20, 20});
    EXPECT_TRUE(has_values(softmax(x), probabilities(NdArray::of(x)).values));
    EXPECT_TRUE(has_values(log_softmax(x), log_probabilities(NdArray::of(x)).values, 2e-6));
  }
}

TEST(Softmax, HandlesExtremeLogitsAndKeepsNanToItsRow) {
  const Tensor exact = constant<double>({1000, 0, kNan, 1, -kInfinity, -3000, 1, kNan}, {4, 2});
  for (const DType dtype : {float32, float64}) {
    const Tensor x = cast(exact, dtype);
    EXPECT_TRUE(has_values(softmax(x), {1, 0, kNan, kNan, 0, 1, kNan, kNan}, 0));
    EXPECT_TRUE(has_values(log_softmax(x), {0, -1000, kNan, kNan, -kInfinity, 0, kNan, kNan}, 0));
  }
}

TEST(SparseCrossEntropy, MatchesItsDefinition) {
  check_op({.op = sparse_softmax_cross_entropy_with_logits,
            .reference = sparse_losses,
            .inputs = {{scalar(2, int32), {3}},
                       {random_tensor({100}, int64, 1, {0, 10}), {100, 10}},
                       {random_tensor({2, 3}, uint8, 2, {0, 200}), {2, 3, 200}},
                       {zeros({0}, int32), {0, 4}}},
            .range = {-5, 5}});
}

TEST(SparseCrossEntropy, IsRightWhenSplitAmongWorkers) {
  const Tensor labels = random_tensor({901}, int32, 1, {0, 20});
  const Tensor logits = random_tensor({901, 20});
  EXPECT_TRUE(has_values(sparse_cross_entropy(labels, logits),
                         sparse_losses({NdArray::of(labels), NdArray::of(logits)}).values));
  NdArray expected = probabilities(NdArray::of(logits));
  for (std::int64_t row = 0; row < 901; ++row) expected.at({row, labels.values<int>()[row]}) -= 1;
  EXPECT_TRUE(has_values(logits_gradient(labels, logits), expected.values));
}

TEST(CrossEntropy, IsExactForExtremeLogits) {
  const Tensor logits = constant<float>({1000, 0, 1000, 0, 5, -kInfinity}, {3, 2});
  const Tensor labels = constant({0, 1, 0});
  EXPECT_TRUE(has_values(sparse_cross_entropy(labels, logits), {0, 1000, 0}, 0));
  EXPECT_TRUE(has_values(logits_gradient(labels, logits), {0, 0, 1, -1, 0, 0}, 0));

  GradientTape tape;
  tape.watch(logits);
  const Tensor losses = softmax_cross_entropy_with_logits(one_hot(labels, 2), logits);
  EXPECT_TRUE(has_values(losses, {0, 1000, 0}, 0));
  EXPECT_TRUE(has_values(tape.gradient(losses, logits), {0, 0, 1, -1, 0, 0}, 0));

  EXPECT_TRUE(has_values(
      sigmoid_cross_entropy_with_logits(constant<float>({1, 0, 0, 1}),
                                        constant<float>({1000, 1000, -kInfinity, kInfinity})),
      {0, 1000, 0, 0}, 0));
}

TEST(SparseCrossEntropy, RejectsLabelsOutsideTheClasses) {
  const Tensor logits = zeros({2, 10});
  const auto loss = function(
      [](const Tensor& labels, const Tensor& x) { return sparse_cross_entropy(labels, x); });
  const auto only_gradient = function(logits_gradient);
  EXPECT_TRUE(throws<IndexError>([&] { sparse_cross_entropy(constant({3, -1}), logits); },
                                 {"cross_entropy", "label -1", "[0, 10)"}));
  EXPECT_TRUE(
      throws<IndexError>([&] { loss(constant({10, 0}), logits); }, {"label 10", "[0, 10)"}));
  EXPECT_TRUE(throws<IndexError>([&] { only_gradient(constant({0, 17}), logits); },
                                 {"label 17", "[0, 10)"}));
  EXPECT_TRUE(throws<IndexError>([] { sparse_cross_entropy(constant({0}), zeros({1, 0})); },
                                 {"label 0", "[0, 0)"}));
}

TEST(SoftmaxCrossEntropy, MatchesItsDefinition) {
  for (const std::int64_t axis : {-1, 0}) {
    check_op(
        {.op = [=](const Tensor& labels,
                   const Tensor& x) { return softmax_cross_entropy_with_logits(labels, x, axis); },
         .reference =
             [=](const NdArrays& in) {
               NdArray terms = log_probabilities(in[1], axis);
               for (const Ints& i : indices_of(terms.shape)) terms.at(i) *= in[0].broadcast_at(i);
               return reduce_lines(terms, {axis}, false, [](const Line& line) {
                 double loss = 0;
                 for (const double term : line) loss -= term;
                 return loss;
               });
             },
         .inputs = {{Input({4, 19}).in(0, 1), {4, 19}},
                    {Input::of({0, 1, 0}, {3}), {2, 3}},
                    {constant({1, 0, 0, 1}, {2, 2}), {2, 2}}}});
  }
}

TEST(SigmoidCrossEntropy, MatchesItsDefinition) {
  check_op({.op = sigmoid_cross_entropy_with_logits,
            .reference =
                [](double label, double logit) {
                  const double p = 1 / (1 + std::exp(-logit));
                  return -label * std::log(p) - (1 - label) * std::log(1 - p);
                },
            .shapes = {{}, {0}},
            .inputs = {{Input({3, 23}).in(0, 1), {3, 23}},
                       {Input::of({0, 1, 1}, {3}), Input::of({0, 0, 3}, {3})}},
            .range = {-6, 6}});
}

TEST(CrossEntropy, NeverBroadcastsLabelsAgainstAColumn) {
  EXPECT_TRUE(throws<ShapeError>([] { sparse_cross_entropy(zeros({4, 1}, int32), zeros({4, 3})); },
                                 {"int32[4, 1]", "float32[4, 3]"}));
  EXPECT_TRUE(
      throws<ShapeError>([] { sigmoid_cross_entropy_with_logits(zeros({4}), zeros({4, 1})); },
                         {"sigmoid_cross_entropy", "float32[4]", "float32[4, 1]"}));
  const auto compiled = function(sigmoid_cross_entropy_with_logits,
                                 {.input_signature = {{{{kUnknown}}, {{kUnknown}}}}});
  EXPECT_THROW(compiled(zeros({1}), zeros({4})), ShapeError);
}

TEST(Softmax, NamesWhatIsWrong) {
  EXPECT_TRUE(throws<DTypeError>([] { softmax(constant({1, 2})); }, {"softmax", "int32[2]"}));
  EXPECT_TRUE(throws<ShapeError>([] { log_softmax(zeros({2}), 1); }, {"log_softmax", "axis 1"}));
  EXPECT_THROW(softmax(zeros({})), ShapeError);
  EXPECT_TRUE(throws<DTypeError>([] { sparse_cross_entropy(zeros({2}), zeros({2, 3})); },
                                 {"labels", "float32[2]"}));
}

}  // namespace
}  // namespace tideflow::testing
