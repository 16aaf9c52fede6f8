#include <algorithm>
#include <cmath>

#include "seq2seq/support.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/nn/rnn.h"
#include "tideflow/nn/stock_cells.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/sorting.h"
#include "tideflow/seq2seq/attention_wrapper.h"
#include "tideflow/seq2seq/beam_search.h"
#include "tideflow/seq2seq/loss.h"

namespace tideflow::seq2seq {
namespace {

using namespace tideflow::testing;

constexpr int kEnd = 0;
constexpr int kStart = 1;

/// Gives its input as the logits, and counts its steps.
struct Echo : Cell {
  Nest initial_state(const Dim& batch, DType) override { return zeros({batch}, int32); }
  CellResult step(const Nest& x, const Nest& count, const CallArguments&) override {
    return {x, count.tensor() + 1};
  }
};

/// As the embedding of `Echo`, it makes token n be followed by n - 1.
Tensor countdown() { return one_hot(constant({0, 0, 1, 2, 3}), 5); }

/// A small model with random weights and three tokens.
struct Speaker {
  RandomScope seeded{RandomStream(4)};
  Variable table{noise({3, 2}, 1, float64) * 2};
  Dense head{{.units = 3, .kernel_initializer = initializers::random_normal(0, 1.5)}};
  AttentionWrapper cell{
      LSTMCell({.units = 3}), BahdanauAttention({.units = 2}), {.attention_layer_size = 3}};

  /// `in` starts with the memory and its lengths.
  Nest state(const Tensors& in) { return cell.initial_state_for(in[0], {.lengths = in[1]}); }
  static Tensor starts(const Tensors& in) { return fill({dim(in[0], 0)}, kStart); }

  Decoded forced(const Tensors& in, const Tensor& tokens, const Tensor& lengths) {
    const Tensor shifted = concat({expand_dims(starts(in), 1), tokens[{Slice{}, Slice{0, -1}}]}, 1);
    return dynamic_decode(
        {cell, TrainingHelper(gather(table, shifted), {lengths}), state(in), head});
  }
  Decoded greedy(const Tensors& in) {
    return dynamic_decode({cell, GreedyEmbeddingHelper(table, starts(in), kEnd), state(in), head},
                          {.maximum_iterations = 4});
  }
  Beams search(const Tensors& in, int width, double penalty, int steps) {
    return dynamic_decode({cell, table, starts(in), kEnd, state(in), width, head, penalty},
                          {.maximum_iterations = steps});
  }
};

Tensors some_memory() { return {noise({3, 3, 2}, 2, float64) * 2, constant({3, 1, 2})}; }

TEST(Decoder, StopsEachRowAtItsEndToken) {
  const auto decode = [](const Tensor& starts, const DecodeOptions& options) {
    return in_every_mode(
        [&](const Tensors& in) -> Tensors {
          const Decoded out =
              dynamic_decode({Echo(), GreedyEmbeddingHelper(countdown(), in[0], 1)}, options);
          return {out.sample_id, out.lengths, out.state, reduce_sum(out.rnn_output, -1)};
        },
        {starts});
  };
  const Tensors early = decode(constant({4, 2}), {});
  EXPECT_TRUE(is_close(early[0], constant({3, 2, 1, 1, 0, 0}, {2, 3})));
  EXPECT_TRUE(has_values(early[1], {3, 1}));
  EXPECT_TRUE(has_values(early[2], {3, 1}));
  EXPECT_TRUE(has_values(early[3], {1, 1, 1, 1, 0, 0}));

  const Tensors cut =
      decode(constant({4, 2}),
             {.maximum_iterations = 2, .impute_finished = false, .output_time_major = true});
  EXPECT_TRUE(is_close(cut[0], constant({3, 1, 2, 0}, {2, 2})));
  EXPECT_TRUE(has_values(cut[1], {2, 1}));
  EXPECT_TRUE(has_values(cut[2], {2, 2}));
  EXPECT_TRUE(has_values(cut[3], {1, 1, 1, 1}));

  EXPECT_EQ(decode(constant({4}), {.maximum_iterations = 0})[0].shape(), Shape({1, 0}));
}

TEST(Decoder, TeacherForcingTakesAStepForEachInput) {
  const Tensors results = in_every_mode(
      [](const Tensors& in) -> Tensors {
        const Decoded out = dynamic_decode({Echo(), TrainingHelper(in[0], {in[1]})});
        const Decoded cut = dynamic_decode({Echo(), TrainingHelper(in[0], {.time_major = true})},
                                           {.maximum_iterations = 1});
        return {out.rnn_output, out.lengths, out.state, cut.rnn_output};
      },
      {constant<float>({1, 2, 3, 4, 5, 6}, {2, 3, 1}), constant({2, 0})});
  EXPECT_TRUE(is_close(results[0], constant<float>({1, 2, 0, 0, 0, 0}, {2, 3, 1})));
  EXPECT_TRUE(has_values(results[1], {2, 0}));
  EXPECT_TRUE(has_values(results[2], {2, 0}));
  EXPECT_TRUE(is_close(results[3], constant<float>({1, 2, 3}, {3, 1, 1})));
}

TEST(Decoder, SamplesAtTheGivenTemperature) {
  const Tensor table = log(constant<float>({1, 9, 0, 1, 9, 0}, {2, 3}));
  const auto ones_drawn = [&](double temperature) {
    return in_every_mode(
        [&](const Tensors& in) -> Tensors {
          random::set_seed(1);
          const Tensor ids =
              dynamic_decode({Echo(), SampleEmbeddingHelper(table, in[0], 2, {temperature, 7})},
                             {.maximum_iterations = 2})
                  .sample_id;
          return {reduce_mean(cast(ids, float32)), reduce_mean(cast(reduce_prod(ids, 1), float32))};
        },
        {zeros({1000}, int32)});
  };
  EXPECT_TRUE(has_values(ones_drawn(1)[0], {0.9}, 0.03));
  const Tensors warm = ones_drawn(2);
  EXPECT_TRUE(has_values(warm[0], {0.75}, 0.03));
  EXPECT_TRUE(has_values(warm[1], {0.75 * 0.75}, 0.05));
}

TEST(Decoder, TakesAHelperOfTheUsers) {
  struct Contrary : GreedyEmbeddingHelper {
    using GreedyEmbeddingHelper::GreedyEmbeddingHelper;
    Tensor sample(const Tensor& time, const Tensor& logits, const Nest& state) override {
      return GreedyEmbeddingHelper::sample(time, logits, state) - time;
    }
  };
  const Decoded out =
      dynamic_decode({Echo(), Contrary(countdown(), constant({4}), 1)}, {.maximum_iterations = 9});
  EXPECT_TRUE(has_values(out.sample_id, {3, 1}));
}

TEST(Decoder, MorePaddingChangesNeitherLossNorTokens) {
  Speaker model;
  const auto run = [&](const Tensors& in) -> Tensors {
    const Tensor logits = model.forced(in, in[2], in[3]).rnn_output;
    return {sequence_loss(logits, in[2], sequence_mask(in[3], dim(in[2], 1))),
            model.greedy(in).sample_id, model.search(in, 2, 0, 3).predicted_ids};
  };
  Tensors in = some_memory();
  in.insert(in.end(), {constant({2, 0, 0, 0, 1, 2}, {3, 2}), constant({2, 1, 2})});
  const Tensors tight = run(in);
  in[0] = pad(in[0], {{}, {0, 2}, {}}, {.constant_values = kNan});
  in[2] = pad(in[2], {{}, {0, 1}}, {.constant_values = 2});
  const Tensors padded = in_every_mode(run, in);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(is_close(padded[i], tight[i], 1e-12));
}

TEST(Decoder, GradientsMatchFiniteDifferences) {
  Speaker model;
  const Tensor tokens = constant({2, 0, 0, 0, 1, 2}, {3, 2});
  const Tensors memory = some_memory();
  const auto loss = [&](const Tensors& in) {
    return sequence_loss(model.forced(in, tokens, constant({2, 1, 2})).rnn_output, tokens) +
           reduce_sum(model.greedy(in).rnn_output);
  };
  const Tensor gradient = in_every_mode(
      [&](const Tensors& in) -> Tensors {
        GradientTape tape;
        tape.watch(in[0]);
        return {tape.gradient(loss(in), in[0])};
      },
      memory)[0];
  const Tensor nudge = noise({3, 3, 2}, 3, float64) * 1e-6;
  const Tensor change = loss({memory[0] + nudge, memory[1]}) - loss({memory[0] - nudge, memory[1]});
  EXPECT_TRUE(is_close(reduce_sum(gradient * nudge) * 2e6, change * 1e6, 1e-6));
}

TEST(Decoder, FindsAttentionInsideOtherCells) {
  AttentionWrapper lower(GRUCell({.units = 2}), LuongAttention({.units = 2}));
  GRUCell upper({.units = 3});
  StackedRNNCells stack({lower, upper});
  DropoutWrapper cell(stack, {.input_dropout = 0.5});
  const Tensor table = noise({3, 2}, 1);
  const Tensors results = in_every_mode(
      [&](const Tensors& in) -> Tensors {
        const Dim batch = dim(in[0], 0);
        const Nest state = Nest::list({lower.initial_state_for(in[0], {.lengths = in[1]}),
                                       upper.initial_state(batch, float32)});
        const Beams beams = dynamic_decode({cell, table, fill({batch}, kStart), kEnd, state, 2},
                                           {.maximum_iterations = 2});
        return {beams.alignments.tensor()[{Slice{}, 0}]};
      },
      {noise({1, 2, 3}, 2), constant({1})});
  EXPECT_TRUE(is_close(results[0], constant<float>({1, 0, 1, 0}, {1, 2, 2})));
}

TEST(Decoder, NamesBadArguments) {
  const Tensor starts = constant({1, 2});
  const auto search = [&](int end, const Nest& state, int width) {
    dynamic_decode({Echo(), countdown(), starts, end, state, width}, {.maximum_iterations = 1});
  };
  EXPECT_TRUE(throws<ValueError>(
      [&] { dynamic_decode({Echo(), GreedyEmbeddingHelper(countdown(), starts, kEnd)}, {-1}); },
      {"maximum_iterations"}));
  EXPECT_TRUE(throws<ShapeError>([&] { GreedyEmbeddingHelper(countdown(), 1, kEnd); },
                                 {"start_tokens", "[batch]"}));
  EXPECT_TRUE(throws<ValueError>([&] { SampleEmbeddingHelper(countdown(), starts, kEnd, {0.0}); },
                                 {"softmax_temperature", "positive"}));
  EXPECT_TRUE(throws<ValueError>([&] { search(kEnd, {}, 0); }, {"beam_width"}));
  EXPECT_TRUE(throws<ValueError>([&] { search(5, {}, 2); }, {"end_token", "5 tokens"}));
  EXPECT_TRUE(throws<ShapeError>([&] { search(kEnd, zeros({4}, int32), 2); },
                                 {"2 start tokens", "4 rows", "Do not tile"}));
  EXPECT_TRUE(throws<ValueError>(
      [&] { dynamic_decode({Echo(), GreedyEmbeddingHelper(countdown(), starts, 5)}); },
      {"end_token", "5 tokens"}));
  EXPECT_TRUE(throws<ValueError>([] { TrainingHelper(zeros({2, 3, 1}), {constant({4, 1})}); },
                                 {"sequence_length", "3"}));
}

TEST(BeamSearch, OfWidthOneIsGreedy) {
  Speaker model;
  const Decoded greedy = model.greedy(some_memory());
  const Beams beams = model.search(some_memory(), 1, 0.7, 4);
  EXPECT_TRUE(is_close(squeeze(beams.predicted_ids, {2}), greedy.sample_id));
  EXPECT_TRUE(is_close(squeeze(beams.lengths, {1}), greedy.lengths));
  EXPECT_TRUE(is_close(squeeze(beams.alignments, {2}), greedy.alignments));
  EXPECT_TRUE(is_close(beams.state.at("attention"), greedy.state.at("attention")));
}

TEST(BeamSearch, ThatIsWideEnoughRanksEverySequence) {
  // All sequences of up to three tokens, in which nothing follows the end token.
  const Tensor tokens =
      constant({0, 0, 0, 1, 0, 0, 2, 0, 0, 1, 1, 0, 1, 2, 0, 2, 1, 0, 2, 2, 0, 1, 1,
                1, 1, 1, 2, 1, 2, 1, 1, 2, 2, 2, 1, 1, 2, 1, 2, 2, 2, 1, 2, 2, 2},
               {15, 3});
  const Tensor lengths = minimum(count_nonzero(tokens, 1, false, int32) + 1, 3);
  constexpr double kPenalty = 1.5;
  Speaker model;
  const Tensors memory = some_memory();
  const Tensors found = in_every_mode(
      [&](const Tensors& in) -> Tensors {
        const Beams beams = model.search(in, 16, kPenalty, 3);
        return {beams.scores, beams.lengths, move_axis(beams.predicted_ids, 2, 1),
                move_axis(beams.alignments, 2, 1)};
      },
      memory);

  for (int row = 0; row < 3; ++row) {
    const Tensor copies = fill({15}, row);
    const Decoded all = model.forced({memory[0][copies], memory[1][copies]}, tokens, lengths);
    const Tensor losses =
        sequence_loss(all.rnn_output, tokens, sequence_mask(lengths), {false, false});
    const Tensor scores = -reduce_sum(losses, 1) / pow((cast(lengths, float64) + 5) / 6, kPenalty);
    const Tensor order = argsort(-scores);
    const Tensors expected = {scores, lengths, tokens, all.alignments};
    for (int i = 0; i < 4; ++i) {
      EXPECT_TRUE(is_close(found[i][{row, Slice{0, 15}}], expected[i][order], 1e-10)) << i;
    }
    EXPECT_TRUE(has_values(found[0][{row, 15}], {-kInfinity}));
    EXPECT_TRUE(has_values(found[1][{row, 15}], {0}));
  }
}

TEST(BeamSearch, FindsWhatGreedyMisses) {
  // From token 3, token 1 is likelier than 2, but only 2 is likely to be followed by the end.
  const Tensor table = log(
      constant<float>({1, 0, 0, 0, 0.4, 0.3, 0.3, 0, 0.9, 0.05, 0.05, 0, 0, 0.6, 0.4, 0}, {4, 4}));
  const Beams beams =
      dynamic_decode({Echo(), table, constant({3}), kEnd, {}, 2}, {.maximum_iterations = 9});
  EXPECT_TRUE(is_close(beams.predicted_ids, constant({2, 1, 0, 0}, {1, 2, 2})));
  EXPECT_TRUE(has_values(exp(beams.scores), {0.36, 0.24}));
}

TEST(BeamSearch, GathersTreesAndTilesBatches) {
  const Tensor ids = constant({1, 2, 3, 4, 9, 6, 7, 8, 5}, {3, 1, 3});
  const Tensor parents = constant({0, 0, 0, 0, 1, 1, 2, 1, 0}, {3, 1, 3});
  const auto gathered = [&](int length) {
    return in_every_mode(
        [](const Tensors& in) { return Tensors{gather_tree(in[0], in[1], in[2], 9)}; },
        {ids, parents, constant({length})})[0];
  };
  EXPECT_TRUE(has_values(gathered(3), {2, 2, 1, 6, 9, 4, 7, 9, 5}));
  EXPECT_TRUE(has_values(gathered(2), {1, 2, 2, 4, 9, 6, 9, 9, 9}));
  EXPECT_TRUE(is_close(tile_batch(constant({1, 2}, {2, 1}), 2), constant({1, 1, 2, 2}, {4, 1})));
}

TEST(Seq2Seq, LearnsToReverse) {
  const RandomScope seeded(RandomStream(1));
  Module model;
  auto& embedding = model.add("embedding", Embedding({.input_dim = 4, .output_dim = 4}));
  auto& encoder = model.add("encoder", GRU({.units = 8}, {.return_sequences = true}));
  auto& cell =
      model.add("cell", AttentionWrapper(GRUCell({.units = 8}), LuongAttention({.units = 8}),
                                         {.attention_layer_size = 8}));
  auto& head = model.add("head", Dense({.units = 4}));
  const Tensor source = constant({2, 2, 2, 3, 3, 2, 3, 3}, {4, 2});
  const Tensor target = pad(reverse(source, {1}), {{}, {0, 1}});
  const Tensor shifted = pad(reverse(source, {1}), {{}, {1, 0}}, {.constant_values = kStart});
  const auto encode = [&] { return cell.initial_state_for(encoder(embedding(source))); };

  Adam optimizer({.learning_rate = 0.04});
  const auto train = function([&] {
    GradientTape tape;
    const Decoded out = dynamic_decode({cell, TrainingHelper(embedding(shifted)), encode(), head});
    optimizer.minimize(sequence_loss(out.rnn_output, target), model.trainable_variables(), tape);
  });
  for (int step = 0; step < 60; ++step) train();

  const Beams beams = dynamic_decode({cell, embedding, fill({4}, kStart), kEnd, encode(), 2, head},
                                     {.maximum_iterations = 3});
  EXPECT_TRUE(is_close(beams.predicted_ids[{kEllipsis, 0}], target));
}

}  // namespace
}  // namespace tideflow::seq2seq
