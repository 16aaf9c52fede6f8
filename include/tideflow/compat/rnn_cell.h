// TensorFlow 1's recurrent cells, with its weights, their names and its order of gates.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/compat/variable_scope.h"
#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/cell.h"

namespace tideflow::v1::rnn_cell {

/// A cell gets its weights by name, in a scope that opens where it is first called.
class RNNCell {
 public:
  virtual ~RNNCell() = default;

  virtual CellResult operator()(const Nest& inputs, const Nest& state) = 0;
  /// Nests whose leaves are the sizes after the batch: a number, or an integer vector.
  virtual Nest state_size() const = 0;
  virtual Nest output_size() const = 0;
  virtual Nest zero_state(const Dim& batch, DType dtype) const;
};
using CellPointer = std::shared_ptr<RNNCell>;

/// Zeros in the structure of such sizes.
Nest zeros_of_size(const Nest& sizes, const Dim& batch, DType dtype);

/// For a cell of your own: `step` runs in the cell's scope, and calls `get_variable`.
class ScopedCell : public RNNCell {
 public:
  CellResult operator()(const Nest& inputs, const Nest& state) final;
  Template& scope() { return scope_; }

 protected:
  explicit ScopedCell(std::string name, Reuse reuse = Reuse::inherit)
      : scope_(std::move(name), reuse) {}
  virtual CellResult step(const Nest& inputs, const Nest& state) = 0;

 private:
  Template scope_;
};

struct CellOptions {
  ActivationFunction activation = "tanh";
  /// By default the variable scope's.
  std::optional<Initializer> kernel_initializer{};
  std::optional<Initializer> bias_initializer{};
  std::string name{};
  Reuse reuse = Reuse::inherit;
};

/// `activation([inputs, state] kernel + bias)`
std::shared_ptr<ScopedCell> basic_rnn_cell(std::int64_t units, const CellOptions& options = {});
std::shared_ptr<ScopedCell> gru_cell(std::int64_t units, const CellOptions& options = {});

struct LSTMOptions {
  double forget_bias = 1;
  /// The state is the list [c, h], or else those two side by side.
  bool state_is_tuple = true;
  bool use_peepholes = false;
  std::optional<double> cell_clip{};
  std::optional<std::int64_t> num_proj{};
  std::optional<double> proj_clip{};
};
/// `BasicLSTMCell` is this under the name "basic_lstm_cell".
std::shared_ptr<ScopedCell> lstm_cell(std::int64_t units, const LSTMOptions& lstm = {},
                                      const CellOptions& options = {});

/// Each cell's output is the next one's input. The state is the list of theirs.
std::shared_ptr<ScopedCell> multi_rnn_cell(std::vector<CellPointer> cells);

struct KeepProbabilities {
  Tensor input = 1.0;
  Tensor output = 1.0;
  /// It spares the `c` of an LSTM, which is the first of a pair of tensors.
  Tensor state = 1.0;
  std::optional<std::int64_t> seed{};
};
CellPointer dropout_wrapper(CellPointer cell, const KeepProbabilities& keep);
/// Adds the inputs to the output.
CellPointer residual_wrapper(CellPointer cell);

}  // namespace tideflow::v1::rnn_cell
