// Keras's cells, with its weights and its order of gates. Each maps [batch, features] to
// [batch, units], and is written with ordinary ops, as a cell of your own would be.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/cell.h"

namespace tideflow {

enum class CellKind : std::uint8_t { simple, lstm, gru };

/// A cell throws ValueError if an option that is only for another kind is not at its default.
struct CellOptions {
  /// Those that such a cell takes.
  Fields fields_for(CellKind kind);

  /// At least 1.
  std::int64_t units = 0;
  ActivationFunction activation = "tanh";
  /// Of the gates of an LSTM or a GRU.
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer recurrent_initializer = initializers::orthogonal();
  Initializer bias_initializer = initializers::zeros();
  /// Whether an LSTM's forget gate starts with a bias of 1.
  bool unit_forget_bias = true;
  /// Whether a GRU applies its reset gate after the product with the state.
  bool reset_after = true;
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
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

/// The same with the fields of one kind, as its config has them.
template <CellKind kKind>
struct CellOptionsOf : CellOptions {
  Fields fields() { return fields_for(kKind); }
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
  Config config() const override;

 protected:
  StockCell(CellOptions options, CellKind kind);

  void add_weights(const InputSpecs& inputs, std::int64_t gates, const Shape& bias_shape,
                   const Initializer& bias_initializer);
  std::optional<RandomSource> mask_source() const override;

  /// The tensors of the state. Throws unless they are as many and as wide as the cell's.
  Tensors checked_state(const Nest& state) const;
  /// What the gates see of each.
  Tensor visible_input(const Nest& inputs, const CallArguments& arguments) const;
  Tensor visible_state(const Tensor& h, const CallArguments& arguments) const;
  Tensor with_bias(const Tensor& x) const;
  Tensor gate(const Tensor& x) const { return options_.recurrent_activation(x); }

 private:
  int state_count() const { return kind_ == CellKind::lstm ? 2 : 1; }

  CellOptions options_;
  CellKind kind_;
  Variable kernel_;
  Variable recurrent_kernel_;
  Variable bias_;
};

/// `h = activation(x @ kernel + bias + h @ recurrent_kernel)`. The state is [h].
class SimpleRNNCell : public StockCell {
 public:
  using Options = CellOptionsOf<CellKind::simple>;

  explicit SimpleRNNCell(const CellOptions& options) : StockCell(options, CellKind::simple) {}

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;
};

/// The gates are input, forget, candidate and output. The state is [h, c].
class LSTMCell : public StockCell {
 public:
  using Options = CellOptionsOf<CellKind::lstm>;

  explicit LSTMCell(const CellOptions& options) : StockCell(options, CellKind::lstm) {}
  Nest map_hidden(const Nest& state,
                  const std::function<Tensor(const Tensor&)>& replace) const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;
};

/// The gates are update, reset and candidate. The state is [h].
class GRUCell : public StockCell {
 public:
  using Options = CellOptionsOf<CellKind::gru>;

  explicit GRUCell(const CellOptions& options) : StockCell(options, CellKind::gru) {}

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;
};

}  // namespace tideflow
