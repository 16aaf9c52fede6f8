#pragma once

#include <cstdint>

#include "tideflow/seq2seq/decoder.h"

namespace tideflow::seq2seq {

/// Describes one search, which keeps the `beam_width` best sequences of each row at each step.
struct BeamSearchDecoder {
  Ref<Cell> cell;
  Embedder embedding;
  /// Integers [batch].
  Tensor start_tokens;
  /// A scalar within the vocabulary.
  Tensor end_token;
  /// With one row for each start token: the search tiles it, and the beams share any attention
  /// memory. By default the cell's.
  Nest initial_state{};
  /// At least 1.
  std::int64_t beam_width = 0;
  /// Maps the cell's output to logits [rows, vocabulary].
  Ref<Layer> output_layer{};
  /// A sequence's score is its log probability divided by ((5 + length) / 6) to this power, so a
  /// positive weight favours longer ones.
  double length_penalty_weight = 0;
};

/// Each row's beams are in order of score, best first. If there are fewer possible sequences than
/// beams, the spare ones have length 0 and score minus infinity.
struct Beams {
  /// int32[batch, steps, beam]. A sequence is padded with end tokens.
  Tensor predicted_ids;
  /// Both [batch, beam].
  Tensor scores;
  Tensor log_probs;
  /// As in `Decoded`, but [batch, steps, beam, memory time].
  Nest alignments;
  /// After the last step, with batch * beam rows.
  Nest state;
  /// int32[batch, beam], counting the end token if it was reached.
  Tensor lengths;
};

/// Searches until every beam has ended, or for `maximum_iterations` steps.
Beams dynamic_decode(const BeamSearchDecoder& decoder, const DecodeOptions& options = {});

/// Repeats each row of each tensor: rows (a, b) twice are (a, a, b, b).
Nest tile_batch(const Nest& rows, const Dim& multiplier);

/// Follows each beam of the last step back through its parents, and returns its tokens. The ids,
/// the parents and the result are integers [time, batch, beam]. Row b has `max_sequence_lengths[b]`
/// steps. Past those, and past a sequence's first `end_token`, the result is that token. Throws
/// IndexError if a parent that it follows is not a beam.
Tensor gather_tree(const Tensor& step_ids, const Tensor& parent_ids,
                   const Tensor& max_sequence_lengths, const Tensor& end_token);

}  // namespace tideflow::seq2seq
