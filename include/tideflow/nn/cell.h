#pragma once

#include <optional>
#include <string>

#include "tideflow/nn/layer.h"
#include "tideflow/runtime/dims.h"

namespace tideflow {

/// What one step of a cell gives. Each is any nest of [batch, ...] tensors.
struct CellResult {
  Nest output;
  Nest state;
};

/// One step of a recurrent layer. `RNN` runs any cell over a sequence, as fast as a stock one.
///
///     struct Gated : tf::Cell {
///       tf::Dense& gate = add("gate", tf::Dense({.units = 64, .activation = tf::sigmoid}));
///       tf::Dense& value = add("value", tf::Dense({.units = 64, .activation = tf::tanh}));
///
///       tf::Nest initial_state(const tf::Dim& batch, tf::DType dtype) override {
///         return tf::zeros({batch, 64}, dtype);
///       }
///       tf::CellResult step(const tf::Nest& x, const tf::Nest& h,
///                           const tf::CallArguments&) override {
///         const tf::Tensor both = tf::concat({x, h}, -1);
///         const tf::Tensor next = h.tensor() + gate(both) * (value(both) - h.tensor());
///         return {next, next};
///       }
///     };
class Cell : public Layer {
 public:
  using Layer::Layer;

  /// Builds the cell if need be, from `inputs` alone, and takes one step.
  CellResult operator()(const Nest& inputs, const Nest& state, const CallArguments& arguments = {});

  /// The state before the first step.
  virtual Nest initial_state(const Dim& batch, DType dtype) = 0;

 protected:
  /// The state that it returns has the structure, dtypes and shapes of the one that it is given.
  virtual CellResult step(const Nest& inputs, const Nest& state,
                          const CallArguments& arguments) = 0;

  /// As a layer, a cell takes its state as the argument "states" and returns [output, state].
  Nest call(const Nest& inputs, const CallArguments& arguments) final;
  std::string default_name() const override { return "cell"; }
};

}  // namespace tideflow
