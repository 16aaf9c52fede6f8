// What the two decoders share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runtime/thread_state.h"
#include "tideflow/seq2seq/decoder.h"

namespace tideflow::seq2seq {

inline constexpr std::string_view kDecode = "dynamic_decode";

/// Steps a decoder's cell. It keeps the attention memories of the state, so that a loop carries,
/// and a beam search tiles and reorders, only the rest: the "carried" state.
class Stepper {
 public:
  struct Step {
    Tensor logits;
    Nest state;
  };

  /// While it lives, layers inherit `options.training`.
  Stepper(const Ref<Cell>& cell, Ref<Layer> output_layer, const DecodeOptions& options);

  /// What the cell computes in, when it takes such inputs.
  DType dtype_for(const Nest& inputs) const;
  /// The carried part of `given`, or of the cell's initial state if that is None.
  Nest start(const Nest& given, const Dim& batch, DType dtype);
  /// Takes and returns a whole state.
  Step step(const Nest& inputs, const Nest& state) const;

  Nest whole(const Nest& carried) const;
  static Nest carried(const Nest& whole);

 private:
  Ref<Cell> cell_;
  Ref<Layer> output_layer_;
  Override<std::optional<bool>> training_;
  SequenceScope sequence_;
  std::vector<Nest> memories_;
};

/// What `Decoded::alignments` has of this state.
Nest alignments_in(const Nest& state);

/// Throws ValueError if it is known to be negative.
std::optional<Dim> step_limit(const DecodeOptions& options);

/// `x` [steps, ...], with `padding` from each of `lengths` on. They cover its next axes.
Tensor padded_after(const Tensor& x, const Tensor& lengths, const Tensor& padding);

/// `x` [steps, batch, ...] in the layout that `options` ask for.
Tensor laid_out(const Tensor& x, const DecodeOptions& options);

}  // namespace tideflow::seq2seq
