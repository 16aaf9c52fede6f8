// Keras's cells, with its weights and its order of gates. Each maps [batch, features] to
// [batch, units], and is written with ordinary ops, as a cell of your own would be.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/cell.h"

namespace tideflow {

/// A cell throws ValueError if it is given an option that is only for another kind.
struct CellOptions {
  /// At least 1.
  std::int64_t units = 0;
  ActivationFunction activation = "tanh";
  /// Of the gates of an LSTM or a GRU. The default is the sigmoid.
  std::optional<ActivationFunction> recurrent_activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer recurrent_initializer = initializers::orthogonal();
  Initializer bias_initializer = initializers::zeros();
  /// Whether an LSTM's forget gate starts with a bias of 1, as it does by default.
  std::optional<bool> unit_forget_bias{};
  /// Whether a GRU applies its reset gate after the product with the state, as it does by default.
  std::optional<bool> reset_after{};
  /// In training, the share of the inputs, and of the state, that the gates do not see. Each lies
  /// in [0, 1), and has one mask for a whole sequence and all gates.
  double dropout = 0;
  double recurrent_dropout = 0;
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// What the three cells share. Their state is a list of [batch, units], which starts as zeros.
class StockCell : public Cell {
 public:
  const CellOptions& options() const { return options_; }
  /// [features, gates * units]. The weights are undefined until the cell is built.
  const Variable& kernel() const { return kernel_; }
  /// [units, gates * units]
  const Variable& recurrent_kernel() const { return recurrent_kernel_; }
  /// [gates * units], but a GRU with `reset_after` has two such rows. Undefined without `use_bias`.
  const Variable& bias() const { return bias_; }

  Nest initial_state(const Dim& batch, DType dtype) override;

 protected:
  StockCell(CellOptions options, int state_count);

  void add_weights(const InputSpecs& inputs, std::int64_t gates, const Shape& bias_shape,
                   const Initializer& bias_initializer);
  std::optional<RandomSource> mask_source() const override;

  /// The tensors of the state. Throws unless they are as many and as wide as the cell's.
  Tensors checked_state(const Nest& state) const;
  /// What the gates see of each.
  Tensor visible_input(const Nest& inputs, const CallArguments& arguments) const;
  Tensor visible_state(const Tensor& h, const CallArguments& arguments) const;
  Tensor with_bias(const Tensor& x) const;
  Tensor gate(const Tensor& x) const;

 private:
  CellOptions options_;
  int state_count_;
  Variable kernel_;
  Variable recurrent_kernel_;
  Variable bias_;
};

/// `h = activation(x @ kernel + bias + h @ recurrent_kernel)`. The state is [h].
class SimpleRNNCell : public StockCell {
 public:
  explicit SimpleRNNCell(const CellOptions& options);
  Ref<Layer> clone() const override { return SimpleRNNCell(options()); }

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;
  std::string default_name() const override { return "simple_rnn_cell"; }
};

/// The gates are input, forget, candidate and output. The state is [h, c].
class LSTMCell : public StockCell {
 public:
  explicit LSTMCell(const CellOptions& options);
  Ref<Layer> clone() const override { return LSTMCell(options()); }
  Nest map_hidden(const Nest& state,
                  const std::function<Tensor(const Tensor&)>& replace) const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;
  std::string default_name() const override { return "lstm_cell"; }
};

/// The gates are update, reset and candidate. The state is [h].
class GRUCell : public StockCell {
 public:
  explicit GRUCell(const CellOptions& options);
  Ref<Layer> clone() const override { return GRUCell(options()); }

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;
  std::string default_name() const override { return "gru_cell"; }

 private:
  bool resets_after() const { return options().reset_after.value_or(true); }
};

}  // namespace tideflow
