// Running TensorFlow 1's cells over sequences. Each opens a variable scope, of the name that it has
// in TensorFlow unless it is given one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tideflow/compat/rnn_cell.h"
#include "tideflow/control/tensor_array.h"

namespace tideflow::v1::nn {

/// None, a name inside the present scope, or a scope to go back into.
using ScopeChoice = std::variant<std::monostate, std::string, VariableScope>;

struct RnnOptions {
  /// One for each example. Past it the outputs are zero and the state stays.
  Tensor sequence_length{};
  /// By default the cell's zero state, of `dtype` or else of the inputs' dtype.
  Nest initial_state{};
  std::optional<DType> dtype{};
  /// Inputs and outputs are [time, batch, ...], and not [batch, time, ...].
  bool time_major = false;
  ScopeChoice scope{};
};

/// Of `static_rnn` and `rnn_decoder`, the outputs are a list with an item for each step.
struct RnnResult {
  Nest outputs;
  Nest state;
};

/// One loop, whatever the number of steps.
RnnResult dynamic_rnn(rnn_cell::RNNCell& cell, const Nest& inputs, const RnnOptions& options = {});
/// The cell's ops once for each of `inputs`.
RnnResult static_rnn(rnn_cell::RNNCell& cell, const std::vector<Nest>& inputs,
                     const RnnOptions& options = {});

struct BothWays {
  RnnResult forward;
  RnnResult backward;
};
/// `options.initial_state` is the forward one. The backward outputs are in the inputs' order.
BothWays bidirectional_dynamic_rnn(rnn_cell::RNNCell& forward, rnn_cell::RNNCell& backward,
                                   const Nest& inputs, const RnnOptions& options = {},
                                   const Nest& backward_initial_state = {});
BothWays static_bidirectional_rnn(rnn_cell::RNNCell& forward, rnn_cell::RNNCell& backward,
                                  const std::vector<Nest>& inputs, const RnnOptions& options = {},
                                  const Nest& backward_initial_state = {});

/// What the function of `raw_rnn` decides before each step.
struct RawStep {
  /// A bool for each example, or one for all.
  Tensor finished;
  Nest next_input;
  Nest next_state;
  /// At time 0, None for the cell's output size, or else tensors shaped like one example's part.
  Nest emit{};
  /// None leaves it as it is.
  Nest loop_state{};
};
/// At time 0 its other arguments are None.
using RawFunction = std::function<RawStep(const Tensor& time, const Nest& cell_output,
                                          const Nest& cell_state, const Nest& loop_state)>;
struct RawResult {
  /// A `TensorArray` for each tensor that is emitted. Finished examples emit zeros.
  Nest emitted;
  Nest state;
  Nest loop_state;
};
/// Steps until every example has finished.
RawResult raw_rnn(rnn_cell::RNNCell& cell, const RawFunction& loop_fn,
                  const ScopeChoice& scope = {});

/// With `loop_function`, each input after the first is made from the output before it.
RnnResult rnn_decoder(
    const std::vector<Nest>& decoder_inputs, const Nest& initial_state, rnn_cell::RNNCell& cell,
    const std::function<Nest(const Nest& previous, std::int64_t step)>& loop_function = {},
    const ScopeChoice& scope = {});

}  // namespace tideflow::v1::nn
