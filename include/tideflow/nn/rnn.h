// Running a cell over a sequence.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tideflow/nn/cell.h"
#include "tideflow/nn/stock_cells.h"

namespace tideflow {

struct RNNOptions {
  /// Gives the outputs of all steps, as [batch, time, ...], and not only the last one.
  bool return_sequences = false;
  /// The layer returns [output, the items of the last state...].
  bool return_state = false;
  /// Starts at the last step. As in Keras, the outputs then come in that order too.
  bool go_backwards = false;
  /// Each call starts from the state that the call before ended in. The batch size is then fixed.
  bool stateful = false;
  /// Traces the cell once for each step, whose number must be known. A loop is usually faster.
  bool unroll = false;
  /// A masked step outputs zeros. Otherwise it repeats the output before it, if there is one.
  bool zero_output_for_mask = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

struct SequenceArguments {
  /// By default the cell's, or the kept one if the layer is stateful.
  Nest initial_state{};
  /// bool[batch, time]. A step where it is false leaves that row's state as it was.
  Tensor mask{};
  std::optional<bool> training{};
};

/// Runs a cell over any nest of [batch, time, ...] tensors. The cell's key is "cell".
///
/// As a layer it takes the named arguments "initial_state" and "mask"; the mask may also come with
/// its input, as from an `Embedding`.
class RNN : public Layer {
 public:
  /// A temporary cell moves in, and any other is shared.
  explicit RNN(const Ref<Cell>& cell, RNNOptions options = {});

  /// Calls the layer, and gives its output and its last state, whatever `return_state` says.
  CellResult run(const Nest& sequences, const SequenceArguments& arguments = {});

  Cell& cell() const { return cell_; }
  const RNNOptions& options() const { return options_; }
  /// Functions that were already traced do not notice these.
  void set_go_backwards(bool go_backwards) { options_.go_backwards = go_backwards; }
  void set_zero_output_for_mask(bool is_zero) { options_.zero_output_for_mask = is_zero; }

  /// The state that a stateful layer keeps, flattened; empty until it is built. Checkpoints save it
  /// as "states/0" and so on, but as in Keras it is not among the weights.
  Variables states() const;
  /// Sets that to the cell's initial state.
  void reset_state();

  bool takes_mask() const override { return true; }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "rnn"; }

 private:
  class KeptState;

  Nest first_state(const Dim& batch, const Nest& given);

  RNNOptions options_;
  Cell& cell_;
  /// Null unless the layer is stateful.
  KeptState* kept_ = nullptr;
};

/// The stock cells as layers: `tf::LSTM({.units = 128}, {.return_sequences = true})`.
class SimpleRNN : public RNN {
 public:
  explicit SimpleRNN(const CellOptions& cell, const RNNOptions& options = {})
      : RNN(SimpleRNNCell(cell), options) {}

 protected:
  std::string default_name() const override { return "simple_rnn"; }
};

class LSTM : public RNN {
 public:
  explicit LSTM(const CellOptions& cell, const RNNOptions& options = {})
      : RNN(LSTMCell(cell), options) {}

 protected:
  std::string default_name() const override { return "lstm"; }
};

class GRU : public RNN {
 public:
  explicit GRU(const CellOptions& cell, const RNNOptions& options = {})
      : RNN(GRUCell(cell), options) {}

 protected:
  std::string default_name() const override { return "gru"; }
};

struct FeedBackOptions {
  /// By default the cell's.
  Nest initial_state{};
  /// Makes the next input from an output, such as by sampling a token and embedding it. By default
  /// the output is the input. Either way it has the dtypes and shapes of the first input.
  std::function<Nest(const Nest& output)> next_input{};
  std::optional<bool> training{};
};

/// Takes `steps` steps from `first_input`, and feeds each output back as the next input. Gives the
/// outputs as [steps, batch, ...], and the last state.
CellResult feed_back(Cell& cell, const Nest& first_input, const Dim& steps,
                     const FeedBackOptions& options = {});

}  // namespace tideflow
