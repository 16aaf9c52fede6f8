// Running a cell over a sequence.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/nn/cell.h"
#include "tideflow/nn/stock_cells.h"

namespace tideflow {

struct RNNOptions {
  Fields fields();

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
  Regularizer activity_regularizer{};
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
///
/// Losses that the cell adds are summed over the steps, leaving out those that are masked in every
/// row, and become one loss of this layer.
class RNN : public Layer {
 public:
  using Options = WithCell<RNNOptions>;

  /// A temporary cell moves in, and any other is shared.
  explicit RNN(const Ref<Cell>& cell, RNNOptions options = {});
  explicit RNN(const Options& options) : RNN(options.cell, options) {}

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

  Config config() const override;
  bool takes_mask() const override { return true; }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  class KeptState;

  Nest first_state(const Dim& batch, const Nest& given);

  RNNOptions options_;
  Cell& cell_;
  /// Null unless the layer is stateful.
  KeptState* kept_ = nullptr;
};

/// Those of the cell and of the layer, in the order in which Keras's layer of that kind takes them.
Fields stock_rnn_fields(CellKind kind, CellOptions& cell, RNNOptions& layer);

/// The stock cells as layers: `tf::LSTM({.units = 128}, {.return_sequences = true})`.
template <CellKind kKind>
class StockRNN : public RNN {
 public:
  /// All the arguments in one struct, as its config has them.
  struct Options : RNNOptions {
    explicit Options() = default;
    Options(CellOptions cell, const RNNOptions& layer) : RNNOptions(layer), cell(std::move(cell)) {}

    Fields fields() { return stock_rnn_fields(kKind, cell, *this); }
    CellOptions for_cell() const {
      CellOptions typed = cell;
      if (dtype) typed.dtype = dtype;
      return typed;
    }

    CellOptions cell;
  };

  StockCell& cell() const { return static_cast<StockCell&>(RNN::cell()); }
  /// The cell's options stand beside the layer's.
  Config config() const override {
    const CellOptions& of_cell = cell().options();
    const Config typed =
        Nest::dict({{"dtype", to_option(options().dtype ? options().dtype : of_cell.dtype)}});
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): `RNN` would add the cell itself.
    return merged(merged(config_of(Options(of_cell, options())), Layer::config()), typed);
  }

 protected:
  StockRNN(const Ref<Cell>& cell, const RNNOptions& options) : RNN(cell, options) {}
};

class SimpleRNN : public StockRNN<CellKind::simple> {
 public:
  explicit SimpleRNN(const CellOptions& cell, const RNNOptions& options = {})
      : StockRNN(SimpleRNNCell(cell), options) {}
  explicit SimpleRNN(const Options& options) : SimpleRNN(options.for_cell(), options) {}
};

class LSTM : public StockRNN<CellKind::lstm> {
 public:
  explicit LSTM(const CellOptions& cell, const RNNOptions& options = {})
      : StockRNN(LSTMCell(cell), options) {}
  explicit LSTM(const Options& options) : LSTM(options.for_cell(), options) {}
};

class GRU : public StockRNN<CellKind::gru> {
 public:
  explicit GRU(const CellOptions& cell, const RNNOptions& options = {})
      : StockRNN(GRUCell(cell), options) {}
  explicit GRU(const Options& options) : GRU(options.for_cell(), options) {}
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
