#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/axis_sizes.h"
#include "tideflow/nn/bidirectional.h"
#include "tideflow/nn/dense.h"

namespace tideflow {

struct MDLSTMOptions {
  Fields fields();

  /// At least 1.
  std::int64_t units = 0;
  /// The pixels that one step reads.
  AxisSizes window = 1;
  MergeMode merge_mode = MergeMode::ave;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Graves's two-dimensional LSTM, run from each corner of an image. It maps [batch, height, width,
/// channels] to [batch, rows, columns, units], with a step for each window. Zeros are added below
/// and on the right until the windows fit.
///
/// A step sees its window, and the states of the steps before it in its column and in its row:
///
///     i, g, f_column, f_row, o = split(concat(window, h_column, h_row) @ kernel + bias, 5)
///     c = (sigmoid(f_column) * c_column + sigmoid(f_row) * c_row) / 2 + sigmoid(i) * tanh(g)
///     h = sigmoid(o) * tanh(c)
///
/// The directions are "from_top_left", "from_top_right", "from_bottom_left" and
/// "from_bottom_right", each with a "kernel" and a "bias".
class MDLSTM : public StockLayer<MDLSTMOptions> {
 public:
  explicit MDLSTM(Options options);

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  std::array<Dense*, 4> gates_{};
};

}  // namespace tideflow
