#include "tideflow/seq2seq/beam_search.h"

#include <cmath>
#include <limits>

#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "seq2seq/checks.h"
#include "seq2seq/stepper.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/ops/sorting.h"

namespace tideflow::seq2seq {
namespace {

constexpr std::string_view kSearch = "BeamSearchDecoder";
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// What the loop carries. All but the state are [batch, beam].
struct Frontier {
  Tensor ids;
  Tensor log_probs;
  Tensor finished;
  Tensor lengths;
  Nest state;

  Nest to_nest() const {
    return Nest::dict({{"ids", ids},
                       {"log_probs", log_probs},
                       {"finished", finished},
                       {"lengths", lengths},
                       {"state", state}});
  }
  static Frontier from_nest(const Nest& nest) {
    return {nest.at("ids"), nest.at("log_probs"), nest.at("finished"), nest.at("lengths"),
            nest.at("state")};
  }
};

/// For `parents` [time, batch, beam], where each beam of a row's last step stood at each time.
Tensor lineage(const Tensor& parents, const Tensor& row_lengths) {
  const Dim time = dim(parents, 0);
  const Tensor last = broadcast_to(range(dim(parents, 2)), {dim(parents, 1), dim(parents, 2)});
  const auto step_back = [&](const Nest& places, const Nest& row) -> Recurred {
    const Tensor is_real = expand_dims(row.at(1).tensor() < row_lengths, -1);
    return {where(is_real, gather(row.at(0), places, {.batch_dims = 1}), places), places};
  };
  return recur(step_back, last, Nest::list({parents, range(time)}), {.reverse = true}).outputs;
}

/// `history` [time, batch, beam, ...], reordered so that each beam follows one sequence.
Tensor along(const Tensor& places, const Tensor& history) {
  return gather(history, places, {.batch_dims = 2});
}

/// Code that was written for TensorFlow tiles the memory and the state.
void refuse_tiled(const Nest& state, const Dim& batch) {
  const Tensors parts = state.flatten();
  if (parts.empty() || parts.front().rank() == 0) return;
  const std::int64_t rows = parts.front().shape()[0];
  if (rows == kUnknown || !batch.is_known() || rows == batch.value()) return;
  fail<ShapeError>(kSearch,
                   "there are {} start tokens, but the initial state has {} rows. Do not tile it "
                   "or the memory: the search does that itself.",
                   batch.value(), rows);
}

class Search {
 public:
  Search(const BeamSearchDecoder& decoder, const DecodeOptions& options)
      : decoder_(decoder),
        options_(options),
        stepper_(decoder.cell, decoder.output_layer, options),
        start_tokens_(checked_start_tokens(kSearch, decoder.start_tokens)),
        end_token_(checked_end_token(kSearch, decoder.end_token)),
        batch_(dim(start_tokens_, 0)),
        width_(decoder.beam_width) {}

  Beams run() {
    const Recurred all =
        recur([&](const Nest& now, const Nest&) { return extend(Frontier::from_nest(now)); },
              first().to_nest(), {}, {.steps = step_limit(options_), .until = [](const Nest& now) {
                                        return reduce_all(now.at("finished"));
                                      }});
    return traced_back(Frontier::from_nest(all.state), all.outputs);
  }

 private:
  /// Only one beam of a row is alive at first, or all would pick the same token.
  Frontier first() {
    const DType dtype = stepper_.dtype_for(decoder_.embedding(start_tokens_));
    refuse_tiled(decoder_.initial_state, batch_);
    const Nest state = stepper_.start(decoder_.initial_state, batch_, dtype);
    const Tensor is_spare = broadcast_to(range(Dim(width_)) > 0, {batch_, width_});
    return {.ids = broadcast_to(expand_dims(start_tokens_, 1), {batch_, width_}),
            .log_probs = where(is_spare, scalar(kImpossible, dtype), 0),
            .finished = is_spare,
            .lengths = zeros({batch_, width_}, int32),
            .state = tile_batch(state, width_)};
  }

  Tensor as_rows(const Tensor& x) const { return reshape(x, {batch_ * width_}); }
  Tensor as_beams(const Tensor& x) const { return reshape(x, {batch_, width_, dim(x, 1)}); }

  Tensor score(const Tensor& log_probs, const Tensor& lengths) const {
    if (decoder_.length_penalty_weight == 0) return log_probs;
    return log_probs /
           pow((cast(lengths, log_probs.dtype()) + 5) / 6, decoder_.length_penalty_weight);
  }

  /// [batch, beam, vocabulary]: the log probability of each beam with each next token. A beam that
  /// has finished goes on only with the end token, at no cost.
  Tensor candidates(const Frontier& now, const Tensor& logits) const {
    const Tensor next = as_beams(log_softmax(cast(logits, now.log_probs.dtype())));
    const Dim vocabulary = dim(next, 2);
    composed(kSearch, [&] { check_end_token(end_token_, vocabulary); });
    const Tensor only_end = one_hot(
        end_token_, vocabulary, {.on_value = 0.0, .off_value = kImpossible, .dtype = next.dtype()});
    return expand_dims(now.log_probs, -1) + where(expand_dims(now.finished, -1), only_end, next);
  }

  Recurred extend(const Frontier& now) const {
    const auto [logits, whole] =
        stepper_.step(decoder_.embedding(as_rows(now.ids)), stepper_.whole(now.state));
    const Tensor totals =
        candidates(now, composed(kSearch, [&] {
                     return with_sizes(logits, {batch_ * width_, -1}, "the logits",
                                       "[batch * beam, vocabulary]");
                   }));
    const Tensor lengths = now.lengths + cast(!now.finished, int32);

    const Dim vocabulary = dim(totals, 2);
    const auto flat = [&](const Tensor& x) { return reshape(x, {batch_, vocabulary * width_}); };
    const Tensor best = top_k(flat(score(totals, expand_dims(lengths, -1))), width_).indices;
    const Tensor parents = floordiv(best, to_tensor(vocabulary));
    const Tensor ids = best % to_tensor(vocabulary);
    const Tensor log_probs = gather(flat(totals), best, {.batch_dims = 1});
    const Tensor is_spare = log_probs == kImpossible;

    Nest state = Stepper::carried(whole);
    if (options_.impute_finished) state = where_rows(as_rows(!now.finished), state, now.state);
    const Tensor parent_rows = as_rows(parents + expand_dims(range(batch_) * width_, 1));
    const Frontier next = {
        .ids = ids,
        .log_probs = log_probs,
        .finished = (ids == end_token_) | is_spare,
        .lengths = where(is_spare, 0, gather(lengths, parents, {.batch_dims = 1})),
        .state = state.map([&](const Tensor& part) { return gather(part, parent_rows); })};
    const Nest alignments =
        alignments_in(next.state).map([&](const Tensor& x) { return as_beams(x); });
    return {next.to_nest(), Nest::list({ids, parents, alignments})};
  }

  Beams traced_back(const Frontier& last, const Nest& history) const {
    const Tensor& parents = history.at(1).tensor();
    const Tensor places = lineage(parents, fill({batch_}, to_tensor(dim(parents, 0))));
    const auto followed = [&](const Tensor& x, const Tensor& padding) {
      return laid_out(padded_after(along(places, x), last.lengths, padding), options_);
    };
    return {.predicted_ids = followed(history.at(0), end_token_),
            .scores = score(last.log_probs, last.lengths),
            .log_probs = last.log_probs,
            .alignments = history.at(2).map([&](const Tensor& x) { return followed(x, 0); }),
            .state = stepper_.whole(last.state),
            .lengths = last.lengths};
  }

  const BeamSearchDecoder& decoder_;
  const DecodeOptions& options_;
  Stepper stepper_;
  Tensor start_tokens_;
  Tensor end_token_;
  Dim batch_;
  std::int64_t width_;
};

}  // namespace

Beams dynamic_decode(const BeamSearchDecoder& decoder, const DecodeOptions& options) {
  require_count(kSearch, "beam_width", decoder.beam_width);
  if (!std::isfinite(decoder.length_penalty_weight)) {
    fail<ValueError>(kSearch, "length_penalty_weight is {}.", decoder.length_penalty_weight);
  }
  return Search(decoder, options).run();
}

Nest tile_batch(const Nest& rows, const Dim& multiplier) {
  return composed("tile_batch", [&] {
    return rows.map([&](const Tensor& x) {
      if (x.rank() == 0) throw ShapeError(fmt::format("{} has no batch axis.", x.spec()));
      return repeat(x, multiplier.tensor(), 0);
    });
  });
}

Tensor gather_tree(const Tensor& step_ids, const Tensor& parent_ids,
                   const Tensor& max_sequence_lengths, const Tensor& end_token) {
  return composed("gather_tree", [&] {
    const Tensor ids = as_int32(step_ids, {-1, -1, -1}, "step_ids", "[time, batch, beam]");
    const Tensor parents = as_int32(parent_ids, dims(ids), "parent_ids", "[time, batch, beam]");
    const Tensor lengths =
        as_int32(max_sequence_lengths, {dim(ids, 1)}, "max_sequence_lengths", "[batch]");
    const Tensor end = checked_end_token("gather_tree", end_token);
    const Tensor tokens = padded_after(along(lineage(parents, lengths), ids), lengths, end);
    const Tensor has_ended = cumsum(cast(tokens == end, int32), 0) > 0;
    return cast(where(has_ended, end, tokens), step_ids.dtype());
  });
}

}  // namespace tideflow::seq2seq
