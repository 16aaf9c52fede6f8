#include "tideflow/seq2seq/attention.h"

#include <cmath>

#include "seq2seq/support.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/rnn.h"
#include "tideflow/nn/stock_cells.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"
#include "tideflow/seq2seq/attention_wrapper.h"
#include "tideflow/seq2seq/loss.h"

namespace tideflow::seq2seq {
namespace {

using namespace tideflow::testing;

/// Attends with the query (1, 0) to the memory (1, 0), (0, 1), (2, 2) and one padded position.
void expect_scores(AttentionMechanism& attention, const std::map<std::string, Tensor>& weights,
                   const std::vector<double>& scores) {
  const auto attend = [&](const Tensors& in) -> Tensors {
    const Attended result =
        attention.attend(in[0][{Slice{}, 0}], attention.prepare(in[1], {.lengths = in[2]}));
    return {result.context, result.alignments};
  };
  const Tensors inputs = {constant<float>({1, 0}, {1, 1, 2}),
                          constant<float>({1, 0, 0, 1, 2, 2, kNan, kInfinity}, {1, 4, 2}),
                          constant({3})};
  attend(inputs);
  StateDict state;
  for (const auto& [key, value] : weights) state.emplace(key, value.array());
  attention.set_state(state);

  const double total = std::exp(scores[0]) + std::exp(scores[1]) + std::exp(scores[2]);
  const auto share = [&](int i) { return std::exp(scores[i]) / total; };
  const Tensors results = in_every_mode(attend, inputs);
  EXPECT_TRUE(has_values(results[0], {share(0) + 2 * share(2), share(1) + 2 * share(2)}));
  EXPECT_TRUE(has_values(results[1], {share(0), share(1), share(2), 0}));
  EXPECT_EQ(results[1].to_vector<float>().back(), 0);
}

TEST(LuongAttention, ScoresByDotProducts) {
  const Tensor kernel = constant<float>({1, 5, -1, 7}, {2, 2});
  LuongAttention plain({.units = 2});
  expect_scores(plain, {{"memory_layer/kernel", kernel}}, {1, -1, 0});
  LuongAttention scaled({.units = 2, .scale = true});
  expect_scores(scaled, {{"memory_layer/kernel", kernel}, {"attention_g", 3.0F}}, {3, -3, 0});
}

TEST(BahdanauAttention, ScoresThroughTanh) {
  std::map<std::string, Tensor> weights = {{"memory_layer/kernel", eye(2)},
                                           {"query_layer/kernel", -eye(2)},
                                           {"attention_v", constant<float>({3, 4})}};
  const auto score = [](double x, double y) { return 3 * std::tanh(x) + 4 * std::tanh(y); };
  BahdanauAttention plain({.units = 2});
  expect_scores(plain, weights, {score(0, 0), score(-1, 1), score(1, 2)});

  weights.insert({{"attention_g", 2.5F}, {"attention_b", constant<float>({0, -1})}});
  BahdanauAttention normalized({.units = 2, .normalize = true});
  expect_scores(normalized, weights, {score(0, -1) / 2, score(-1, 0) / 2, score(1, 1) / 2});
}

TEST(Attention, AFullyMaskedRowGivesZeroAndFiniteGradients) {
  BahdanauAttention attention({.units = 3});
  const Tensors results = in_every_mode(
      [&](const Tensors& in) -> Tensors {
        GradientTape tape;
        tape.watch(in[0]);
        const Attended result =
            attention.attend(in[0][{Slice{}, 0}], attention.prepare(in[0], {.mask = in[1]}));
        const Tensor gradient = tape.gradient(reduce_sum(result.context), in[0]);
        return {result.context[0], result.alignments, gradient[0], reduce_all(is_finite(gradient))};
      },
      {noise({2, 2, 2}, 1), constant({false, false, false, true}, {2, 2})});
  EXPECT_TRUE(has_values(results[0], {0, 0}, 0));
  EXPECT_TRUE(has_values(results[1], {0, 0, 0, 1}, 0));
  EXPECT_TRUE(has_values(results[2], {0, 0, 0, 0}, 0));
  EXPECT_TRUE(results[3].item<bool>());
}

TEST(Attention, UsesTheMaskThatTheMemoryHas) {
  LuongAttention attention({.units = 2});
  const Tensor memory = with_mask(noise({1, 2, 3}, 1), constant({false, true}, {1, 2}));
  EXPECT_TRUE(
      has_values(attention.attend(ones({1, 2}), attention.prepare(memory)).alignments, {0, 1}, 0));
}

TEST(Attention, NamesBadArguments) {
  LuongAttention attention({.units = 2});
  const Tensor memory = zeros({2, 3, 4});
  const auto prepare = [&](const MemoryPadding& padding) { attention.prepare(memory, padding); };
  EXPECT_TRUE(throws<ShapeError>([&] { attention.prepare(zeros({2, 3})); }, {"memory", "depth"}));
  EXPECT_TRUE(throws<ShapeError>([&] { prepare({.lengths = constant({1})}); }, {"lengths", "[2]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { prepare({.mask = ones({2, 3})}); }, {"mask", "bool"}));
  EXPECT_TRUE(throws<ValueError>([&] { prepare({constant({1, 1}), ones({2, 3}, boolean)}); },
                                 {"not both"}));
  const AttentionMemory prepared = attention.prepare(memory);
  EXPECT_TRUE(throws<ShapeError>([&] { attention.attend(zeros({2, 5}), prepared); }, {"units"}));
  EXPECT_TRUE(throws<ShapeError>([&] { attention.attend(zeros({3, 2}), prepared); }, {"3 rows"}));
}

TEST(AttentionWrapper, FeedsEachAttentionToTheNextStep) {
  GRUCell gru({.units = 3});
  LuongAttention luong({.units = 3});
  Dense mix({.units = 4, .activation = tanh});
  AttentionWrapper cell(gru, luong, {.attention_layer = mix, .return_alignments = true});
  RNN rnn(cell, {.return_sequences = true});
  const Tensors inputs = {noise({2, 3, 2}, 1), noise({2, 4, 5}, 2), constant({4, 2})};
  const Tensors results = in_every_mode(
      [&](const Tensors& in) {
        const Nest state = cell.initial_state_for(in[1], {.lengths = in[2]});
        return rnn.run(in[0], {.initial_state = state}).output.flatten();
      },
      inputs);

  const AttentionMemory memory = luong.prepare(inputs[1], {.lengths = inputs[2]});
  Nest state = gru.initial_state(2, float32);
  Tensor attention = zeros({2, 4});
  for (int t = 0; t < 3; ++t) {
    const CellResult step = gru(concat({inputs[0][{Slice{}, t}], attention}, 1), state);
    const Attended attended = luong.attend(step.output, memory);
    attention = mix(concat({step.output, attended.context}, 1));
    state = step.state;
    EXPECT_TRUE(is_close(results[0][{Slice{}, t}], attention, 1e-5));
    EXPECT_TRUE(is_close(results[1][{Slice{}, t}], attended.alignments, 1e-5));
  }
}

TEST(AttentionWrapper, CanLeaveItsCellAlone) {
  GRUCell gru({.units = 3});
  AttentionWrapper cell(gru, BahdanauAttention({.units = 2}),
                        {.input_feeding = false, .output_attention = false});
  const Tensor x = noise({2, 2}, 1);
  const Nest start = Tensors{noise({2, 3}, 2)};
  const CellResult step = cell(x, cell.initial_state_for(ones({2, 4, 5}), {.cell_state = start}));
  EXPECT_TRUE(is_close(step.output, gru(x, start).output));
  EXPECT_TRUE(is_close(AttentionWrapperState::from_nest(step.state).attention, ones({2, 5})));
}

TEST(AttentionWrapper, SaysThatItNeedsAMemory) {
  AttentionWrapper cell(GRUCell({.units = 3}), LuongAttention({.units = 3}));
  EXPECT_TRUE(throws<StateError>([&] { RNN{cell}(zeros({1, 2, 3})); }, {"initial_state_for"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { cell(zeros({1, 3}), zeros({1, 3})); }, {"initial_state_for"}));
}

/// Logits of two classes, whose cross-entropies against class 0 are `losses`.
Tensor logits_with_losses(const Tensor& losses) {
  return stack({zeros_like(losses), log(expm1(losses))}, -1);
}

TEST(SequenceLoss, IgnoresWhateverIsMasked) {
  const auto loss_and_gradient = [](const Tensors& in) -> Tensors {
    GradientTape tape;
    const Tensor logits = logits_with_losses(in[0]);
    tape.watch(logits);
    const Tensor loss = sequence_loss(logits, in[1], in[2]);
    return {loss, tape.gradient(loss, logits)[{0, Slice{2}}]};
  };
  const Tensor losses = constant<float>({2, 4, kNan, kInfinity}, {1, 4});
  const Tensor labels = constant({0, 0, -1, 99}, {1, 4});
  for (const Tensor& targets : {labels, one_hot(labels, 2, {.off_value = 0.0F})}) {
    const Tensors some =
        in_every_mode(loss_and_gradient, {losses, targets, sequence_mask(constant({2}), 4)});
    EXPECT_TRUE(has_values(some[0], {3}));
    EXPECT_TRUE(has_values(some[1], {0, 0, 0, 0}, 0));
    const Tensors none = in_every_mode(loss_and_gradient, {losses, targets, zeros({1, 4})});
    EXPECT_TRUE(has_values(none[0], {0}, 0));
    EXPECT_TRUE(has_values(none[1], {0, 0, 0, 0}, 0));
  }
}

TEST(SequenceLoss, AveragesOverTheChosenAxes) {
  const Tensor logits = logits_with_losses(constant<float>({1, 2, 3, 4, 5, 6}, {2, 3}));
  const Tensor targets = zeros({2, 3}, int64);
  const Tensor weights = constant<float>({1, 3, 0, 1, 0, 0}, {2, 3});
  const auto loss = [&](const SequenceLossOptions& options) {
    return sequence_loss(logits, targets, weights, options);
  };
  EXPECT_TRUE(has_values(loss({}), {11.0 / 5}));
  EXPECT_TRUE(has_values(loss({.average_across_timesteps = false}), {2.5, 2, 0}));
  EXPECT_TRUE(has_values(loss({.average_across_batch = false}), {7.0 / 4, 4}));
  EXPECT_TRUE(has_values(loss({false, false}), {1, 6, 0, 4, 0, 0}));
  EXPECT_TRUE(has_values(loss({false, false, true, true}), {11.0 / 3}));
  EXPECT_TRUE(has_values(loss({false, false, true, false}), {3.5, 4}));
  EXPECT_TRUE(has_values(loss({false, false, false, true}), {2.5, 6, 0}));
  EXPECT_TRUE(throws<ValueError>([&] { loss({.sum_over_batch = true}); }, {"turn off"}));
  EXPECT_TRUE(has_values(sequence_loss(logits, targets), {3.5}));
  EXPECT_TRUE(has_values(sequence_loss(with_mask(logits, weights > 0), targets), {7.0 / 3}));

  const auto doubled = [](const Tensor&, const Tensor& x) { return 2 * reduce_logsumexp(x, 1); };
  EXPECT_TRUE(has_values(loss({.softmax_loss_function = doubled}), {22.0 / 5}));
  EXPECT_TRUE(throws<ShapeError>([&] { sequence_loss(logits, zeros({2, 4}, int32)); },
                                 {"sequence_loss", "targets", "[2, 3]", "[2, 4]"}));
}

}  // namespace
}  // namespace tideflow::seq2seq
