#pragma once

#include "tideflow/nn/cell.h"
#include "tideflow/nn/convolutions.h"

namespace tideflow {

/// Runs a causal `Conv1D` one step at a time, with that layer's weights: it maps [batch, channels]
/// to what the layer would give at that step, [batch, filters].
///
/// Its state is [the latest `reach()` inputs as a ring, where in it the oldest is]. A step reads
/// `kernel_size - 1` slots and writes one, which in a compiled loop is all that it costs, whatever
/// the dilation.
class Conv1DCell : public Cell {
 public:
  /// All the arguments in one struct, as its config has them.
  struct Options : LayerOptions {
    explicit Options() = default;
    Fields fields() { return {required("layer", layer)}; }

    Ref<Conv1D> layer;
  };

  explicit Conv1DCell(const Options& options) : Conv1DCell(options.layer, options) {}
  /// Throws ValueError unless the layer has stride 1 and its channels last, and is causal or has a
  /// kernel of size 1.
  explicit Conv1DCell(const Ref<Conv1D>& layer, const LayerOptions& options = {});

  Conv1D& layer() const { return layer_; }

  /// Throws StateError unless the layer or this cell is built, because it needs the channels.
  Nest initial_state(const Dim& batch, DType dtype) override;
  Config config() const override;
  /// The state after stepping through `prompt` [batch, time, channels], without taking the steps.
  Nest state_after(const Tensor& prompt);

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;

 private:
  Conv1D& layer_;
};

}  // namespace tideflow
