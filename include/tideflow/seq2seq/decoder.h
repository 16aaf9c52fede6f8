#pragma once

#include <optional>

#include "tideflow/nn/cell.h"
#include "tideflow/seq2seq/helpers.h"

namespace tideflow::seq2seq {

/// Describes one decoding. The weights stay with the cell and the output layer.
struct BasicDecoder {
  Ref<Cell> cell;
  Ref<Helper> helper;
  /// By default the cell's.
  Nest initial_state{};
  /// Maps the cell's output to logits. Without it, that output must be one tensor.
  Ref<Layer> output_layer{};
};

struct DecodeOptions {
  /// The most steps to take. Without it, a model that never gives its end token never stops.
  std::optional<Dim> maximum_iterations{};
  /// Whether a row that has finished keeps its state, and has zeros for its later outputs.
  /// Otherwise its cell runs on while others have steps to take.
  bool impute_finished = true;
  /// Whether the results are [steps, batch, ...].
  bool output_time_major = false;
  /// For the cell and the layers. By default it is inherited from the layer that decodes.
  std::optional<bool> training{};
};

struct Decoded {
  /// [batch, steps, ...]: the logits.
  Tensor rnn_output;
  /// [batch, steps]: what the helper sampled.
  Tensor sample_id;
  /// [batch, steps, memory time] if the cell is or holds an `AttentionWrapper`. A list if it holds
  /// several, inner ones first, and None if it holds none.
  Nest alignments;
  /// After the last step.
  Nest state;
  /// int32[batch]: how many steps each row took, counting the one that gave its end token.
  Tensor lengths;
};

/// Steps the cell, in one differentiable loop, until all rows have finished. With a
/// `TrainingHelper` there is a step for each input, so the logits always match the labels.
///
///     tf::Tensor logits = dynamic_decode(BasicDecoder{cell, TrainingHelper(inputs), state, head})
///                             .rnn_output;
Decoded dynamic_decode(const BasicDecoder& decoder, const DecodeOptions& options = {});

}  // namespace tideflow::seq2seq
